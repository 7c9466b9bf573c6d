package handlers

import (
	"context"
	"testing"

	"github.com/signalbox-dev/signalbox/internal/platform/store"
	"github.com/signalbox-dev/signalbox/internal/sim/githubtest"
)

func TestFault06ForksAndMergeGroupsAreCheckedOnTheRightCommit(t *testing.T) {
	t.Parallel()
	r := newRig(t, rigOptions{})
	pull := r.repo.OpenPull(githubtest.PullOptions{Author: "stranger", Fork: true, Files: bad})
	r.repo.Rerun(r.expect(pull.Head(), 1, "failure").ID)
	r.expect(pull.Head(), 2, "failure")
	r.repo.RerunAll(pull.Head())
	r.expect(pull.Head(), 3, "failure")
	comment := r.expectComment(pull)

	r.repo.Commit("main", "Move on", nothing)
	queued := pull.Enqueue()
	r.repo.Rerun(r.expect(queued, 1, "failure").ID)
	r.expect(queued, 2, "failure")
	if r.expectRuns(pull.Head(), 3); r.expectComment(pull).Edits != comment.Edits {
		t.Error("the merge group's result went into the comment")
	}

	// A commit that has landed is not an empty change.
	r.repo.SetBranch("main", queued)
	r.repo.RerunAll(queued)
	r.expect(queued, 3, "failure")
}

func TestARerunFindsAForkThatWasNeverHeardOf(t *testing.T) {
	t.Parallel()
	r := newRig(t, rigOptions{})
	var pull *githubtest.Pull
	r.capture(func() { pull = r.repo.OpenPull(githubtest.PullOptions{Author: "stranger", Fork: true, Files: bad}) })
	r.repo.RerunAll(pull.Head())
	r.expect(pull.Head(), 1, "failure")
}

func TestACheckSuiteStandsInForALostPullRequestEvent(t *testing.T) {
	t.Parallel()
	r := newRig(t, rigOptions{})
	pull := r.open(bad)
	r.expectRuns(pull.Head(), 1)
	r.hub.Send(t.Context(), eventOf(t, r.capture(func() { pull.Push(good) }), "check_suite"))
	r.expect(pull.Head(), 1, "success")
}

func TestACommitIsCheckedOnceHoweverOftenThatIsAskedFor(t *testing.T) {
	t.Parallel()
	r := newRig(t, rigOptions{})
	commit := r.repo.Commit("scratch", "Combine", bad)
	for range 2 {
		r.write(func(ctx context.Context, tx *store.Tx) error {
			return r.runner.CheckCommit(ctx, tx, shop, commit, "main")
		})
		r.expectRuns(commit, 1)
	}
	r.expect(commit, 1, "failure")
}
