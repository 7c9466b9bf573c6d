package web

import (
	"context"
	"time"

	"github.com/signalbox-dev/signalbox/internal/release/train"
	"github.com/signalbox-dev/signalbox/internal/resource"
)

const runsShown = 20

// projectTrain is a project with as much of its train as the visitor may see.
type projectTrain struct {
	Project  *resource.Project
	Policies []*resource.ReleasePolicy
	// Runs are newest first. Active is the one among them that has not ended.
	Runs   []*resource.ReleaseRun
	Active *resource.ReleaseRun
	// Signals say what moves or holds the train, the weightiest first. There is at least one.
	Signals  []signal
	MayStart bool
}

func (v *visit) trainOf(
	ctx context.Context, project *resource.Project, runTerms ...string,
) (t projectTrain, err error) {
	t.Project = project
	namespace, term := project.Metadata.Namespace, resource.OfProject(project.Metadata.Namespace, project.Metadata.Name)
	if t.Policies, err = visible[resource.ReleasePolicy](ctx, v, namespace, term); err != nil {
		return t, err
	}
	if t.Runs, err = visible[resource.ReleaseRun](ctx, v, namespace, append(runTerms, term)...); err != nil {
		return t, err
	}
	t.Runs = newest(t.Runs, runsShown)
	for _, run := range t.Runs {
		if run.Active() {
			t.Active = run
		}
	}
	if t.Signals = t.signals(v.Apply.Now()); len(t.Signals) == 0 {
		t.Signals = []signal{v.idleSignal(project)}
	}
	return t, nil
}

func (t projectTrain) signals(now time.Time) (signals []signal) {
	if freeze := t.Project.FrozenAt(now); freeze != nil {
		signals = append(signals, signal{red, "Frozen", "frozen " + freeze.String()})
	}
	if t.Active != nil {
		signals = append(signals, conditionSignal(t.Active, resource.Succeeded))
	}
	if pause := t.Project.Status.Pause; pause != nil {
		signals = append(signals, signal{amber, "Paused", "automatic releases were paused " + pause.String()})
	}
	if t.Project.Spec.Mode != resource.ModeReleaseGated {
		return append(signals, signal{dark, "Continuous", "people merge as they go, and the train leaves the branch alone"})
	}
	for _, policy := range t.Policies {
		reason := policy.Status.Condition(resource.Ready).Reason
		// The project and the run have said these already.
		if said := reason == train.Frozen || reason == train.Paused || reason == train.RunActive; !said || len(signals) == 0 {
			signals = append(signals, policySignal(policy))
		}
	}
	return signals
}

// idleSignal does not call a train idle to someone who could not see it move.
func (v *visit) idleSignal(project *resource.Project) signal {
	namespace := project.Metadata.Namespace
	runs := resource.Permission{
		Verb: resource.VerbList, Kind: resource.KindReleaseRun, Namespace: namespace, Name: project.Metadata.Name,
	}
	if !v.grants.Allows(runs) || !v.mayList(resource.KindReleasePolicy, namespace) {
		return signal{dark, "Not frozen", "to see more takes a Role with list on ReleaseRun and ReleasePolicy"}
	}
	return signal{dark, "Idle", "no run is under way, and the train leaves when one is started"}
}

func policySignal(policy *resource.ReleasePolicy) signal {
	shown := conditionSignal(policy, resource.Ready)
	switch policy.Status.Condition(resource.Ready).Reason {
	case train.NoOpenChanges:
		shown.Aspect = green
	case train.Disabled, train.NotReleaseGated:
		shown.Aspect = dark
	case train.RunActive:
		shown.Aspect = busy
	case train.ChangesNotGreen, train.AwaitingApproval, train.Paused, train.GitHubUnavailable:
		shown.Aspect = amber
	}
	return shown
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

func showTrains(ctx context.Context, v *visit) (reply, error) {
	projects, err := visiblePage[resource.Project](ctx, v)
	if err != nil {
		return reply{}, err
	}
	trains := listing[projectTrain]{Next: projects.Next, Barred: projects.Barred}
	for _, project := range projects.Rows {
		t, err := v.trainOf(ctx, project, resource.Unfinished)
		if err != nil {
			return reply{}, err
		}
		trains.Rows = append(trains.Rows, t)
	}
	return page("trains", "Trains", trains), nil
}

func showTrain(ctx context.Context, v *visit) (reply, error) {
	project, err := resource.Get[resource.Project](ctx, v.view, v.namespace(), v.name())
	if err != nil {
		return reply{}, err
	}
	t, err := v.trainOf(ctx, project)
	frozen := project.FrozenAt(v.Apply.Now()) != nil
	t.MayStart = t.Active == nil && project.Spec.Mode == resource.ModeReleaseGated && !frozen &&
		v.mayCreate(resource.KindReleaseRun, v.name())
	return page("train", "Train of "+v.name(), t), err
}

func startRun(ctx context.Context, v *visit) (reply, error) {
	spec := resource.ReleaseRunSpec{ProjectRef: resource.LocalRef{Name: v.name()}, IntegrateAllGreen: true}
	return v.create(ctx, &resource.ReleaseRun{Header: resource.Named(v.namespace(), ""), Spec: spec}, "started")
}

func cancelRun(ctx context.Context, v *visit) (reply, error) {
	_, err := v.Train.Cancel(ctx, v.action(v.field("run")))
	return v.done("cancelled", err)
}

func retryPolicy(ctx context.Context, v *visit) (reply, error) {
	_, err := v.Train.Retry(ctx, v.action(v.field("policy")))
	return v.done("retried", err)
}

func freezeProject(ctx context.Context, v *visit) (_ reply, err error) {
	request := train.FreezeRequest{Reason: v.field("reason")}
	if length := v.field("for"); length != "" {
		if request.For, err = resource.ParseDuration(length); err != nil {
			return reply{}, resource.Invalidf("%w", err)
		}
	}
	_, err = v.Train.Freeze(ctx, v.action(v.name()), request)
	return v.done("frozen", err)
}

func resumeProject(ctx context.Context, v *visit) (reply, error) {
	_, err := v.Train.Resume(ctx, v.action(v.name()), train.ResumeRequest{})
	return v.done("resumed", err)
}
