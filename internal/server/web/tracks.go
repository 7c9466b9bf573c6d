package web

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/signalbox-dev/signalbox/internal/resource"
	"github.com/signalbox-dev/signalbox/internal/tracks"
	"github.com/signalbox-dev/signalbox/internal/tracks/promotion"
)

const (
	promotionsShown = 10
	promotionWait   = time.Second
)

func showTrackSets(ctx context.Context, v *visit) (reply, error) {
	sets, err := visiblePage[resource.TrackSet](ctx, v)
	return page("tracksets", "Tracks", sets), err
}

type trackSetPage struct {
	promotion.Overview
	Stream     []streamRow
	Waiting    []request
	MayPromote bool
}

// streamRow is a release, with a lane for each track beside it.
type streamRow struct {
	tracks.ReleaseState
	Lanes []lane
}

// lane is where a track's line passes a release. The line runs from where the track is to where it goes next.
type lane struct {
	Here, Next bool
	// Up and Down say that the line goes on to the newer and to the older release.
	Up, Down bool
	Track    tracks.TrackState
}

func drawStream(state tracks.State) []streamRow {
	rows := make([]streamRow, len(state.Releases))
	for i, release := range state.Releases {
		rows[i].ReleaseState = release
	}
	place := func(version string) int {
		return slices.IndexFunc(state.Releases, func(release tracks.ReleaseState) bool { return release.Version == version })
	}
	for _, track := range state.Tracks {
		here, next := place(track.Version), -1
		if move := track.Upcoming(); move != nil {
			next = place(move.Version)
		}
		top, bottom := min(here, next), max(here, next)
		for i := range rows {
			rows[i].Lanes = append(rows[i].Lanes, lane{
				Here: i == here, Next: i == next && i != here, Track: track,
				Up: top >= 0 && top < i && i <= bottom, Down: top >= 0 && top <= i && i < bottom,
			})
		}
	}
	return rows
}

func showTrackSet(ctx context.Context, v *visit) (reply, error) {
	overview, err := v.Promotions.Overview(ctx, v.view, v.namespace(), v.name())
	if err != nil {
		return reply{}, err
	}
	overview.Promotions = newest(overview.Promotions, promotionsShown)
	data := trackSetPage{
		Overview: overview, Stream: drawStream(overview.State), MayPromote: v.mayCreate(resource.KindPromotion, v.name()),
	}
	data.Waiting, err = v.holdingUp(ctx, v.namespace(), v.name(), resource.KindPromotion, resource.KindTrackSet)
	answer := page("trackset", "Tracks of "+v.name(), data)
	answer.notice = workNotice(v, "promotion", overview.Promotions)
	unfinished := func(p *resource.Promotion) bool { return !p.Finished() }
	// A request may wait for days, and each look at this page costs the registry requests.
	answer.underWay = slices.ContainsFunc(overview.Promotions, unfinished)
	return answer, err
}

type planPage struct {
	Name, Parent, Error string
	Tracks              []string
	Plan                *resource.PromotionPlan
	// Encoded goes back with the form, so that what is asked for is what was seen.
	Encoded    string
	MayPromote bool
}

func showPlan(ctx context.Context, v *visit) (reply, error) {
	names := v.request.URL.Query()["track"]
	report, err := v.Promotions.Preview(ctx, v.view, v.namespace(), v.name(), names)
	if err != nil {
		return reply{}, err
	}
	data := planPage{Name: v.name(), Parent: v.parent(), Error: report.Error, Tracks: names, Plan: report.Record()}
	encoded, err := json.Marshal(data.Plan)
	data.Encoded = string(encoded)
	data.MayPromote = len(data.Plan.Moves) > 0 && v.mayCreate(resource.KindPromotion, v.name())
	return page("plan", "Plan for "+v.name(), data), err
}

func promote(ctx context.Context, v *visit) (reply, error) {
	spec := resource.PromotionSpec{
		TrackSetRef: resource.LocalRef{Name: v.name()}, Tracks: v.request.PostForm["track"], Reason: v.field("reason"),
	}
	if json.Unmarshal([]byte(v.field("plan")), &spec.Plan) != nil || spec.Plan == nil {
		return reply{}, resource.Invalidf("the form holds no plan; preview the moves again")
	}
	asked := &resource.Promotion{Header: resource.Named(v.namespace(), ""), Spec: spec}
	result, err := v.create(ctx, asked)
	if err == nil && result.Status != resource.Staged {
		// Most end within a moment, and the next page then says how.
		_, err = promotion.Await(ctx, v.Apply, result, promotionWait)
	}
	return v.created(result, err)
}

func showPromotion(ctx context.Context, v *visit) (reply, error) {
	// One that waits for approval does not exist yet.
	ref := resource.Ref{Kind: resource.KindPromotion, Namespace: v.namespace(), Name: v.name()}
	if _, err := v.Apply.Get(ctx, ref); errors.Is(err, resource.ErrNotFound) {
		waiting, err := v.approvals(ctx, resource.PendingFor(ref))
		if err != nil {
			return reply{}, err
		}
		if len(waiting) > 0 {
			return redirect(pathTo("approvals", ref.Namespace, waiting[0].Metadata.Name)), nil
		}
	}
	found, err := resource.Get[resource.Promotion](ctx, v.view, ref.Namespace, ref.Name)
	if err != nil {
		return reply{}, err
	}
	answer := page("promotion", "Promotion "+ref.Name, found)
	answer.underWay = !found.Finished()
	return answer, nil
}
