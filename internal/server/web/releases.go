package web

import (
	"context"
	"slices"
	"strings"

	"github.com/signalbox-dev/signalbox/internal/release/ledger"
	"github.com/signalbox-dev/signalbox/internal/resource"
)

const (
	releasesPerPage = 50
	rollbacksShown  = 10
	// releasesSearched bounds how many releases are read to find a page of targets.
	releasesSearched = 20_000
)

// target is a name in the ledger. Active is nil if none of its releases is.
type target struct {
	Namespace, Name string
	Active          *resource.Release
}

func showTargets(ctx context.Context, v *visit) (reply, error) {
	if !v.mayList(resource.KindRelease, "") {
		return page("targets", "Releases", listing[target]{Barred: resource.KindRelease}), nil
	}
	targets, err := v.targets(ctx)
	if err != nil {
		return reply{}, err
	}
	for i, row := range targets.Rows {
		active, err := visible[resource.Release](ctx, v, row.Namespace, resource.ActiveOf(row.Name))
		if err != nil {
			return reply{}, err
		}
		if len(active) > 0 {
			targets.Rows[i].Active = active[0]
		}
	}
	return page("targets", "Releases", targets), nil
}

// targets reads releases until they name a page of targets, since one target may have thousands.
func (v *visit) targets(ctx context.Context) (targets listing[target], err error) {
	query := resource.Query{Kind: resource.KindRelease, Limit: resource.MaxPageSize, Continue: v.param("continue")}
	seen := map[target]bool{}
	for range releasesSearched / query.Limit {
		found, err := v.view.List(ctx, query)
		if err != nil {
			return targets, err
		}
		for _, object := range found.Items {
			release := object.(*resource.Release)
			if row := (target{Namespace: release.Metadata.Namespace, Name: release.Config.TargetName}); !seen[row] {
				seen[row], targets.Rows = true, append(targets.Rows, row)
			}
		}
		if query.Continue = found.Continue; query.Continue == "" || len(targets.Rows) >= resource.DefaultPageSize {
			break
		}
	}
	targets.Next = v.nextPage(query.Continue)
	return targets, nil
}

type timelinePage struct {
	listing[*resource.Release]
	Namespace, Name string
	// Versions gives the version of each release that has one, by its name.
	Versions  map[string]string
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
	data := timelinePage{
		Namespace: v.namespace(), Name: v.name(), Versions: map[string]string{},
		Stranded: history.Stranded, Rollbacks: newest(rollbacks, rollbacksShown), Suggested: ledger.Destination(all),
	}
	for _, release := range all {
		data.Versions[release.Metadata.Name] = release.Version()
	}
	underWay := slices.ContainsFunc(rollbacks, (*resource.Rollback).Active)
	data.MayRollBack = v.mayCreate(resource.KindRollback, v.name()) && !underWay &&
		slices.ContainsFunc(all, func(release *resource.Release) bool { return release.Status.IsTrue(resource.Active) })
	first := slices.IndexFunc(all, func(release *resource.Release) bool {
		return release.Metadata.Name == v.param("continue")
	})
	if data.Rows = all[max(first, 0):]; len(data.Rows) > releasesPerPage {
		data.Rows, data.Next = data.Rows[:releasesPerPage], v.nextPage(data.Rows[releasesPerPage].Metadata.Name)
	}
	return page("timeline", "Releases of "+v.name(), data), nil
}

func rollBack(ctx context.Context, v *visit) (reply, error) {
	spec := resource.RollbackSpec{
		ToReleaseRef: resource.ReleaseRef{Target: v.name(), Name: v.field("release")}, Reason: v.field("reason"),
	}
	if paths := v.field("paths"); paths != "" {
		spec.PullRequest = &resource.PinRestore{Repository: v.field("repository"), Paths: strings.Fields(paths)}
	}
	return v.create(ctx, &resource.Rollback{Header: resource.Named(v.namespace(), ""), Spec: spec}, "rollback")
}

func cancelRollback(ctx context.Context, v *visit) (reply, error) {
	_, err := v.Rollbacks.Cancel(ctx, v.action(v.field("rollback")))
	return v.done("cancelled", err)
}
