package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/signalbox-dev/signalbox/internal/platform/github"
	"github.com/signalbox-dev/signalbox/internal/platform/store"
)

// ErrNoRun means that a run never was, or is past its retention.
var ErrNoRun = errors.New("there is no such check run; reports are deleted after a time")

// maxListed is the most runs that one List returns.
const maxListed = 500

// Reports reads stored runs. It decides no access: show a run only to those who may read its
// repository, and each withheld report only to those who may read that one.
type Reports struct{ Store *store.Store }

// Get returns a run and its result, which is zero while the run has no verdict.
func (r Reports) Get(ctx context.Context, id string) (Run, Result, error) {
	if strings.Trim(id, "abcdefghijklmnopqrstuvwxyz234567") != "" {
		return Run{}, Result{}, ErrNoRun
	}
	runs, err := queryRuns(ctx, r.Store, `id = $1 AND state <> 'exempt'`, id)
	if len(runs) == 0 {
		return Run{}, Result{}, cmp.Or(err, ErrNoRun)
	}
	var result Result
	if runs[0].Verdict != "" {
		result, err = loadResult(ctx, r.Store, id)
	}
	return runs[0].Run, result, err
}

// Query picks runs. A field that is empty picks them all.
type Query struct {
	Repo          github.Repo
	Pull          int
	Commit, Check string
	// Before, the last run's Started, continues a list. Limit is 50 by default.
	Before time.Time
	Limit  int
}

// List returns runs, newest first.
func (r Reports) List(ctx context.Context, query Query) ([]Run, error) {
	where := store.Matching(`state <> 'exempt'`).
		AndIf(query.Repo != github.Repo{}, `repo = ?`, query.Repo.Key()).
		AndIf(query.Pull != 0, `pull = ?`, query.Pull).
		AndIf(query.Commit != "", `head = ?`, query.Commit).
		AndIf(query.Check != "", `name = ?`, query.Check).
		AndIf(!query.Before.IsZero(), `started_at < ?`, query.Before)
	limit := min(cmp.Or(max(query.Limit, 0), 50), maxListed)
	runs, err := queryRuns(ctx, r.Store, fmt.Sprintf(`%s ORDER BY started_at DESC LIMIT %d`, where, limit), where.Args...)
	listed := make([]Run, len(runs))
	for i, run := range runs {
		listed[i] = run.Run
	}
	return listed, err
}

// PolicyUse says that the result of an open pull request or a merge queue rests on a cluster's policies at a commit.
// Commit is empty where they could not be read.
type PolicyUse struct {
	Repo                   github.Repo
	Check, Cluster, Commit string
}

// PoliciesInUse lists what the current results of open pull requests and merge queues were judged by.
func (r *Runner) PoliciesInUse(ctx context.Context) ([]PolicyUse, error) {
	return store.All(ctx, r.store, func(row store.Scanner) (PolicyUse, error) {
		var use PolicyUse
		var repo string
		err := row.Scan(&repo, &use.Check, &use.Cluster, &use.Commit)
		use.Repo = repoNamed(repo)
		return use, err
	}, `SELECT DISTINCT repo_name, name, cluster, policy_commit FROM check_runs JOIN check_clusters ON run_id = id
		WHERE standing AND NOT stale AND `+awaitsMerging+` ORDER BY 1, 2, 3, 4`)
}
