package web

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/signalbox-dev/signalbox/internal/release/train"
	"github.com/signalbox-dev/signalbox/internal/resource"
)

type trainPage struct {
	projectTrain
	// Changes is nil for a visitor who may not see the project's pull requests.
	Changes *train.Sighting
	// Pins go back with the form that starts a run, and Seen with those that change a hold.
	Pins, Seen          string
	MayStart, MayFreeze bool
}

func showTrain(ctx context.Context, v *visit) (reply, error) {
	project, err := resource.Get[resource.Project](ctx, v.view, v.namespace(), v.name())
	if err != nil {
		return reply{}, err
	}
	data := trainPage{Seen: project.HoldsVersion(v.Apply.Now())}
	if data.projectTrain, err = v.trainOf(ctx, project); err != nil {
		return reply{}, err
	}
	byHand := func(h hold) bool { return h.Own && h.Kind == resource.HoldFreeze }
	data.MayFreeze = v.grants.AllowsOn(resource.VerbFreeze, project) && !slices.ContainsFunc(data.Holds, byHand)
	mayRun := v.mayCreate(resource.KindReleaseRun, v.name())
	viewer, err := v.viewer(ctx)
	if err != nil {
		return reply{}, err
	}
	if mayRun || v.mayListRuns(project) || viewer.MayRead(project.Spec.Repository) {
		data.Changes = new(v.changes.See(ctx, project))
		green := data.Changes.Green()
		pins, _ := json.Marshal(green) // Numbers and strings encode.
		data.Pins = string(pins)
		data.MayStart = mayRun && len(green) > 0 && data.Active == nil && !data.frozen() &&
			project.Spec.Mode == resource.ModeReleaseGated
	}
	answer := page("train", "Train of "+v.name(), data)
	answer.notice, answer.hasFields = v.trainNotice(data.projectTrain), data.MayFreeze
	answer.underWay = data.underWay() || data.Changes != nil && data.Changes.Looking
	return answer, nil
}

func (v *visit) trainNotice(t projectTrain) signal {
	switch v.param("done") {
	case resource.VerbFreeze, resource.VerbResume:
		return holdNotice(v.param("done"), resource.HoldKind(v.param("of")), t.Holds)
	case resource.VerbRetry:
		return signal{Aspect: dark, Detail: "the policy has its attempts back; its signal says what it does next"}
	}
	return workNotice(v, "run", t.Runs)
}

// Search says how far the newest run's search for a culprit has come. It is zero if there was none.
func (t projectTrain) Search() signal {
	status := t.Runs[0].Status
	switch search := status.Search; {
	case search == nil:
		return signal{}
	case search.Culprit > 0:
		const found = "halving the changes showed that the run fails from #%d on: %s"
		return signal{red, "Culprit found", fmt.Sprintf(found, search.Culprit, search.Symptom)}
	case search.Abandoned != "":
		return signal{dark, "No culprit found", search.Abandoned}
	default:
		const halving = "halving the changes: %d of the %d are still suspected"
		return signal{busy, "Finding the culprit", fmt.Sprintf(halving, search.Failing-search.Passing, len(status.Changes))}
	}
}

// station is one step of a run.
type station struct{ Name, Aspect, State string }

// Stations draws how far the newest run has come.
func (t projectTrain) Stations() (stations []station) {
	run := t.Runs[0]
	steps := []string{
		resource.Assembled, resource.Checked, resource.VersionClaimed, resource.Published, resource.Landed, resource.Tagged,
	}
	reached := true
	for _, step := range steps {
		if step == resource.Published && run.Status.Project.Publish == nil {
			continue
		}
		here := station{words(step), dark, "not reached"}
		switch {
		case run.Status.IsTrue(step):
			here.Aspect, here.State = green, "done"
		case reached && run.Active():
			here.Aspect, here.State, reached = busy, "under way", false
		case reached && !run.Status.IsTrue(resource.Succeeded):
			here.Aspect, here.State, reached = red, "stopped here", false
		}
		stations = append(stations, here)
	}
	return stations
}

// startRun releases the changes that the visitor saw, at the commits that they saw.
func startRun(ctx context.Context, v *visit) (reply, error) {
	spec := resource.ReleaseRunSpec{ProjectRef: resource.LocalRef{Name: v.name()}}
	if json.Unmarshal([]byte(v.field("pins")), &spec.Pins) != nil || len(spec.Pins) == 0 {
		return reply{}, errOutdatedForm()
	}
	for _, pin := range spec.Pins {
		spec.Changes = append(spec.Changes, pin.Number)
	}
	// If a change has moved on, the run says so, and the list beside it must too.
	v.changes.Forget(resource.Ref{Kind: resource.KindProject, Namespace: v.namespace(), Name: v.name()})
	return v.created(v.create(ctx, &resource.ReleaseRun{Header: resource.Named(v.namespace(), ""), Spec: spec}))
}

func cancelRun(ctx context.Context, v *visit) (reply, error) {
	_, err := v.Train.Cancel(ctx, v.action(v.field("run")))
	return v.done(resource.VerbCancel, v.field("run"), err)
}

func retryPolicy(ctx context.Context, v *visit) (reply, error) {
	_, err := v.Train.Retry(ctx, v.action(v.field("policy")))
	return v.done(resource.VerbRetry, v.field("policy"), err)
}
