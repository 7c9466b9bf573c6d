package runner

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/signalbox-dev/signalbox/internal/platform/github"
	"github.com/signalbox-dev/signalbox/internal/platform/queue"
	"github.com/signalbox-dev/signalbox/internal/platform/store"
)

// eventLead is how long a second-hand hint gives the pull request's own event to arrive.
const eventLead = 2 * time.Second

// subject is what gets checked: a pull request, whatever its head is by then, or else one commit.
type subject struct {
	Repo github.Repo `json:"repo"`
	Pull int         `json:"pull,omitempty"`
	// Base is a commit of Branch, for when GitHub cannot compare Commit with the branch itself.
	Commit string `json:"commit,omitempty"`
	Branch string `json:"branch,omitempty"`
	Base   string `json:"base,omitempty"`
	// Review asks whether the results of a pull request still hold, now that its base branch has moved.
	Review bool `json:"review,omitempty"`
}

func (s subject) String() string {
	if s.Pull == 0 {
		return s.Repo.Key() + "@" + s.Commit
	}
	return fmt.Sprintf("%s#%d", s.Repo.Key(), s.Pull)
}

var checkJob = queue.Kind[subject]{
	Name:        "check",
	Key:         func(s subject) string { return "check/" + s.String() },
	Group:       func(s subject) string { return s.Repo.Key() },
	Attempts:    10,
	Timeout:     3 * checkTimeout,
	Concurrency: checksAtOnce,
}

// CheckPull brings a pull request's checks up to date. It repeats none that its head has had.
func (r *Runner) CheckPull(ctx context.Context, tx *store.Tx, repo github.Repo, pull int) error {
	return checkJob.Insert(ctx, r.queue, tx, subject{Repo: repo, Pull: pull})
}

// ExpectPull is CheckPull for the news that a commit has been pushed to a pull request, which the
// pull request's own event brings too.
func (r *Runner) ExpectPull(ctx context.Context, tx *store.Tx, repo github.Repo, pull int, head string) error {
	known, err := queryRuns(ctx, tx, `repo = $1 AND pull = $2 AND head = $3 AND standing`, repo.Key(), pull, head)
	if err != nil || len(known) > 0 {
		return err
	}
	return checkJob.InsertAfter(ctx, r.queue, tx, subject{Repo: repo, Pull: pull}, eventLead)
}

// CheckCommit checks, once and with no comment, a commit that is to land on a branch as it is.
func (r *Runner) CheckCommit(ctx context.Context, tx *store.Tx, repo github.Repo, commit, branch string) error {
	return r.CheckMergeGroup(ctx, tx, repo, github.MergeGroup{HeadSHA: commit, BaseRef: branch})
}

// CheckMergeGroup is CheckCommit for a merge queue.
func (r *Runner) CheckMergeGroup(ctx context.Context, tx *store.Tx, repo github.Repo, group github.MergeGroup) error {
	branch := strings.TrimPrefix(group.BaseRef, "refs/heads/")
	commit := subject{Repo: repo, Commit: group.HeadSHA, Branch: branch, Base: group.BaseSHA}
	return checkJob.Insert(ctx, r.queue, tx, commit)
}

// ForgetMergeGroup says that a merge queue has merged or dropped a commit, so that its results need not be kept up.
func (r *Runner) ForgetMergeGroup(ctx context.Context, tx *store.Tx, repo github.Repo, group github.MergeGroup) error {
	_, err := tx.Exec(ctx, `UPDATE check_runs SET standing = FALSE
		WHERE repo = $1 AND head = $2 AND pull = 0 AND NOT `+unfinished, repo.Key(), group.HeadSHA)
	return err
}

// Rerun runs a check on a commit again, or all checks if the name is empty. The pull requests are
// those that GitHub knows the commit to be in, which for a fork is none.
func (r *Runner) Rerun(ctx context.Context, tx *store.Tx, repo github.Repo, commit, check string, pulls []int) error {
	if check != "" && !r.has(check) {
		return nil
	}
	where := store.Matching(`repo = ? AND head = ?`, repo.Key(), commit).AndIf(check != "", `name = ?`, check)
	if marked, err := r.markStale(ctx, tx, where); err != nil || marked > 0 {
		return err
	}
	for _, pull := range pulls {
		if err := r.CheckPull(ctx, tx, repo, pull); err != nil {
			return err
		}
	}
	if len(pulls) > 0 {
		return nil
	}
	return r.CheckRepo(ctx, tx, repo)
}

// Selection picks among the checks of open pull requests. A field that is empty picks them all.
type Selection struct {
	Owner string
	Repo  github.Repo
	Pull  int
	Check string
	// Cluster picks those that judged an environment on it, and those that may yet, in merge queues too.
	Cluster string
	// UnlessPolicyCommit leaves out those that Cluster's policies at this commit have judged.
	UnlessPolicyCommit string
}

// Recheck runs checks again. One that is under way is run again afterwards.
func (r *Runner) Recheck(ctx context.Context, tx *store.Tx, selection Selection) error {
	where := store.Matching(awaitsMerging).
		AndIf(selection.Owner != "", `owner = ?`, strings.ToLower(selection.Owner)).
		AndIf(selection.Repo != github.Repo{}, `repo = ?`, selection.Repo.Key()).
		AndIf(selection.Pull != 0, `pull = ?`, selection.Pull).
		AndIf(selection.Check != "", `name = ?`, selection.Check)
	if selection.Cluster != "" || selection.UnlessPolicyCommit != "" {
		on := &store.Where{Args: where.Args}
		on.And(`run_id = check_runs.id`).
			AndIf(selection.Cluster != "", `cluster = ?`, clusterKey(selection.Cluster)).
			AndIf(selection.UnlessPolicyCommit != "", `policy_commit <> ?`, selection.UnlessPolicyCommit)
		where.Args = on.Args
		where.And(`(state = 'started' OR EXISTS (SELECT 1 FROM check_clusters WHERE ` + on.String() + `))`)
	} else {
		where.And(`pull > 0`)
	}
	marked, err := r.markStale(ctx, tx, where)
	switch {
	case err != nil || selection.Repo == github.Repo{} || selection.Cluster != "":
		return err
	case selection.Pull == 0:
		return r.CheckRepo(ctx, tx, selection.Repo)
	case marked == 0:
		return r.CheckPull(ctx, tx, selection.Repo, selection.Pull)
	}
	return nil
}

// markStale has the current runs that match run again, and counts them.
func (r *Runner) markStale(ctx context.Context, tx *store.Tx, where *store.Where) (int, error) {
	mark := `UPDATE check_runs SET stale = TRUE WHERE standing AND ` + where.String() + ` RETURNING ` + runColumns
	runs, err := store.All(ctx, tx, scanRun, mark, where.Args...)
	if err != nil {
		return 0, fmt.Errorf("ask for checks to run again: %w", err)
	}
	return len(runs), r.wake(ctx, tx, runs)
}

// wake queues a job for the subject of each run, in an order that two transactions cannot deadlock on.
func (r *Runner) wake(ctx context.Context, tx *store.Tx, runs []*run) error {
	subjects := make([]subject, len(runs))
	for i, run := range runs {
		subjects[i] = run.subject()
	}
	slices.SortFunc(subjects, func(a, b subject) int { return strings.Compare(a.String(), b.String()) })
	for _, s := range slices.Compact(subjects) {
		if err := checkJob.Insert(ctx, r.queue, tx, s); err != nil {
			return err
		}
	}
	return nil
}
