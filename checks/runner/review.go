package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/signalbox-dev/signalbox/internal/files/tree"
	"github.com/signalbox-dev/signalbox/internal/platform/github"
	"github.com/signalbox-dev/signalbox/internal/platform/queue"
	"github.com/signalbox-dev/signalbox/internal/platform/store"
	"github.com/signalbox-dev/signalbox/internal/predict/report"
)

// basis is what a pull request's result rests on in its base branch. It is zero if that is nothing.
type basis struct {
	// Tip is the branch's commit, and Digest sums up what Reads found in it.
	Tip    string     `json:"tip"`
	Reads  tree.Reads `json:"reads"`
	Digest string     `json:"digest"`
	// All says that it rests on every file.
	All bool `json:"all,omitempty"`
}

func basisOf(result Result, change *Change) basis {
	switch {
	case result.RestsOnAll || len(result.Reads) == 0 && result.Report.Verdict == report.Skipped:
		return basis{Tip: change.TipCommit, All: true}
	case len(result.Reads) == 0:
		return basis{}
	}
	return basis{Tip: change.TipCommit, Reads: result.Reads, Digest: change.Tip.Digest(result.Reads)}
}

// branch is the base of some pull requests.
type branch struct {
	Repo github.Repo `json:"repo"`
	Name string      `json:"name"`
}

var branchJob = queue.Kind[branch]{
	Name: "check.follow-branch", Timeout: 5 * time.Minute, Concurrency: 4,
	Key:   func(b branch) string { return "follow/" + b.Repo.Key() },
	Group: func(b branch) string { return "follow/" + b.Repo.Key() },
}

// followsBase picks the runs that a push may outdate, and onBranch those of one branch.
const (
	followsBase = `standing AND pull > 0 AND state <> 'exempt'`
	onBranch    = `repo = $1 AND branch = $2 AND ` + followsBase
)

// BranchMoved has the pull requests into a branch judged again, if it has changed what they rest on.
func (r *Runner) BranchMoved(ctx context.Context, tx *store.Tx, repo github.Repo, name string) error {
	runs, err := queryRuns(ctx, tx, onBranch+` LIMIT 1`, repo.Key(), name)
	if err != nil || len(runs) == 0 {
		return err
	}
	return branchJob.Insert(ctx, r.queue, tx, branch{Repo: repo, Name: name})
}

func (r *Runner) followBranch(ctx context.Context, job queue.Job[branch]) error {
	runs, err := queryRuns(ctx, r.store, onBranch, job.Args.Repo.Key(), job.Args.Name)
	if err != nil || len(runs) == 0 {
		return err
	}
	session, err := r.app.Open(ctx, job.Args.Repo, github.Permissions{"contents": github.Read})
	if err != nil {
		return outcome(err, job.Since)
	}
	defer session.Close(ctx)
	// The branch is read once, so a pull request that the push leaves alone costs no request.
	now := newTip(ctx, session, func() (string, error) { return session.Tip(ctx, job.Args.Name) })
	for _, run := range runs {
		lost, err := r.lostBasis(ctx, run, now)
		// A run that is under way may have read the branch before the push.
		if err == nil && (lost || run.state == started) {
			err = checkJob.Enqueue(ctx, r.queue, subject{Repo: run.Repo, Pull: run.Pull, Review: true})
		}
		// A branch that is gone takes no merge.
		if err != nil && !github.IsNotFound(err) {
			return outcome(err, job.Since)
		}
	}
	return nil
}

// tip is the newest commit of a branch, read when it is first needed.
type tip struct {
	commit func() (string, error)
	files  func() (*tree.Tree, error)
}

func newTip(ctx context.Context, session *github.Session, resolve func() (string, error)) *tip {
	t := &tip{commit: sync.OnceValues(resolve)}
	t.files = sync.OnceValues(func() (*tree.Tree, error) {
		commit, err := t.commit()
		if err != nil {
			return nil, err
		}
		return session.Tree(ctx, commit)
	})
	return t
}

// lostBasis reports whether the branch has changed what a judged run rests on.
func (r *Runner) lostBasis(ctx context.Context, run *run, now *tip) (bool, error) {
	if run.Verdict == "" {
		return false, nil
	}
	result, err := loadResult(ctx, r.store, run.ID)
	if err != nil || result.basis.Tip == "" {
		// A skipped result that names no basis may rest on anything.
		return err == nil && run.Verdict == report.Skipped, err
	}
	if commit, err := now.commit(); err != nil || commit == result.basis.Tip {
		return false, err
	}
	if result.basis.All {
		return true, nil
	}
	files, err := now.files()
	return err == nil && files.Digest(result.basis.Reads) != result.basis.Digest, err
}

// review judges a change again in silence, and reports whether its finished run says something else.
// Most pushes change no finding, and a new run would hold up merging and spend GitHub's few writes.
func (v *visit) review(ctx context.Context, check Check, run *run) (outdated bool, err error) {
	if !v.Args.Review {
		return false, nil
	}
	lost, err := v.lostBasis(ctx, run, newTip(ctx, v.session, func() (string, error) {
		compared, err := v.comparison(ctx)
		return compared.Base, err
	}))
	if err != nil || !lost {
		return false, err
	}
	watched, stop := v.watch(ctx)
	defer stop()
	var trouble github.Trouble
	result, failure := v.evaluate(watched, check, run, &trouble)
	if ended := context.Cause(watched); errors.Is(ended, errMoved) || ctx.Err() != nil {
		return false, ended
	}
	if trouble.Err() != nil {
		return false, fmt.Errorf("review %s: %w", v.Args, trouble.Err())
	}
	posted, err := loadResult(ctx, v.store, run.ID)
	if err != nil || failure != nil || !sameFindings(posted.Report, result.Report) {
		return true, err
	}
	posted.basis = result.basis
	encoded, err := encodeResult(posted)
	if err == nil {
		_, err = v.store.Exec(ctx, `UPDATE check_reports SET result = $2 WHERE run_id = $1`, run.ID, encoded)
	}
	return false, err
}

func sameFindings(a, b report.Report) bool {
	var none report.Impact
	impactA, impactB := *cmp.Or(a.Impact, &none), *cmp.Or(b.Impact, &none)
	alike := func(x, y report.Environment) bool {
		return x.Name == y.Name && x.Verdict == y.Verdict && x.Advisory == y.Advisory && slices.Equal(x.Findings, y.Findings)
	}
	return a.Verdict == b.Verdict && impactA == impactB && slices.EqualFunc(a.Environments, b.Environments, alike)
}
