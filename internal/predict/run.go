package predict

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/signalbox-dev/signalbox/internal/predict/finding"
	"github.com/signalbox-dev/signalbox/internal/predict/memo"

	"github.com/signalbox-dev/signalbox/internal/predict/admission"
	"github.com/signalbox-dev/signalbox/internal/predict/bundle"
	"github.com/signalbox-dev/signalbox/internal/predict/layout"
	"github.com/signalbox-dev/signalbox/internal/predict/render"
	"github.com/signalbox-dev/signalbox/internal/predict/report"
	"github.com/signalbox-dev/signalbox/internal/predict/trace"
)

// run is the state of one request.
type run struct {
	Request
	Merge
	runner    render.Runner
	tracer    *trace.Tracer
	progress  func(done, total int)
	appConfig func(context.Context) ([]byte, error)
	cluster   func(name string) *cluster
}

// cluster loads and compiles its policies when they are first needed.
type cluster struct {
	layout.Cluster
	policies func() (bundle.Bundle, error)
	judge    func() (admission.Judge, error)
}

// newRun opens clusters and reads the application's settings under ctx, since all environments share them.
func newRun(ctx context.Context, v Validator, request Request) (*run, error) {
	merge, err := request.Merge()
	if err != nil {
		return nil, err
	}
	r := &run{Request: request, Merge: merge, runner: v.Runner, progress: v.Progress}
	r.tracer = trace.New(r.After.Unrecorded().ReadFile)
	if r.Before != nil {
		r.runner = render.Once(v.Runner)
	}
	appConfig := sync.OnceValues(func() ([]byte, error) { return request.Sources.AppConfig(ctx) })
	r.appConfig = func(context.Context) ([]byte, error) { return appConfig() }
	open := memo.Func(func(name string) (*cluster, error) { return v.open(ctx, request.Clusters, name), nil })
	r.cluster = func(name string) *cluster {
		c, _ := open(name)
		return c
	}
	return r, nil
}

func (v Validator) open(ctx context.Context, clusters Clusters, name string) *cluster {
	if clusters == nil {
		clusters = Alike{}
	}
	c := &cluster{Cluster: clusters.Settings(ctx, name)}
	c.policies = sync.OnceValues(func() (bundle.Bundle, error) { return clusters.Policies(ctx, name) })
	c.judge = sync.OnceValues(func() (admission.Judge, error) {
		// Without its policies the cluster's environments fail later, but can still be rendered.
		policies, _ := c.policies()
		return v.Judges.Judge(ctx, c.KubeVersion, policies)
	})
	if v.Eager && !c.Ignored {
		go func() { _, _ = c.judge() }() // Whoever needs the judge hears of its failure.
	}
	return c
}

func (r *run) ignores(environment layout.Environment) bool {
	return r.cluster(environment.Cluster).Ignored
}

// servedAPIs is empty where the policies do not compile, which is reported as such and not as a failed render.
func (c *cluster) servedAPIs() []string {
	if judge, err := c.judge(); err == nil {
		return judge.APIVersions()
	}
	return nil
}

// admit puts a batch to the cluster. Trouble with its policies is a finding.
func (c *cluster) admit(ctx context.Context, batch admission.Batch) admission.Outcome {
	policies, err := c.policies()
	stage := finding.StageBundle
	if err == nil {
		var judge admission.Judge
		if judge, err = c.judge(); err == nil && ctx.Err() == nil {
			return judge.Judge(ctx, batch)
		}
		if err == nil || len(policies.Objects) == 0 {
			stage, err = finding.StageEngine, cmp.Or(err, context.Cause(ctx))
		}
	}
	return admission.Unjudged(batch.Objects, finding.Trouble(stage, err))
}

// citePolicies says in a report where the cluster's policies were read, and what was left out of them.
func (c *cluster) citePolicies(result *report.Report) {
	// Policies that are broken have a source too, by which a fix to them is noticed.
	policies, _ := c.policies()
	source := report.PolicySource(policies.Source)
	if (policies.Digest != "" || source.Commit != "") && !slices.Contains(result.Sources, source) {
		result.Sources = append(result.Sources, source)
	}
	result.Notes = unique(append(result.Notes, policies.Notes...))
}
