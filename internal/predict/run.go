package predict

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/signalbox-dev/signalbox/internal/predict/admission"
	"github.com/signalbox-dev/signalbox/internal/predict/bundle"
	"github.com/signalbox-dev/signalbox/internal/predict/finding"
	"github.com/signalbox-dev/signalbox/internal/predict/installed"
	"github.com/signalbox-dev/signalbox/internal/predict/layout"
	"github.com/signalbox-dev/signalbox/internal/predict/memo"
	"github.com/signalbox-dev/signalbox/internal/predict/neighbours"
	"github.com/signalbox-dev/signalbox/internal/predict/render"
	"github.com/signalbox-dev/signalbox/internal/predict/report"
	"github.com/signalbox-dev/signalbox/internal/predict/schemas"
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
	// index has the environments of both sides, and baseIndex those of the base alone.
	index     *neighbours.Index
	baseIndex func() *neighbours.Index
	// consulted has each pair from which a judged environment has a neighbour.
	consulted sync.Map
	// arounds has each look at an environment's neighbours, where there is a base.
	arounds sync.Map
	turns   turns
	seen    sightings
	// comparesPolicies leaves out the search for missing images, which is no policy's doing.
	comparesPolicies bool
}

// cluster loads and compiles its policies when they are first needed.
type cluster struct {
	layout.Cluster
	policies func() (bundle.Bundle, error)
	judge    func() (admission.Judge, error)
	schemas  *schemas.Library
	bundled  func() neighbours.Bundle
}

// newRun opens clusters and reads the application's settings under ctx, since all environments share them.
func newRun(ctx context.Context, v Validator, request Request) (*run, error) {
	merge, err := request.Merge()
	if err != nil {
		return nil, err
	}
	r := &run{Request: request, Merge: merge, runner: v.Runner, progress: v.Progress}
	r.turns, r.comparesPolicies = newTurns(), v.comparesPolicies
	r.tracer = trace.New(r.After.Unrecorded().ReadFile)
	if r.Before != nil {
		r.runner = render.Once(v.Runner)
	}
	appConfig := sync.OnceValues(func() ([]byte, error) { return request.Sources.AppConfig(ctx) })
	r.appConfig = func(context.Context) ([]byte, error) { return appConfig() }
	// A merge does not restart the API server, so its gates are those of the trusted commit.
	trusted := r.Trusted.Unrecorded()
	gates := sync.OnceValue(func() []installed.Sign[string] { return installed.Gates(trusted) })
	open := memo.Func(func(name string) (*cluster, error) {
		around := surroundings{Scope: render.Scope{Files: trusted}}
		around.gates = func() string { return installed.On(name, gates()) }
		if request.Sources != nil {
			around.Sources = render.SourcesFunc(func(ctx context.Context, source render.Source) (render.Fetched, error) {
				return request.Sources.For(name).Fetch(ctx, source)
			})
		}
		return v.open(ctx, request.Clusters, name, around), nil
	})
	r.cluster = func(name string) *cluster {
		c, _ := open(name)
		return c
	}
	return r, nil
}

// surroundings are where a cluster's schemas are read, and the feature gates that the repository shows.
type surroundings struct {
	render.Scope
	gates func() string
}

func (v Validator) open(ctx context.Context, clusters Clusters, name string, around surroundings) *cluster {
	if clusters == nil {
		clusters = Alike{}
	}
	c := &cluster{Cluster: clusters.Settings(ctx, name)}
	c.schemas = schemas.Open(ctx, around.Scope, c.Schemas)
	c.policies = sync.OnceValues(func() (bundle.Bundle, error) { return clusters.Policies(ctx, name) })
	c.bundled = sync.OnceValue(func() neighbours.Bundle {
		policies, _ := c.policies() // Judging reports its failure.
		return neighbours.NewBundle(policies.Objects)
	})
	c.judge = sync.OnceValues(func() (admission.Judge, error) {
		// Without its policies the cluster's environments fail later, but can still be rendered.
		policies, _ := c.policies()
		seen := admission.RunsIn(policies.Objects).FeatureGates
		if seen == "" && around.gates != nil {
			seen = around.gates()
		}
		return v.Judges.Judge(ctx, admission.DescribeAPIServer(c.KubeVersion, c.FeatureGates, seen), policies)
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

func (c *cluster) deployerImages() string {
	policies, _ := c.policies() // Judging reports its failure.
	return admission.RunsIn(policies.Objects).Images
}

// admit puts a batch to the cluster. Trouble with its policies is a finding.
func (c *cluster) admit(ctx context.Context, batch admission.Batch) admission.Outcome {
	policies, err := c.policies()
	stage := finding.StageBundle
	if err == nil {
		var judge admission.Judge
		if judge, err = c.judge(); err == nil && ctx.Err() == nil {
			return c.put(ctx, judge, batch)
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
