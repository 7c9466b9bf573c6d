package web

import (
	"context"
	"slices"
	"strings"

	"github.com/signalbox-dev/signalbox/internal/ledger"
	"github.com/signalbox-dev/signalbox/internal/resource"
)

const (
	releasesPerPage = 50
	rollbacksShown  = 10
)

// target is a name in the ledger. Active is nil if none of its releases is.
type target struct {
	Namespace, Name string
	Active          *resource.Release
}

func showTargets(ctx context.Context, v *visit) (reply, error) {
	releases, err := visiblePage[resource.Release](ctx, v, resource.MaxPageSize)
	if err != nil {
		return reply{}, err
	}
	targets, seen := listing[target]{Next: releases.Next, Barred: releases.Barred}, map[target]bool{}
	for _, release := range releases.Rows {
		row := target{Namespace: release.Metadata.Namespace, Name: release.Config.TargetName}
		if seen[row] {
			continue
		}
		seen[row] = true
		active, err := visible[resource.Release](ctx, v, row.Namespace, resource.ActiveOf(row.Name))
		if err != nil {
			return reply{}, err
		}
		if len(active) > 0 {
			row.Active = active[0]
		}
		targets.Rows = append(targets.Rows, row)
	}
	return page("targets", "Releases", targets), nil
}

type timelinePage struct {
	listing[*resource.Release]
	Name      string
	Stranded  []ledger.StrandedVersion
	Rollbacks []*resource.Rollback
	// Suggested is where a rollback that names no release would go.
	Suggested   *resource.Release
	MayRollBack bool
}

func showTimeline(ctx context.Context, v *visit) (reply, error) {
	history, err := ledger.HistoryOf(ctx, v.view, v.namespace(), v.name())
	if err != nil {
		return reply{}, err
	}
	rollbacks, err := visible[resource.Rollback](ctx, v, v.namespace(), resource.OfTarget(v.name()))
	if err != nil {
		return reply{}, err
	}
	all := history.Releases
	data := timelinePage{Name: v.name(), Stranded: history.Stranded, Rollbacks: newest(rollbacks, rollbacksShown), Suggested: ledger.NearestHealthy(all)}
	data.MayRollBack = v.mayCreate(resource.KindRollback, v.name()) && !slices.ContainsFunc(rollbacks, (*resource.Rollback).Active) &&
		slices.ContainsFunc(all, func(release *resource.Release) bool { return release.Status.IsTrue(resource.Active) })
	first := slices.IndexFunc(all, func(release *resource.Release) bool { return release.Metadata.Name == v.param("continue") })
	if data.Rows = all[max(first, 0):]; len(data.Rows) > releasesPerPage {
		data.Rows, data.Next = data.Rows[:releasesPerPage], v.nextPage(data.Rows[releasesPerPage].Metadata.Name)
	}
	return page("timeline", "Releases of "+v.name(), data), nil
}

func rollBack(ctx context.Context, v *visit) (reply, error) {
	spec := resource.RollbackSpec{ToReleaseRef: resource.ReleaseRef{Target: v.name(), Name: v.field("release")}, Reason: v.field("reason")}
	if paths := v.field("paths"); paths != "" {
		spec.PullRequest = &resource.PinRestore{Repository: v.field("repository"), Paths: strings.Fields(paths)}
	}
	return v.create(ctx, &resource.Rollback{Header: resource.Named(v.namespace(), ""), Spec: spec}, "rollback")
}

func cancelRollback(ctx context.Context, v *visit) (reply, error) {
	_, err := v.Rollbacks.Cancel(ctx, v.action(v.field("rollback")))
	return v.done("cancelled", err)
}
