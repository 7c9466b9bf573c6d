package runner

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/signalbox-dev/signalbox/internal/platform/github"
	"github.com/signalbox-dev/signalbox/internal/platform/queue"
	"github.com/signalbox-dev/signalbox/internal/platform/store"
)

const (
	// Repositories take turns, so that sweeps keep within an installation's hourly budget and the App's.
	// An installation's share of reposPerSweep is at least fewestRepos and at most mostRepos.
	reposPerSweep          = 300
	fewestRepos, mostRepos = 3, 100
	// sweepLead is how long a pull request that the sweep has found gives its own event to arrive.
	sweepLead = 5 * time.Second
	// longestInQueue is when a merge queue is taken to be done with a commit, if it has not said so.
	longestInQueue = 24 * time.Hour
)

// installation is the App on one account. Share is how many of its repositories to sweep, or 0 for all.
type installation struct {
	ID    int64  `json:"id"`
	Owner string `json:"owner"`
	Share int    `json:"share,omitempty"`
}

// The next sweep is the retry, so these give up soon.
var (
	sweepJob        = queue.Kind[struct{}]{Name: "check.sweep", Attempts: 3, Timeout: 5 * time.Minute, Concurrency: 1}
	installationJob = queue.Kind[installation]{
		Name: "check.sweep-installation", Attempts: 3, Timeout: 5 * time.Minute, Concurrency: 2,
		Key: func(i installation) string { return fmt.Sprint("sweep/", i.ID) },
	}
	repoJob = queue.Kind[github.Repo]{
		Name: "check.sweep-repository", Attempts: 3, Concurrency: 4,
		Key:   func(repo github.Repo) string { return "sweep/" + repo.Key() },
		Group: func(repo github.Repo) string { return "sweep/" + strings.ToLower(repo.Owner) },
	}
)

// CheckInstallation brings the checks of an account's open pull requests up to date.
func (r *Runner) CheckInstallation(ctx context.Context, tx *store.Tx, id int64, owner string) error {
	return installationJob.Insert(ctx, r.queue, tx, installation{ID: id, Owner: owner})
}

// CheckRepo brings the checks of a repository's open pull requests up to date.
func (r *Runner) CheckRepo(ctx context.Context, tx *store.Tx, repo github.Repo) error {
	return repoJob.Insert(ctx, r.queue, tx, repo)
}

// Forget drops the work on a repository that the App can no longer reach, or on all of an owner's
// if the name is empty. Reports stay until their retention ends.
func (r *Runner) Forget(ctx context.Context, tx *store.Tx, repo github.Repo) error {
	where := store.Matching(`owner = ?`, strings.ToLower(repo.Owner))
	return abandon(ctx, tx, where.AndIf(repo.Name != "", `repo = ?`, repo.Key()))
}

// sweep does first what needs no GitHub.
func (r *Runner) sweep(ctx context.Context, job queue.Job[struct{}]) error {
	if err := cmp.Or(r.expireMergeGroups(ctx), r.resume(ctx), r.sweepAwaiting(ctx)); err != nil {
		return err
	}
	installations, err := r.app.Installations(ctx)
	if github.IsNotFound(err) {
		r.log.WarnContext(ctx, "GitHub lists no installations, so only repositories that have had a check are swept; "+
			"is the GitHub URL right?")
		return r.sweepKnown(ctx)
	}
	for _, found := range installations {
		if found.SuspendedAt == "" && err == nil {
			account := installation{ID: found.ID, Owner: found.Account.Login, Share: sweepShare(len(installations))}
			err = installationJob.Enqueue(ctx, r.queue, account)
		}
	}
	return outcome(err, job.Since)
}

func (r *Runner) sweepKnown(ctx context.Context) error {
	repos, err := store.All(ctx, r.store, func(row store.Scanner) (github.Repo, error) {
		name, err := store.Column[string](row)
		return repoNamed(name), err
	}, `SELECT DISTINCT repo_name FROM check_runs`)
	if err != nil {
		return err
	}
	return r.sweepRepos(ctx, turn(repos, mostRepos, time.Now(), r.options.SweepInterval))
}

func (r *Runner) sweepRepos(ctx context.Context, repos []github.Repo) error {
	for _, repo := range repos {
		if err := repoJob.Enqueue(ctx, r.queue, repo); err != nil {
			return err
		}
	}
	return nil
}

// expireMergeGroups goes by a commit's first run, since each change of policies gives it a new one.
func (r *Runner) expireMergeGroups(ctx context.Context) error {
	_, err := r.store.Exec(ctx, `
		UPDATE check_runs SET standing = FALSE WHERE standing AND pull = 0 AND base <> '' AND NOT `+unfinished+` AND EXISTS (
			SELECT 1 FROM check_runs AS earlier
			WHERE earlier.repo = check_runs.repo AND earlier.head = check_runs.head
				AND earlier.pull = 0 AND earlier.started_at < $1)`,
		time.Now().Add(-longestInQueue))
	return err
}

// resume takes up the runs whose jobs have given up, and those that are to be run again.
func (r *Runner) resume(ctx context.Context) error {
	runs, err := queryRuns(ctx, r.store, `id IN (
		SELECT id FROM check_runs WHERE `+unfinished+` AND started_at < $1
		UNION SELECT id FROM check_runs WHERE standing AND stale)`,
		time.Now().Add(-r.options.SweepInterval))
	if err != nil || len(runs) == 0 {
		return err
	}
	return r.store.Write(ctx, func(tx *store.Tx) error { return r.wake(ctx, tx, runs) })
}

func (r *Runner) sweepInstallation(ctx context.Context, job queue.Job[installation]) error {
	owner, began := job.Args.Owner, time.Now()
	r.app.NoteInstallation(owner, job.Args.ID)
	if r.app.BudgetScarce(owner) {
		return nil
	}
	listed, err := r.app.Repositories(ctx, job.Args.ID)
	if err != nil {
		return outcome(err, job.Since)
	}
	var repos []github.Repo
	reachable := map[string]bool{}
	for _, repository := range listed {
		if !repository.Archived {
			repos, reachable[repository.Repo().Key()] = append(repos, repository.Repo()), true
		}
	}
	if job.Args.Share > 0 {
		repos = turn(repos, job.Args.Share, began, r.options.SweepInterval)
	}
	if err := r.sweepRepos(ctx, repos); err != nil {
		return err
	}
	return r.forgetUnreachable(ctx, owner, reachable, began)
}

func sweepShare(installations int) int {
	return min(max(reposPerSweep/installations, fewestRepos), mostRepos)
}

// turn picks the repositories that are swept at this time.
func turn(repos []github.Repo, most int, now time.Time, interval time.Duration) []github.Repo {
	if len(repos) <= most {
		return repos
	}
	slices.SortFunc(repos, func(a, b github.Repo) int { return strings.Compare(a.Key(), b.Key()) })
	shares := slices.Collect(slices.Chunk(repos, most))
	return shares[now.UnixNano()/int64(interval)%int64(len(shares))]
}

func (r *Runner) forgetUnreachable(ctx context.Context, owner string, listed map[string]bool, at time.Time) error {
	known, err := store.All(ctx, r.store, store.Column[string],
		`SELECT DISTINCT repo FROM check_runs WHERE standing AND owner = $1`, strings.ToLower(owner))
	for _, repo := range known {
		if !listed[repo] && err == nil {
			// Unfinished runs are left to their own jobs, in case a shifting page has hidden the repository.
			err = abandon(ctx, r.store, store.Matching(`repo = ? AND started_at < ? AND NOT `+unfinished, repo, at))
		}
	}
	return err
}

func (r *Runner) sweepRepo(ctx context.Context, job queue.Job[github.Repo]) error {
	repo := job.Args
	if r.app.BudgetScarce(repo.Owner) && time.Since(job.Since) < longestSnooze {
		return queue.Snooze(r.options.SweepInterval)
	}
	session, err := r.app.Open(ctx, repo, github.Permissions{"pull_requests": github.Read})
	if err != nil {
		return outcome(err, job.Since)
	}
	defer session.Close(ctx)
	pulls, err := session.OpenPullRequests(ctx)
	if err != nil {
		return outcome(err, job.Since)
	}
	current, err := queryRuns(ctx, r.store, `repo = $1 AND standing AND pull > 0`, repo.Key())
	if err != nil {
		return err
	}
	lead := min(sweepLead, r.options.SweepInterval)
	for _, pull := range outOfDate(pulls, current, len(r.checks)) {
		if err := checkJob.EnqueueAfter(ctx, r.queue, subject{Repo: repo, Pull: pull}, lead); err != nil {
			return err
		}
	}
	branches, err := store.All(ctx, r.store, store.Column[string],
		`SELECT DISTINCT branch FROM check_runs WHERE repo = $1 AND state = 'done' AND `+followsBase, repo.Key())
	for _, name := range branches {
		err = cmp.Or(err, branchJob.Enqueue(ctx, r.queue, branch{Repo: repo, Name: name}))
	}
	return err
}

// outOfDate lists the pull requests whose current runs are not one of each check on the head,
// and those that have some but are no longer open.
func outOfDate(open []github.PullRequest, current []*run, checks int) []int {
	runs := map[int][]*run{}
	for _, run := range current {
		runs[run.Pull] = append(runs[run.Pull], run)
	}
	var numbers []int
	for _, pull := range open {
		own := runs[pull.Number]
		unwanted := func(r *run) bool { return !targetOf(pull).wants(r.Commit, r.Branch) }
		if len(own) != checks || slices.ContainsFunc(own, unwanted) {
			numbers = append(numbers, pull.Number)
		}
		delete(runs, pull.Number)
	}
	for number := range runs {
		numbers = append(numbers, number)
	}
	slices.Sort(numbers)
	return numbers
}
