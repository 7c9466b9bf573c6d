package runner

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/signalbox-dev/signalbox/internal/platform/github"
	"github.com/signalbox-dev/signalbox/internal/platform/store"
	"github.com/signalbox-dev/signalbox/internal/predict/report"
)

// Run is one run of one check.
type Run struct {
	// ID ends the address of the run's page.
	ID   string
	Repo github.Repo
	// Pull is 0 for a merge queue's or the release train's commit.
	Pull                  int
	Commit, Branch, Check string
	// Verdict is empty while the check runs, and for one that was cancelled.
	Verdict    report.Verdict
	Conclusion report.Conclusion
	Title      string
	// Current says that no later run has replaced this one, and that its pull request is open.
	// Its column is "standing".
	Current bool
	// GitHubID is the check run's.
	GitHubID           int64
	Started, Concluded time.Time
}

// cancelled concludes a run that was no longer wanted. It satisfies no required check.
const cancelled report.Conclusion = "cancelled"

// state is how far a run has come. Each step is stored before the next, so any replica can go on.
type state string

const (
	// started runs may have a check run on GitHub, and judged ones have a report as well.
	started state = "started"
	judged  state = "judged"
	// concluded runs still owe their comment.
	concluded state = "concluded"
	done      state = "done"
	// exempt records that a check does not apply.
	exempt state = "exempt"

	unfinished = `state IN ('started', 'judged', 'concluded')`
	// awaitsMerging picks, among current runs, those of pull requests and merge queues. The release
	// train's commits name no base; it has them checked again itself before they land.
	awaitsMerging = `(pull > 0 OR base <> '')`
)

// run is a row of check_runs.
type run struct {
	Run
	base  string
	state state
	stale bool
	// tries counts the tries at judging, and crashes those that have not been seen to end.
	tries, crashes int
	// result is loaded when it is needed.
	result *Result
}

func (r *run) finished() bool { return r.state == done || r.state == exempt }

func (r *run) subject() subject {
	if r.Pull > 0 {
		return subject{Repo: r.Repo, Pull: r.Pull}
	}
	return subject{Repo: r.Repo, Commit: r.Commit, Branch: r.Branch, Base: r.base}
}

const runColumns = `id, repo_name, pull, head, branch, base, name, state, standing, stale, tries, crashes,
	github_id, verdict, conclusion, title, started_at, concluded_at`

func scanRun(row store.Scanner) (*run, error) {
	var r run
	var repo string
	err := row.Scan(&r.ID, &repo, &r.Pull, &r.Commit, &r.Branch, &r.base, &r.Check, &r.state, &r.Current,
		&r.stale, &r.tries, &r.crashes, &r.GitHubID, &r.Verdict, &r.Conclusion, &r.Title,
		store.Time(&r.Started), store.Time(&r.Concluded))
	r.Repo = repoNamed(repo)
	return &r, err
}

func repoNamed(fullName string) github.Repo {
	owner, name, _ := strings.Cut(fullName, "/")
	return github.Repo{Owner: owner, Name: name}
}

func queryRuns(ctx context.Context, q store.Querier, where string, args ...any) ([]*run, error) {
	runs, err := store.All(ctx, q, scanRun, `SELECT `+runColumns+` FROM check_runs WHERE `+where, args...)
	if err != nil {
		return nil, fmt.Errorf("read check runs: %w", err)
	}
	return runs, nil
}

// insert makes the run the current one, in place of an earlier one if there is any.
func (r *run) insert(ctx context.Context, s *store.Store, earlier *run) error {
	return s.Write(ctx, func(tx *store.Tx) error {
		if earlier != nil {
			if err := earlier.retire(ctx, tx); err != nil {
				return err
			}
		}
		_, err := tx.Exec(ctx, `
			INSERT INTO check_runs (id, owner, repo, repo_name, pull, head, branch, base, name, state, started_at)
			VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11)`,
			r.ID, strings.ToLower(r.Repo.Owner), r.Repo.Key(), r.Repo.String(),
			r.Pull, r.Commit, r.Branch, r.base, r.Check, string(r.state), r.Started)
		return err
	})
}

// save stores the run's progress. It leaves stale and current, which others change meanwhile.
func (r *run) save(ctx context.Context, q store.Querier) error {
	_, err := q.Exec(ctx, `
		UPDATE check_runs SET state = $2, tries = $3, github_id = $4, verdict = $5, conclusion = $6, title = $7,
			concluded_at = $8, crashes = $9 WHERE id = $1`,
		r.ID, string(r.state), r.tries, r.GitHubID, string(r.Verdict), string(r.Conclusion), r.Title, r.Concluded, r.crashes)
	return err
}

func (r *run) retire(ctx context.Context, q store.Querier) error {
	_, err := q.Exec(ctx, `UPDATE check_runs SET standing = FALSE WHERE id = $1`, r.ID)
	return err
}

func (r *run) setStale(ctx context.Context, q store.Querier, stale bool) error {
	r.stale = stale
	_, err := q.Exec(ctx, `UPDATE check_runs SET stale = $2 WHERE id = $1`, r.ID, stale)
	return err
}

// abandon ends the runs that match, where GitHub no longer lets us do so there.
func abandon(ctx context.Context, q store.Querier, where *store.Where) error {
	_, err := q.Exec(ctx, `
		UPDATE check_runs SET standing = FALSE, state = CASE state WHEN 'exempt' THEN state ELSE 'done' END,
			conclusion = CASE state WHEN 'started' THEN 'cancelled' ELSE conclusion END
		WHERE (standing OR `+unfinished+`) AND `+where.String(), where.Args...)
	return err
}

// rows matches the subject's runs. A pull request's are those of all its commits.
func (s subject) rows() *store.Where {
	return store.Matching(`repo = ? AND pull = ?`, s.Repo.Key(), s.Pull).AndIf(s.Pull == 0, `head = ?`, s.Commit)
}
