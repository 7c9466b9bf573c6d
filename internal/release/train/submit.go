package train

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/signalbox-dev/signalbox/internal/access/apply"
	"github.com/signalbox-dev/signalbox/internal/platform/github"
	"github.com/signalbox-dev/signalbox/internal/resource"
)

// step is a part of a run. It returns nil once it has made its condition True, and must bear
// being cut short anywhere and begun again.
type step struct {
	condition, doing string
	take             func(*submitter, context.Context) error
}

func steps() []step {
	return []step{
		{resource.Assembled, Merging, (*submitter).assemble},
		{resource.Checked, WaitingForChecks, (*submitter).check},
		{resource.VersionClaimed, ClaimingVersion, (*submitter).claim},
		{resource.Published, Publishing, (*submitter).publish},
		{resource.Landed, Landing, (*submitter).land},
		{resource.Tagged, Tagging, (*submitter).tag},
	}
}

// wait is the error by which a step says that it cannot go on yet.
type wait struct {
	message string
	again   time.Duration
	// advice is added if the wait times out.
	advice string
	// symptom is set if a time-out would mean that one of the changes hangs CI.
	symptom string
}

func (w *wait) Error() string { return w.message }

// errEnded means that the run was cancelled, or replaced, while a step was under way.
var errEnded = errors.New("the run has ended")

// submitter takes one run as far as it can go now.
type submitter struct {
	*Train
	// run is as last stored.
	run      *resource.ReleaseRun
	sessions map[string]*github.Session
}

func (t *Train) submit(ctx context.Context, run *resource.ReleaseRun) (time.Duration, error) {
	s := &submitter{Train: t, run: run, sessions: map[string]*github.Session{}}
	defer func() {
		for _, session := range s.sessions {
			session.Close(ctx)
		}
	}()
	if run.Active() {
		doing, err := s.advance(ctx)
		again, err := s.recordStop(ctx, doing, err)
		if errors.Is(err, errEnded) {
			// Whatever ended the run has woken it again.
			return 0, nil
		}
		if err != nil || s.run.Active() {
			return again, err
		}
	}
	return s.report(ctx)
}

// advance returns what the run is doing, and why it can do no more.
func (s *submitter) advance(ctx context.Context) (doing string, err error) {
	if s.run.Status.StartTime.IsZero() {
		take := func(tx *apply.Tx, run *resource.ReleaseRun) error { return takeBranch(ctx, tx, run) }
		if err := s.save(ctx, take); err != nil {
			return Starting, err
		}
		if s.run.Status.StartTime.IsZero() {
			return Starting, &wait{message: "waiting for project " + s.run.Spec.ProjectRef.Name + " to exist"}
		}
	}
	if s.run.Status.Base == "" {
		if err := s.pinChanges(ctx); err != nil {
			return Starting, err
		}
	}
	for _, step := range steps() {
		if s.run.Status.IsTrue(step.condition) || step.condition == resource.Published && s.project().Publish == nil {
			continue
		}
		if err := step.take(s, ctx); err != nil {
			return step.doing, err
		}
	}
	return "", endf(Released, "released %s as %s", numbersOf(s.run.Status.Changes), s.run.Tag())
}

// recordStop stores why a run stopped where it did.
func (s *submitter) recordStop(ctx context.Context, doing string, cause error) (time.Duration, error) {
	var end *runEnd
	var pause *wait
	switch {
	case ctx.Err() != nil:
		return 0, ctx.Err()
	case errors.As(cause, &end), errors.As(cause, &pause):
	case errors.Is(cause, errNoGitHub):
		doing, pause = GitHubUnavailable, &wait{message: cause.Error(), again: pollInterval}
	case github.RetryIn(cause) > 0:
		doing, pause = GitHubUnavailable, &wait{message: cause.Error(), again: github.RetryIn(cause)}
	case github.Refused(cause):
		end = endf(GitHubRefused, "%v", cause)
		if strings.Contains(end.message, "`workflows` permission") {
			end.message += "; grant the App workflows: write, or bring the change up to date with the branch"
		}
	default:
		return 0, cause
	}
	if limit, left := s.timeLimit(); pause != nil && limit > 0 {
		if pause.again = min(pause.again, left); left <= 0 {
			end = endf(TimedOut, "gave up after %s: %s%s", limit, pause.message, pause.advice)
			end.symptom = pause.symptom
		}
	}
	if end != nil {
		return 0, s.save(ctx, func(tx *apply.Tx, run *resource.ReleaseRun) error { return finish(ctx, tx, run, end) })
	}
	return pause.again, s.save(ctx, func(tx *apply.Tx, run *resource.ReleaseRun) error {
		setCondition(run, resource.Succeeded, resource.Unknown, doing, pause.message, tx.Now)
		return nil
	})
}

// timeLimit gives how long the present step may last, or zero, and how much of that is left.
// A run that may have moved the branch goes on until it knows.
func (s *submitter) timeLimit() (limit resource.Duration, left time.Duration) {
	status := &s.run.Status
	limit, since := status.Project.CheckTimeout, cmp.Or(status.Recheck.Time, status.StartTime)
	switch {
	case status.IsTrue(resource.Landed):
		limit = resource.Duration(tagPatience)
	case s.run.MayHaveLanded() || status.StartTime.IsZero():
		return 0, 0
	case status.Condition(resource.Published).Reason == Publishing:
		limit = status.Project.Publish.Timeout
	}
	for _, step := range steps() {
		if changed := status.Condition(step.condition).LastTransitionTime; changed.After(since) {
			since = changed
		}
	}
	return limit, since.Add(time.Duration(limit)).Sub(s.Apply.Now())
}

// statusChange edits a run's status in a transaction.
type statusChange = func(tx *apply.Tx, run *resource.ReleaseRun) error

// save changes the stored status, unless the run has ended meanwhile.
func (s *submitter) save(ctx context.Context, change statusChange) error {
	was := s.run.Metadata
	unlessEnded := func(tx *apply.Tx, run *resource.ReleaseRun) error {
		if run.Active() != s.run.Active() || run.Metadata.UID != was.UID {
			return errEnded
		}
		return change(tx, run)
	}
	stored, err := apply.SetStatus(ctx, s.Apply, component, was.Namespace, was.Name, unlessEnded)
	if err == nil {
		s.run = stored
	}
	return err
}

// done saves a step as taken, together with what it changes.
func (s *submitter) done(ctx context.Context, condition, message string, change statusChange) error {
	return s.save(ctx, func(tx *apply.Tx, run *resource.ReleaseRun) error {
		setCondition(run, condition, resource.True, condition, message, tx.Now)
		if change == nil {
			return nil
		}
		return change(tx, run)
	})
}

func (s *submitter) project() resource.ProjectSpec { return s.run.Status.Project }

func numbersOf(changes []resource.Change) string {
	var numbers []string
	for _, change := range changes {
		numbers = append(numbers, fmt.Sprint("#", change.Number))
	}
	return someOf(numbers, ", ")
}

func short(commit string) string { return commit[:min(len(commit), 12)] }
