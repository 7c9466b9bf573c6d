package web

import (
	"context"
	"net/url"
	"slices"

	"github.com/signalbox-dev/signalbox/internal/release/ledger"
	"github.com/signalbox-dev/signalbox/internal/resource"
)

const (
	releasesPerPage = 50
	rollbacksShown  = 10
)

type timelinePage struct {
	listing[*resource.Release]
	Namespace, Name string
	// Versions gives the version of each release that has one, by its name.
	Versions  map[string]string
	Stranded  []ledger.StrandedVersion
	Rollbacks []*resource.Rollback
	Waiting   []request
	// A rollback would leave Leaving, and one that names no release would go to Suggested.
	Leaving, Suggested *resource.Release
	MayRollBack        bool
}

// FormFor is the empty form for a rollback to a release.
func (timelinePage) FormFor(release *resource.Release) rollbackForm {
	return rollbackForm{Release: release.Metadata.Name}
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
		Namespace: v.namespace(), Name: v.name(), Versions: map[string]string{}, Stranded: history.Stranded,
		Rollbacks: newest(rollbacks, rollbacksShown), Leaving: ledger.Leaving(all), Suggested: ledger.Destination(all),
	}
	for _, release := range all {
		data.Versions[release.Metadata.Name] = release.Version()
	}
	rollingBack := slices.ContainsFunc(rollbacks, (*resource.Rollback).Active)
	data.MayRollBack = v.mayCreate(resource.KindRollback, v.name()) && !rollingBack && data.Leaving != nil
	first := slices.IndexFunc(all, func(release *resource.Release) bool {
		return release.Metadata.Name == v.param("continue")
	})
	if data.Rows = all[max(first, 0):]; len(data.Rows) > releasesPerPage {
		data.Rows, data.Next = data.Rows[:releasesPerPage], v.nextPage(data.Rows[releasesPerPage].Metadata.Name)
	}
	data.Waiting, err = v.holdingUp(ctx, v.namespace(), v.name(), resource.KindRollback, resource.KindRelease)
	answer := page("timeline", "Releases of "+v.name(), data)
	answer.notice, answer.hasFields = workNotice(v, "rollback", data.Rollbacks), true
	answer.underWay = rollingBack || len(data.Waiting) > 0 || data.tainting()
	return answer, err
}

func (p timelinePage) tainting() bool {
	var taints []resource.TaintReport
	for _, rollback := range p.Rollbacks {
		taints = append(taints, rollback.Status.Taints...)
	}
	for _, release := range p.Rows {
		taints = append(taints, release.Status.Taints...)
	}
	return slices.ContainsFunc(taints, func(taint resource.TaintReport) bool { return taint.Tainted == resource.Unknown })
}

// rejectRelease leads to the release on the timeline, which shows the rejection and its taints.
func rejectRelease(ctx context.Context, v *visit) (reply, error) {
	rejection := ledger.Rejection{Reason: v.field("reason"), Undo: v.field("undo") != ""}
	_, err := v.Ledger.Reject(ctx, v.action(v.field("release")), rejection)
	return redirect(v.parent() + "#release-" + url.PathEscape(v.field("release"))), err
}
