// Package predict says what would happen if a change were merged: it takes a repository's files to
// environments, to objects, to a report. It knows nothing of GitHub or the database.
package predict

import (
	"cmp"
	"context"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/signalbox-dev/signalbox/internal/files/tree"
	"github.com/signalbox-dev/signalbox/internal/predict/admission"
	"github.com/signalbox-dev/signalbox/internal/predict/bundle"
	"github.com/signalbox-dev/signalbox/internal/predict/finding"
	"github.com/signalbox-dev/signalbox/internal/predict/images"
	"github.com/signalbox-dev/signalbox/internal/predict/layout"
	"github.com/signalbox-dev/signalbox/internal/predict/layout/discover"
	"github.com/signalbox-dev/signalbox/internal/predict/layout/settings"
	"github.com/signalbox-dev/signalbox/internal/predict/render"
	"github.com/signalbox-dev/signalbox/internal/predict/report"
	"github.com/signalbox-dev/signalbox/internal/text/sorted"
)

// Name is the check's name on GitHub.
const Name = "policy-validation"

// Judges compiles a cluster's bundle, once for each digest and Kubernetes version.
type Judges interface {
	Judge(ctx context.Context, kubeVersion string, policies bundle.Bundle) (admission.Judge, error)
}

// Validator runs the check. It is safe for concurrent use.
type Validator struct {
	Runner render.Runner
	Judges Judges
	// Eager compiles every cluster's policies while the environments render, needed or not.
	Eager bool
	// SelectFrom, if set, is the size of repository, in files, from which only what a change needs is rendered.
	SelectFrom int
	// Progress, if set, is told how many environments have been judged. Calls may overlap.
	Progress func(done, total int)

	comparesPolicies bool
}

// Result is a report, and what it rests on.
type Result struct {
	report.Report
	// Reads are what the environments in the report were rendered from, before and after.
	Reads tree.Reads
	// Clusters are those of all the head's environments, by name.
	Clusters []string
	// Waits are what registries have said that a denial rests on.
	Waits []images.Wait
}

// Environments finds and renders the environments of the request's head.
func (v Validator) Environments(ctx context.Context, request Request) (layout.Found, error) {
	r, err := newRun(ctx, v, request)
	if err != nil {
		return layout.Found{}, err
	}
	found, err := r.discover(ctx, r.After, nil)
	sealRemarks(found)
	found.Environments = slices.DeleteFunc(found.Environments, r.ignores)
	return found, err
}

// Check reports on the environments that the change touches. All trouble is in the report;
// if ctx ends first, the report says so and blocks.
func (v Validator) Check(ctx context.Context, request Request) Result {
	r, err := newRun(ctx, v, request)
	var j judged
	if err == nil {
		j, err = r.judgeSelected(ctx, v.SelectFrom)
	}
	if err != nil {
		return Result{Report: report.Unevaluated("repository", finding.StageLayout, err)}
	}
	head, pairs, notes := j.head, j.pairs, j.notes
	if len(pairs) == 0 && len(head.Environments) > 0 {
		notes = append(notes, r.notesOnIdleFiles()...)
	}
	result := report.NewReport(j.environments)
	if head.OnceMerged != nil && !result.Verdict.Blocks() {
		// Such settings have no say in this check, but would fail every later one.
		broken := report.Unevaluated(settings.File, finding.StageLayout, head.OnceMerged)
		result = report.NewReport(append(result.Environments, broken.Environments...))
	}
	result.App, result.Notes = request.App, unique(slices.Concat(notes, notesOn(pairs), images.Notes(r.seen.gaps)))
	for _, name := range clustersOf(pairs) {
		r.cluster(name).citePolicies(&result)
	}
	r.Explain(&result)
	j.exit.sealNotes(result.Notes)
	return Result{Report: result, Reads: r.readsOf(pairs), Clusters: head.Clusters, Waits: r.seen.waits}
}

func (r *run) discover(ctx context.Context, files *tree.Tree, selection *discover.Selection) (layout.Found, error) {
	runner := &budget{runner: r.runner}
	repo := layout.Repository{
		Files: files, Trusted: r.Trusted, Name: r.name(), App: r.App, URL: r.URL, Branch: r.Branch, Runner: runner,
		Cluster:    func(name string) layout.Cluster { return r.cluster(name).Cluster },
		Images:     func(name string) string { return r.cluster(name).deployerImages() },
		ServedAPIs: func(name string) []string { return r.cluster(name).servedAPIs() },
	}
	if r.Sources != nil {
		repo.Sources, repo.Revision, repo.AppConfig = r.Sources.For, r.Sources.Revision, r.appConfig
	}
	found, err := discover.Selected(ctx, repo, selection)
	for _, environment := range found.Environments {
		found.Clusters = append(found.Clusters, environment.Cluster)
	}
	found.Clusters = sorted.Distinct(found.Clusters)
	if err == nil {
		// Renders that were cut short must not pass for a commit with nothing in it.
		err = cmp.Or(context.Cause(ctx), runner.exceeded())
	}
	return found, err
}

func (r *run) judgeAll(ctx context.Context, pairs []pair, exit *secrets) []report.Environment {
	environments := make([]report.Environment, len(pairs))
	r.seen = sightings{}
	var finished atomic.Int64
	var group errgroup.Group
	group.SetLimit(maxUnderWay)
	for i, each := range pairs {
		group.Go(func() error {
			r.turns.take()
			defer r.turns.give()
			environments[i] = r.judge(ctx, each)
			exit.seal(&environments[i], each)
			if done := finished.Add(1); r.progress != nil {
				r.progress(int(done), len(pairs))
			}
			return nil
		})
	}
	_ = group.Wait() // No task returns an error.
	return environments
}
