package web

import (
	"context"
	"slices"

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
	// Holds are those of the project's branch, and Waiting the requests that hold the train up.
	Holds   []hold
	Waiting []request
	// Signals say what else moves or stops the train, the weightiest first. Without a hold there is at least one.
	Signals []signal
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
	if t.Holds, err = v.holdsOn(ctx, project); err != nil {
		return t, err
	}
	t.Waiting, err = v.holdingUp(ctx, namespace, project.Metadata.Name, resource.KindReleaseRun, resource.KindProject)
	if err != nil {
		return t, err
	}
	for _, policy := range t.Policies {
		changes, err := v.holdingUp(ctx, namespace, policy.Metadata.Name, resource.KindReleasePolicy)
		if err != nil {
			return t, err
		}
		t.Waiting = append(t.Waiting, changes...)
	}
	if t.Signals = t.signals(); len(t.Signals)+len(t.Holds) == 0 {
		t.Signals = []signal{v.idleSignal(project)}
	}
	return t, nil
}

// Foremost is the one signal that stands for the train in a list.
func (t projectTrain) Foremost() signal {
	if len(t.Holds) > 0 && (t.frozen() || t.Active == nil) {
		return t.Holds[0].Signal
	}
	return t.Signals[0]
}

func (t projectTrain) frozen() bool { return len(t.Holds) > 0 && t.Holds[0].Kind != resource.HoldPause }

// underWay reports whether the train will change without anyone's doing here.
func (t projectTrain) underWay() bool {
	searches := func(run *resource.ReleaseRun) bool { return run.Status.Search.Active() }
	runsOut := func(h hold) bool { return !h.Until.IsZero() }
	return t.Active != nil || len(t.Waiting) > 0 ||
		slices.ContainsFunc(t.Runs, searches) || slices.ContainsFunc(t.Holds, runsOut)
}

func (t projectTrain) signals() (signals []signal) {
	if t.Active != nil {
		signals = append(signals, conditionSignal(t.Active, resource.Succeeded))
	}
	if t.Project.Spec.Mode != resource.ModeReleaseGated {
		return append(signals, signal{dark, "Continuous", "people merge as they go, and the train leaves the branch alone"})
	}
	for _, policy := range t.Policies {
		reason := policy.Status.Condition(resource.Ready).Reason
		// The holds and the run say these themselves, and are never behind.
		if reason != train.Frozen && reason != train.Paused && (reason != train.RunActive || t.Active == nil) {
			signals = append(signals, policySignal(policy))
		}
	}
	return signals
}

func (v *visit) mayListRuns(project *resource.Project) bool {
	runs := resource.Ref{Kind: resource.KindReleaseRun, Namespace: project.Metadata.Namespace, Name: project.Metadata.Name}
	return v.grants.Allows(runs.Do(resource.VerbList))
}

// idleSignal does not call a train idle to someone who could not see it move.
func (v *visit) idleSignal(project *resource.Project) signal {
	if !v.mayListRuns(project) || !v.mayList(resource.KindReleasePolicy, project.Metadata.Namespace) {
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
	case train.RunActive, train.FindingCulprit:
		shown.Aspect = busy
	case train.ChangesNotGreen, train.AwaitingApproval, train.Paused, train.GitHubUnavailable:
		shown.Aspect = amber
	}
	return shown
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
	answer := page("trains", "Trains", trains)
	answer.underWay = slices.ContainsFunc(trains.Rows, projectTrain.underWay)
	return answer, nil
}
