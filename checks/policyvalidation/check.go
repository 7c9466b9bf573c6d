// Package policyvalidation is policy-validation as the GitHub App runs it. What is enforced comes from the
// operator's settings, and whatever it reads outside the change must be allowed by them.
package policyvalidation

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/signalbox-dev/signalbox/checks/runner"
	"github.com/signalbox-dev/signalbox/config"
	"github.com/signalbox-dev/signalbox/internal/files/tree"
	"github.com/signalbox-dev/signalbox/internal/platform/github"
	"github.com/signalbox-dev/signalbox/internal/predict"
	"github.com/signalbox-dev/signalbox/internal/predict/admission"
	"github.com/signalbox-dev/signalbox/internal/predict/bundle"
	"github.com/signalbox-dev/signalbox/internal/predict/layout/settings"
	"github.com/signalbox-dev/signalbox/internal/predict/render"
	"github.com/signalbox-dev/signalbox/internal/predict/report"
)

// Broker reads clusters' policies.
type Broker interface {
	Pinned() bundle.Loader
	HoldsPolicies(ctx context.Context, repo github.Repo) (bool, error)
}

// Check is a runner.Check.
type Check struct {
	Validator predict.Validator
	GitHub    *github.App
	Settings  config.PolicyValidation
	Broker    Broker
	// Remote returns, for one request, what fetches sources that the App is not installed on.
	Remote func() render.Sources
}

// Name implements runner.Check.
func (Check) Name() string { return predict.Name }

// Run implements runner.Check.
func (c Check) Run(ctx context.Context, change *runner.Change) (runner.Result, error) {
	request, done := c.Request(ctx, change)
	defer done()
	var unread string
	var once sync.Once
	if read := request.AppConfig; read != nil {
		request.AppConfig = func(ctx context.Context) ([]byte, error) {
			content, err := read(ctx)
			if errors.Is(err, github.ErrNotInstalled) {
				once.Do(func() { unread = change.Repo.Owner + "/" + request.App })
			}
			return content, err
		}
	}
	reads := map[tree.Read]bool{}
	request.Read = func(more tree.Reads) {
		for _, read := range more {
			reads[read] = true
		}
	}
	report := c.Validator.Check(ctx, request)
	if len(report.Environments) > 0 {
		// Other settings, or a new environment, can bring more of the change into play.
		request.Read(tree.Reads{{Aspect: tree.ReadContent, Path: settings.File}, {Aspect: tree.ReadGlob, Path: "**/*.{yaml,yml}"}})
	}
	if unread != "" && slices.ContainsFunc(report.Environments, isClusterDirectory) {
		report.Notes = append(report.Notes, "The App sees no repository "+unread+", so no cicd.yaml there could name another chart.")
	}
	for i, environment := range report.Environments {
		// What fails before any cluster is known is advisory only where all of them are.
		report.Environments[i].Advisory = environment.Advisory || c.Settings.AllAdvisory()
	}
	return runner.Result{Report: report, Reads: slices.Collect(maps.Keys(reads))}, nil
}

func isClusterDirectory(environment report.Environment) bool {
	return strings.HasPrefix(environment.Name, environment.Cluster+"/")
}

// Request is how a change is checked. Its files can be read until done, which revokes the tokens.
func (c Check) Request(ctx context.Context, change *runner.Change) (_ predict.Request, done func()) {
	reach, load := c.reach(ctx, change.Repo, change.Session), c.Broker.Pinned()
	request := predict.Request{
		Head: change.Head, Base: change.Base, Trusted: change.Trusted,
		Name: change.Repo.Name, App: predict.AppOf(change.Repo.Name), URL: c.GitHub.WebURL() + "/" + change.Repo.String(), Branch: change.Branch,
		Sources: reach.sources(c.Settings.For("")),
		Revision: func(_ context.Context, name string) (*tree.Tree, error) {
			fetched, err := reach.commit(change.Repo, name)
			return fetched.Files, absent(err)
		},
		Cluster: func(name string) predict.Cluster {
			settings := c.Settings.For(bundle.ClusterOf(c.Settings, change.Repo, name))
			return predict.Cluster{
				KubeVersion: settings.KubeVersion, DefaultChart: reach.defaultChart(settings), NamespaceType: settings.NamespaceType,
				Deployer: admission.User(settings.Deployer), Advisory: settings.Advisory, WarnOnPods: settings.WarnOnPods, Sources: reach.sources(settings),
			}
		},
		Policies: func(ctx context.Context, cluster string) (bundle.Bundle, error) {
			policies, err := load(ctx, change.Repo, cluster)
			return policies, github.NoteTrouble(ctx, err)
		},
	}
	if !strings.EqualFold(request.App, change.Repo.Name) && request.App != "" {
		read := sync.OnceValues(func() ([]byte, error) {
			return c.appConfig(ctx, github.Repo{Owner: change.Repo.Owner, Name: request.App})
		})
		request.AppConfig = func(context.Context) ([]byte, error) { return read() }
	}
	return request, reach.close
}

// appConfig reads cicd.yaml from the default branch of an application's own repository.
func (c Check) appConfig(ctx context.Context, repo github.Repo) ([]byte, error) {
	session, err := c.GitHub.Open(ctx, repo, github.Permissions{"contents": github.Read})
	if err != nil {
		return nil, absent(err)
	}
	defer session.Close(ctx)
	content, err := session.TopFile(ctx, "cicd.yaml", "cicd.yml")
	return content, absent(err)
}

// absent marks what GitHub does not have, or does not show us, as a file that does not exist.
func absent(err error) error {
	if github.IsNotFound(err) || errors.Is(err, github.ErrNotInstalled) {
		return fmt.Errorf("%w: %w", fs.ErrNotExist, err)
	}
	return err
}
