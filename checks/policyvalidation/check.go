// Package policyvalidation is policy-validation as the GitHub App runs it. What is enforced comes from the
// operator's settings, and whatever it reads outside the change must be allowed by them.
package policyvalidation

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/signalbox-dev/signalbox/checks/broker"
	"github.com/signalbox-dev/signalbox/checks/runner"
	"github.com/signalbox-dev/signalbox/config"
	"github.com/signalbox-dev/signalbox/internal/platform/github"
	"github.com/signalbox-dev/signalbox/internal/predict"
	"github.com/signalbox-dev/signalbox/internal/predict/bundle"
	"github.com/signalbox-dev/signalbox/internal/predict/images"
	"github.com/signalbox-dev/signalbox/internal/predict/layout"
	"github.com/signalbox-dev/signalbox/internal/predict/render"
	"github.com/signalbox-dev/signalbox/internal/predict/report"
)

// Broker reads clusters' policies.
type Broker interface {
	Pinned() broker.Loader
	HoldsPolicies(ctx context.Context, repo github.Repo) (bool, error)
}

// Check is a runner.Check.
type Check struct {
	Checkers broker.Checkers
	GitHub   *github.App
	Settings config.PolicyValidation
	Broker   Broker
	// Remote returns, for one request, what fetches sources that the App is not installed on.
	Remote func() render.Sources
	// Images say how registries are reached, within what Settings allow.
	Images images.Options
}

// Name implements runner.Check.
func (Check) Name() string { return predict.Name }

// Run implements runner.Check.
func (c Check) Run(ctx context.Context, change *runner.Change) (runner.Result, error) {
	request, reach := c.request(ctx, change)
	defer reach.close()
	result := c.Checkers(change.Repo).Check(ctx, request)
	if reach.appUnseen.Load() && slices.ContainsFunc(result.Environments, isClusterDirectory) {
		result.Notes = append(result.Notes,
			fmt.Sprintf("The App sees no repository %s, so no cicd.yaml there could name another chart.", reach.application()))
	}
	for i, environment := range result.Environments {
		// What fails before any cluster is known is advisory only where all of them are.
		result.Environments[i].Advisory = environment.Advisory || c.Settings.AllAdvisory()
	}
	reads, all := basisOf(result, change.Change)
	return runner.Result{Report: result.Report, Reads: reads, RestsOnAll: all, Awaits: encodeWaits(result.Waits)}, nil
}

func isClusterDirectory(environment report.Environment) bool {
	return strings.HasPrefix(environment.Name, environment.Cluster+"/")
}

// Request is how a change is checked. Its files can be read until done, which revokes the tokens.
func (c Check) Request(ctx context.Context, change *runner.Change) (_ predict.Request, done func()) {
	request, reach := c.request(ctx, change)
	return request, reach.close
}

func (c Check) request(ctx context.Context, change *runner.Change) (predict.Request, *reach) {
	reach := c.reach(ctx, change.Repo, change.Session, change.Trouble)
	request := predict.Request{Change: change.Change, Sources: reach, Clusters: clusters{reach, c.Broker.Pinned()}}
	request.Registries = reach.registries
	request.Name, request.App = change.Repo.Name, predict.AppOf(change.Repo.Name)
	request.URL = c.GitHub.WebURL() + "/" + change.Repo.String()
	return request, reach
}

// clusters are as the operator's settings and the clusters' own repositories say.
type clusters struct {
	reach *reach
	load  broker.Loader
}

func (c clusters) Settings(_ context.Context, name string) layout.Cluster {
	return c.reach.cluster(name)
}

func (c clusters) Policies(ctx context.Context, name string) (bundle.Bundle, error) {
	policies, err := c.load(ctx, c.reach.checked, name)
	return policies, c.reach.trouble.Note(err)
}
