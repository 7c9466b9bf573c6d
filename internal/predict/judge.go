package predict

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/predict/deployer"
	"github.com/signalbox-dev/signalbox/internal/predict/finding"
	"github.com/signalbox-dev/signalbox/internal/predict/layout"
	"github.com/signalbox-dev/signalbox/internal/predict/layout/clusterenv"
	"github.com/signalbox-dev/signalbox/internal/predict/neighbours"
	"github.com/signalbox-dev/signalbox/internal/predict/report"
	"github.com/signalbox-dev/signalbox/internal/predict/trace"
)

// judge reports on one environment, and compares it with the base where there is one.
func (r *run) judge(ctx context.Context, c pair) report.Environment {
	subject := c.environment()
	cluster := r.cluster(subject.Cluster)
	result := report.Environment{Name: subject.Name, Cluster: subject.Cluster, Advisory: cluster.Advisory}
	var got answer
	if result.Removed = c.head == nil; result.Removed {
		got = r.judgeRemoval(ctx, c.base)
		result.Changes = r.withMoves(report.DiffObjects(c.base.Objects, nil, c.base.Namespace), c.base)
	} else {
		got = r.judgeMerge(ctx, c, r.index)
	}
	result.Resources, result.Findings = got.resources, weighEnvironment(subject, got.findings)
	result.Findings = c.weighVersion(cluster.Cluster, result.Findings)
	result.Sync, result.Verdict = markFailures(got.stages, result.Findings), report.VerdictOf(result.Findings, r.Strict)
	if result.Removed || r.Before == nil || subject.Err != nil || c.base != nil && c.base.Err != nil {
		return result
	}
	var before []finding.Finding
	if c.base != nil {
		q := question{head: c.base, base: c.base, rebuild: true, around: r.around(r.baseIndex(), c.base)}
		before = slices.Concat(r.ask(ctx, q, nil).findings, c.base.Objections, c.base.Warnings)
		result.BaseVerdict = report.VerdictOf(weighEnvironment(*c.base, slices.Clone(before)), r.Strict)
		before = weighEnvironment(subject, comparableTo(result.Findings, before, asRebuild(cluster.FailOnRebuild)))
	}
	result.Compare(c.weighVersion(cluster.Cluster, before))
	r.excuseBystander(ctx, c, result.Findings)
	weighDefaults(subject, result.Findings)
	result.Verdict = report.VerdictOf(result.Findings, r.Strict)
	result.Changes = r.withMoves(report.DiffObjects(c.previous(), subject.Objects, subject.Namespace), c.head)
	return result
}

// judgeMerge syncs the head over the base, and then on a cluster built from nothing.
func (r *run) judgeMerge(ctx context.Context, c pair, index *neighbours.Index) answer {
	head := c.head
	if head.Err != nil {
		return answer{findings: append([]finding.Finding{r.renderTrouble(*head, r.tracer)}, head.Objections...)}
	}
	q := question{head: head, base: c.deployed(), around: r.around(index, head)}
	upgrade := head.Upgraded
	upgrades := upgrade != nil && neighbours.ReleaseOf(head).Action(neighbours.ReleaseOf(q.base)) == deployer.Upgrade
	if upgrades {
		if q.head = head.AsUpgraded(); q.head.Err != nil {
			return answer{findings: append([]finding.Finding{r.renderTrouble(*q.head, r.tracer)}, head.Objections...)}
		}
	}
	got := r.ask(ctx, q, r.tracer)
	if q.base != nil {
		q.head, q.rebuild = head, true
		restate := asRebuild(r.cluster(head.Cluster).FailOnRebuild)
		got.findings = withOther(got.findings, r.ask(ctx, q, r.tracer).findings, restate)
	}
	if upgrade != nil && !upgrades {
		got.findings = withOther(got.findings, r.nextUpgrade(ctx, head, cmp.Or(q.base, head), q.around), asNextUpgrade)
	}
	got.findings = slices.Concat(got.findings, head.Objections, head.Warnings)
	return got
}

// nextUpgrade judges what a chart renders only for an upgrade, where this merge is none.
func (r *run) nextUpgrade(
	ctx context.Context, head, installed *layout.Environment, around *neighbours.Around,
) []finding.Finding {
	upgraded := head.AsUpgraded()
	if upgraded.Err != nil {
		trouble := r.renderTrouble(*upgraded, r.tracer)
		trouble.Result = finding.Deny
		return []finding.Finding{trouble}
	}
	upgraded.Deployer.Helm.ByRevision = true
	findings := r.ask(ctx, question{head: upgraded, base: installed, around: around}, r.tracer).findings
	return slices.DeleteFunc(findings, func(found finding.Finding) bool { return found.Result != finding.Deny })
}

// judgeRemoval deletes what the deployer would along with an environment's declaration.
func (r *run) judgeRemoval(ctx context.Context, base *layout.Environment) answer {
	release := neighbours.ReleaseOf(base)
	if !slices.ContainsFunc(base.Objects, func(o manifest.Object) bool { return release.Prunes(nil, o) }) {
		return answer{}
	}
	around := r.around(r.index, base)
	if around.Orphaned {
		return answer{}
	}
	return r.ask(ctx, question{base: base, around: around}, r.tracer)
}

// around looks up an environment's neighbours, and notes that the result rests on them.
func (r *run) around(index *neighbours.Index, environment *layout.Environment) *neighbours.Around {
	around := index.Around(environment, r.cluster(environment.Cluster).bundled())
	if r.Before != nil {
		r.arounds.Store(around, nil)
	}
	for _, other := range around.Consulted {
		r.consulted.Store(pair{other.Head, other.Base}, true)
	}
	return around
}

func (r *run) renderTrouble(environment layout.Environment, tracer *trace.Tracer) finding.Finding {
	if errors.Is(environment.Err, clusterenv.ErrNoChart) {
		// A server names the default chart along with the policies.
		if _, err := r.cluster(environment.Cluster).policies(); err != nil {
			return finding.Trouble(finding.StageBundle, err)
		}
	}
	trouble := finding.Trouble(finding.StageRender, environment.Err)
	if tracer != nil {
		trouble.File, trouble.Line = tracer.Mentioned(trouble.Message)
	}
	return trouble
}
