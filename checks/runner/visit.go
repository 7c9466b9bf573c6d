package runner

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/signalbox-dev/signalbox/internal/platform/github"
	"github.com/signalbox-dev/signalbox/internal/platform/logs"
	"github.com/signalbox-dev/signalbox/internal/platform/queue"
)

// lagTries is how often a pull request is looked for: GitHub can announce one before it serves it.
const lagTries = 3

// errMoved ends the work on a commit that is no longer its pull request's head.
var errMoved = errors.New("the pull request has moved on")

// target is a subject as it is now.
type target struct {
	commit, branch, base string
	closed, merged       bool
}

func (t target) wants(commit, branch string) bool {
	return !t.closed && t.commit == commit && t.branch == branch
}

// visit is one try at bringing a subject's checks up to date. Only one runs at a time for a subject.
type visit struct {
	*Runner
	queue.Job[subject]
	session *github.Session
	target  target
	// compared is the first comparison, so that all checks see the same commits.
	compared *github.Comparison
	// landed says that the branch holds the commit already.
	landed bool
}

func (r *Runner) visit(ctx context.Context, job queue.Job[subject]) error {
	ctx = logs.With(ctx, "subject", job.Args.String())
	leave, admitted := r.shares.enter(ctx, job.Args.Repo.Key())
	if !admitted {
		return queue.Snooze(sharePatience)
	}
	defer leave()
	v := &visit{Runner: r, Job: job}
	err := v.open(ctx)
	if v.session != nil {
		defer v.session.Close(ctx)
	}
	switch {
	case github.IsNotFound(err) && job.Attempt < lagTries:
		return err
	case refused(err):
		return cmp.Or(abandon(ctx, r.store, job.Args.rows()), queue.Permanent(err))
	case err == nil:
		err = v.update(ctx)
	}
	if errors.Is(err, errMoved) {
		// The new head's event may be lost, so this job takes it on.
		return queue.Snooze(0)
	}
	return outcome(err, job.Since)
}

func (v *visit) open(ctx context.Context) (err error) {
	permissions := github.Permissions{"checks": github.Write, "contents": github.Read}
	if v.Args.Pull > 0 {
		permissions["pull_requests"] = github.Write
	}
	if v.session, err = v.app.Open(ctx, v.Args.Repo, permissions); err != nil {
		return err
	}
	v.target, _, err = v.look(ctx, false)
	return err
}

func (v *visit) look(ctx context.Context, withComments bool) (target, github.Thread, error) {
	if v.Args.Pull == 0 {
		return target{commit: v.Args.Commit, branch: v.Args.Branch, base: v.Args.Base}, github.Thread{}, nil
	}
	thread, err := v.session.Thread(ctx, v.Args.Pull, withComments)
	return targetOf(thread.PullRequest), thread, err
}

func targetOf(pull github.PullRequest) target {
	return target{
		commit: pull.Head.SHA, branch: pull.Base.Ref, base: pull.Base.SHA, closed: !pull.Open(), merged: pull.Merged,
	}
}

// moved reports whether the subject is known to have changed since the visit began.
func (v *visit) moved(ctx context.Context, withComments bool) (github.Thread, bool) {
	now, thread, err := v.look(ctx, withComments)
	return thread, err == nil && !now.wants(v.target.commit, v.target.branch)
}

// update closes the runs that are no longer wanted, and takes each check as far as it can.
// One's trouble holds up no other.
func (v *visit) update(ctx context.Context) error {
	where := v.Args.rows()
	runs, err := queryRuns(ctx, v.store, `(standing OR `+unfinished+`) AND `+where.String(), where.Args...)
	if err != nil {
		return err
	}
	current := map[string]*run{}
	for _, run := range runs {
		if run.Current && v.target.wants(run.Commit, run.Branch) && v.has(run.Check) && current[run.Check] == nil {
			current[run.Check] = run
		} else {
			err = cmp.Or(err, v.noteMerge(ctx, run), v.supersede(ctx, run))
		}
	}
	if v.target.closed {
		return err
	}
	for _, check := range v.checks {
		failure := v.advance(logs.With(ctx, "check", check.Name()), check, current[check.Name()])
		if errors.Is(failure, errMoved) {
			return failure
		}
		if failure != nil && (err == nil || refused(err)) {
			err = failure
		}
	}
	return err
}

// advance finishes a check's current run, and makes a new one if there is none or it is stale.
func (v *visit) advance(ctx context.Context, check Check, current *run) error {
	if current != nil && current.state == started && current.stale {
		// Nothing is judged yet, so this run can answer the request for another.
		if err := current.setStale(ctx, v.store, false); err != nil {
			return err
		}
	}
	if current != nil && !current.finished() {
		if err := v.finish(ctx, check, current, true); err != nil {
			return err
		}
	}
	if current != nil && !current.stale {
		if outdated, err := v.review(ctx, check, current); err != nil || !outdated {
			return err
		}
	}
	fresh := &run{state: started, base: v.target.base, Run: Run{
		ID: strings.ToLower(rand.Text()), Repo: v.Args.Repo, Pull: v.Args.Pull,
		Commit: v.target.commit, Branch: v.target.branch, Check: check.Name(), Current: true, Started: time.Now(),
	}}
	applies, err := v.applies(ctx, check, fresh)
	if err != nil {
		return fmt.Errorf("see whether %s applies: %w", check.Name(), err)
	}
	if !applies {
		fresh.state = exempt
	}
	if err := fresh.insert(ctx, v.store, current); err != nil || !applies {
		return err
	}
	return v.finish(ctx, check, fresh, false)
}

// finish takes a run from where it is to its end. A resumed one may have had effects that were not stored.
func (v *visit) finish(ctx context.Context, check Check, run *run, resumed bool) error {
	if run.state != started {
		return v.publish(ctx, run, true)
	}
	if err := v.start(ctx, run, resumed); err != nil {
		return err
	}
	if err := v.judge(ctx, check, run); err != nil {
		return err
	}
	return v.publish(ctx, run, false)
}
