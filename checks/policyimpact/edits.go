package policyimpact

import (
	"context"
	"errors"
	"sync"

	"github.com/signalbox-dev/signalbox/checks/broker"
	"github.com/signalbox-dev/signalbox/checks/runner"
	"github.com/signalbox-dev/signalbox/internal/platform/github"
	"github.com/signalbox-dev/signalbox/internal/predict"
	"github.com/signalbox-dev/signalbox/internal/predict/bundle"
)

// edits works out, once for each cluster, what a change does to its policies.
type edits struct {
	Fleet
	change    *runner.Change
	byCluster sync.Map
}

// edit is one cluster's policies before and after a change.
type edit struct {
	predict.PolicyEdit
	location broker.Location
	// err says why that could not be worked out.
	err error
}

// of returns the edit that bears on a repository's environments on a cluster, or nil.
func (e *edits) of(ctx context.Context, repo github.Repo, cluster string) *edit {
	location, err := e.Broker.Locate(repo, cluster)
	ours := location.Repo.Key() == e.change.Repo.Key() && location.Follows(e.change.Branch)
	if err != nil || location.NoPolicies || !ours {
		return nil
	}
	if edit := e.at(ctx, location); edit.Changed || edit.err != nil {
		return edit
	}
	return nil
}

func (e *edits) at(ctx context.Context, location broker.Location) *edit {
	once, _ := e.byCluster.LoadOrStore(location.Name, sync.OnceValue(func() *edit { return e.read(ctx, location) }))
	return once.(func() *edit)()
}

func (e *edits) read(ctx context.Context, location broker.Location) *edit {
	sources, done := e.Broker.SourcesOf(ctx, location, e.change.Trouble)
	defer done()
	found := &edit{location: location}
	found.PolicyEdit, found.err = e.Checkers(e.change.Repo).EditPolicies(ctx, e.change.Change, location.Place(), sources)
	found.Before = broker.WithSettings(found.Before, location.Cluster)
	found.After = broker.WithSettings(found.After, location.Cluster)
	found.Before.Source = bundle.Source{Cluster: location.Name, RepoURL: location.RepoURL, Path: location.Path}
	found.After.Source = found.Before.Source
	found.After.Source.Commit = e.change.Commit
	return found
}

func (e *edit) oldPolicies() (bundle.Bundle, error) { return e.Before, e.err }

func (e *edit) newPolicies() (bundle.Bundle, error) {
	if e.Invalid != nil {
		return e.After, errors.New(e.Invalid.Message)
	}
	return e.After, e.err
}

// compare judges those of a repository's environments whose policies the change alters.
func (e *edits) compare(ctx context.Context, repo github.Repo, request predict.Request) predict.Result {
	clusters := predict.Only(request.Clusters, func(name string) bool { return e.of(ctx, repo, name) != nil })
	version := func(pick func(*edit) (bundle.Bundle, error)) predict.LoadPolicies {
		return func(ctx context.Context, cluster string) (bundle.Bundle, error) {
			if edit := e.of(ctx, repo, cluster); edit != nil {
				return pick(edit)
			}
			return clusters.Policies(ctx, cluster)
		}
	}
	request.Clusters = predict.WithPolicies(clusters, version((*edit).newPolicies))
	return e.Checkers(repo).ComparePolicies(ctx, request, version((*edit).oldPolicies))
}
