package policyimpact

import (
	"context"
	"fmt"
	"sync"

	"github.com/signalbox-dev/signalbox/checks/broker"
	"github.com/signalbox-dev/signalbox/checks/runner"
	"github.com/signalbox-dev/signalbox/internal/files/tree"
	"github.com/signalbox-dev/signalbox/internal/platform/github"
	"github.com/signalbox-dev/signalbox/internal/predict"
	"github.com/signalbox-dev/signalbox/internal/predict/bundle"
	"github.com/signalbox-dev/signalbox/internal/predict/render"
)

// edits works out, once for each cluster, what a change does to its policies.
type edits struct {
	Fleet
	change    *runner.Change
	merge     predict.Merge
	byCluster sync.Map
}

// edit is one cluster's policies before and after a change.
type edit struct {
	location      broker.Location
	changed       bool
	reads         tree.Reads
	before, after bundle.Bundle
	// err says why the cluster could not hold the new policies.
	err   error
	notes []string
}

// of returns the edit that bears on a repository's environments on a cluster, or nil.
func (e *edits) of(ctx context.Context, repo github.Repo, cluster string) *edit {
	location, err := e.Broker.Locate(repo, cluster)
	if err != nil || location.NoPolicies || location.Repo.Key() != e.change.Repo.Key() || !location.Follows(e.change.Branch) {
		return nil
	}
	if edit := e.at(ctx, location); edit.changed {
		return edit
	}
	return nil
}

func (e *edits) at(ctx context.Context, location broker.Location) *edit {
	once, _ := e.byCluster.LoadOrStore(location.Name, sync.OnceValue(func() *edit { return e.read(ctx, location) }))
	return once.(func() *edit)()
}

func (e *edits) read(ctx context.Context, location broker.Location) *edit {
	found := &edit{location: location}
	head, recorder := e.merge.After.Record()
	found.after, found.err = e.load(ctx, location, head, e.change.Commit)
	if found.reads = recorder.Reads(); e.merge.After.Digest(found.reads) == e.merge.Before.Digest(found.reads) {
		return found
	}
	before, err := e.load(ctx, location, e.merge.Before, "")
	if err != nil {
		found.notes = []string{fmt.Sprintf("The base commit has no usable policies, so the new ones were compared with none: %v", err)}
		before = bundle.Bundle{Observability: location.Observability}
	}
	found.before, found.changed = before, found.err != nil || !found.after.JudgesLike(before)
	return found
}

// load reads a commit's policies, and compiles them as the cluster would.
func (e *edits) load(ctx context.Context, location broker.Location, files *tree.Tree, commit string) (bundle.Bundle, error) {
	sources, done := e.Broker.SourcesOf(ctx, location, e.change.Trouble)
	defer done()
	policies, err := location.Place().Read(ctx, e.Validator.Runner, render.Scope{Files: files, Sources: sources})
	policies = broker.WithSettings(policies, location.Cluster)
	policies.Source = bundle.Source{Cluster: location.Name, RepoURL: location.RepoURL, Path: location.Path, Commit: commit}
	if err == nil {
		_, err = e.Validator.Judges.Judge(ctx, location.KubeVersion, policies)
	}
	return policies, err
}
