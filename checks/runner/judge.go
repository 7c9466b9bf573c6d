package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"time"

	"github.com/signalbox-dev/signalbox/internal/platform/github"
	"github.com/signalbox-dev/signalbox/internal/platform/store"
	"github.com/signalbox-dev/signalbox/internal/predict/report"
)

const (
	checkTimeout = 10 * time.Minute
	// judgingTries is how often a run meets trouble with GitHub before it says so, and mostCrashes how often
	// the server may die while judging it.
	judgingTries, mostCrashes = 5, 3
	// runsPerCommit bounds how often the sweep runs a check again that GitHub's trouble has spoiled.
	runsPerCommit = 4
	// A long check looks whether its commit is still wanted after firstLook, and then ever less often.
	// Each look costs a request, which a check of usual length is spared.
	firstLook, rarestLook = 4 * time.Second, 30 * time.Second
)

// What can fail around a check: the Policy of the finding that says so.
const (
	stageGitHub = "github"
	stageServer = "server"
)

var (
	errStopped = fmt.Errorf("the server died during each of %d tries at this check; see its log", mostCrashes)
	errTooLong = fmt.Errorf("the check did not finish within %s; split the change", checkTimeout)
)

func (v *visit) applies(ctx context.Context, check Check, run *run) (bool, error) {
	selective, ok := check.(Selective)
	if !ok {
		return true, nil
	}
	var trouble github.Trouble
	var applies bool
	change, err := v.change(ctx, run, &trouble)
	if err == nil {
		applies, err = selective.Applies(ctx, change)
	}
	_ = trouble.Note(err)
	// A check that cannot tell is run, and so shows its error.
	return applies || err != nil, cmp.Or(trouble.Err(), ctx.Err())
}

// judge runs the check and stores its result, unless another try might give a better one.
func (v *visit) judge(ctx context.Context, check Check, run *run) error {
	// The try that has just begun is among the crashes.
	if run.crashes > mostCrashes {
		return v.record(ctx, run, v.unevaluated(stageServer, errStopped), false)
	}
	watched, stop := v.watch(ctx)
	defer stop()
	var noted github.Trouble
	result, err := v.evaluate(watched, check, run, &noted)
	trouble, ended := noted.Err(), context.Cause(watched)
	_, limited := github.RetryAfter(trouble)
	switch {
	case errors.Is(ended, errMoved):
		return v.putOff(ctx, run, errMoved)
	case ctx.Err() != nil, limited && time.Since(run.Started) < longestSnooze:
		// A try that a shutdown or a rate limit cut short does not count.
		run.tries--
		return v.putOff(ctx, run, cmp.Or(ctx.Err(), trouble))
	case ended != nil:
		result, trouble = v.unevaluated(stageServer, ended), nil
	case trouble != nil && run.tries < judgingTries:
		return v.putOff(ctx, run, fmt.Errorf("judge %s: %w", v.Args, trouble))
	case trouble != nil && (err != nil || result.Report.Verdict != report.Error):
		// A file that could not be read may have passed for one that is not there.
		result = v.unevaluated(stageGitHub, cmp.Or(err, trouble))
	case github.Status(err) != 0 || errors.Is(err, github.ErrTooLarge):
		result = v.unevaluated(stageGitHub, err)
	case err != nil:
		result = v.unevaluated(stageServer, err)
	}
	return v.record(ctx, run, result, trouble != nil)
}

// putOff ends a try that has no result, and was no crash.
func (v *visit) putOff(ctx context.Context, run *run, cause error) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	const ended = `UPDATE check_runs SET tries = $2, crashes = crashes - 1 WHERE id = $1`
	if _, err := v.store.Exec(ctx, ended, run.ID, run.tries); err != nil {
		v.log.WarnContext(ctx, "an interrupted try still counts", "error", err)
	}
	return cause
}

func (v *visit) evaluate(ctx context.Context, check Check, run *run, trouble *github.Trouble) (_ Result, err error) {
	defer func() {
		_ = trouble.Note(err)
		if cause := recover(); cause != nil {
			v.log.ErrorContext(ctx, "a check panicked", "panic", cause, "stack", string(debug.Stack()))
			err = errors.New("the check crashed; the server's log has the details")
		}
	}()
	change, err := v.change(ctx, run, trouble)
	if err != nil {
		return Result{}, err
	}
	result, err := check.Run(ctx, change)
	if run.Pull > 0 {
		result.basis = basisOf(result, change)
	}
	return result, err
}

// watch returns a context that ends when the check has run too long, or its pull request has moved on.
func (v *visit) watch(ctx context.Context) (_ context.Context, stop func()) {
	ctx, expire := context.WithTimeoutCause(ctx, checkTimeout, errTooLong)
	ctx, cancel := context.WithCancelCause(ctx)
	go func() {
		for wait := firstLook; ; wait = min(2*wait, rarestLook) {
			select {
			case <-ctx.Done():
				return
			case <-time.After(wait):
			}
			if _, moved := v.moved(ctx, false); moved {
				cancel(errMoved)
			}
		}
	}()
	return ctx, func() {
		cancel(nil)
		expire()
	}
}

func (r *Runner) unevaluated(stage string, err error) Result {
	result := report.Unevaluated("repository", stage, err)
	result.Environments[0].Advisory = r.options.Advisory
	return Result{Report: result}
}

// record stores a run's result. One that GitHub's trouble has spoiled is left for the sweep to run again.
func (v *visit) record(ctx context.Context, run *run, result Result, spoiled bool) error {
	encoded, err := encodeResult(result)
	if err != nil {
		return err
	}
	if err := v.noteBase(ctx, run, result.Report); err != nil {
		return err
	}
	run.state, run.result = judged, &result
	run.Verdict, run.Conclusion = cmp.Or(result.Report.Verdict, report.Error), result.Report.Conclusion()
	return v.store.Write(ctx, func(tx *store.Tx) error {
		if spoiled {
			_, err := tx.Exec(ctx, `
				UPDATE check_runs SET stale = TRUE
				WHERE id = $1 AND (SELECT count(*) FROM check_runs WHERE repo = $2 AND head = $3 AND name = $4) < $5`,
				run.ID, run.Repo.Key(), run.Commit, run.Check, runsPerCommit)
			if err != nil {
				return err
			}
		}
		if err := noteAwaited(ctx, tx, run, result.Awaits); err != nil {
			return err
		}
		if err := insertResult(ctx, tx, run.ID, encoded, result.Report); err != nil {
			return err
		}
		return run.save(ctx, tx)
	})
}
