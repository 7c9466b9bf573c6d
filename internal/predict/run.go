package predict

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/signalbox-dev/signalbox/internal/files/tree"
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
	runner   render.Runner
	tracer   *trace.Tracer
	judged   atomic.Int64
	clusters sync.Map
	// open starts a cluster on the request's own context, since all its environments share it.
	open func(name string) *cluster
}

// cluster loads and compiles its policies when they are first needed.
type cluster struct {
	Cluster
	policies func() (bundle.Bundle, error)
	judge    func() (admission.Judge, error)
}

func newRun(ctx context.Context, v Validator, request Request) *run {
	r := &run{Request: request, runner: v.Runner, tracer: trace.New(request.Head.Unrecorded().ReadFile)}
	if request.Base != nil {
		r.runner = render.Once(v.Runner)
	}
	if request.AppConfig != nil {
		read := sync.OnceValues(func() ([]byte, error) { return request.AppConfig(ctx) })
		r.AppConfig = func(context.Context) ([]byte, error) { return read() }
	}
	r.open = func(name string) *cluster {
		c := &cluster{}
		if request.Cluster != nil {
			c.Cluster = request.Cluster(name)
		}
		c.policies = sync.OnceValues(func() (bundle.Bundle, error) {
			if request.Policies == nil {
				return bundle.Bundle{}, nil
			}
			return request.Policies(ctx, name)
		})
		c.judge = sync.OnceValues(func() (admission.Judge, error) {
			// Without its policies the cluster's environments fail later, but can still be rendered.
			policies, _ := c.policies()
			return v.Judges.Judge(ctx, c.KubeVersion, policies)
		})
		return c
	}
	return r
}

func (r *run) trusted() *tree.Tree { return cmp.Or(r.Trusted, r.Base, r.Head) }

func (r *run) cluster(name string) *cluster {
	found, ok := r.clusters.Load(name)
	if !ok {
		if found, ok = r.clusters.LoadOrStore(name, r.open(name)); !ok && r.Preload {
			go func() { _, _ = found.(*cluster).judge() }() // Whoever needs the judge hears of its failure.
		}
	}
	return found.(*cluster)
}

func (r *run) layoutCluster(name string) layout.Cluster {
	c := r.cluster(name)
	return layout.Cluster{
		KubeVersion: c.KubeVersion, DefaultChart: c.DefaultChart, NamespaceType: c.NamespaceType, Sources: c.Sources,
		DefaultChartValues: func() map[string]any {
			policies, _ := c.policies()
			return policies.Observability
		},
		ServedAPIs: func(context.Context) ([]string, error) {
			judge, err := c.judge()
			if err != nil {
				// Policies that do not compile are reported as such, not as a failed render.
				return nil, nil //nolint:nilerr // see above
			}
			return judge.APIVersions(), nil
		},
	}
}

// admit puts a batch to the cluster. Trouble with its policies is a finding.
func (c *cluster) admit(ctx context.Context, batch admission.Batch) admission.Outcome {
	policies, err := c.policies()
	stage := report.StageBundle
	if err == nil {
		var judge admission.Judge
		if judge, err = c.judge(); err == nil && ctx.Err() == nil {
			return judge.Judge(ctx, batch)
		}
		if err == nil || len(policies.Objects) == 0 {
			stage, err = report.StageEngine, cmp.Or(err, context.Cause(ctx))
		}
	}
	return admission.Outcome{
		Resources: admission.Unjudged(batch.Objects),
		Findings:  []admission.Finding{{Result: admission.Error, Policy: stage, Message: err.Error(), Object: admission.NoObject}},
	}
}

// citePolicies says in a report where these clusters' policies were read, and what was left out of them.
func (r *run) citePolicies(result *report.Report, clusters []string) {
	for _, name := range clusters {
		// Policies that are broken have a source too, by which a fix to them is noticed.
		policies, _ := r.cluster(name).policies()
		if source := report.PolicySource(policies.Source); (policies.Digest != "" || source.Commit != "") && !slices.Contains(result.Sources, source) {
			result.Sources = append(result.Sources, source)
		}
		result.Notes = append(result.Notes, policies.Notes...)
	}
	result.Notes = unique(result.Notes)
}
