package runner

import (
	"context"
	"slices"

	"github.com/signalbox-dev/signalbox/internal/platform/github"
	"github.com/signalbox-dev/signalbox/internal/platform/queue"
	"github.com/signalbox-dev/signalbox/internal/platform/store"
)

// Awaiting is a check whose results can wait for something of which GitHub tells nothing, such as an image.
type Awaiting interface {
	Check
	// HasCome reports whether what a result Awaits has changed. It makes no request to GitHub.
	HasCome(ctx context.Context, repo github.Repo, awaits string) bool
}

// runsWhileAwaiting bounds the runs of one commit, should a registry never say the same twice.
const runsWhileAwaiting = 30

// awaiting picks the runs that wait for something.
const awaiting = `standing AND NOT stale AND state = 'done' AND pull > 0 AND awaits <> ''`

// awaitJob takes a run's id. The next sweep is its retry.
var awaitJob = queue.Kind[string]{
	Name: "check.await", Attempts: 1, Concurrency: 4, Key: func(id string) string { return "await/" + id },
}

func noteAwaited(ctx context.Context, tx *store.Tx, run *run, awaits string) error {
	if awaits == "" {
		return nil
	}
	_, err := tx.Exec(ctx, `
		UPDATE check_runs SET awaits = $5
		WHERE id = $1 AND (SELECT count(*) FROM check_runs WHERE repo = $2 AND head = $3 AND name = $4) < $6`,
		run.ID, run.Repo.Key(), run.Commit, run.Check, awaits, runsWhileAwaiting)
	return err
}

func (r *Runner) sweepAwaiting(ctx context.Context) error {
	ids, err := store.All(ctx, r.store, store.Column[string], `SELECT id FROM check_runs WHERE `+awaiting)
	for _, id := range ids {
		if err == nil {
			err = awaitJob.Enqueue(ctx, r.queue, id)
		}
	}
	return err
}

// lookAgain has a change judged again once what its run waits for has come.
func (r *Runner) lookAgain(ctx context.Context, job queue.Job[string]) error {
	type wait struct{ repo, check, awaits string }
	waits, err := store.All(ctx, r.store, func(row store.Scanner) (w wait, err error) {
		err = row.Scan(&w.repo, &w.check, &w.awaits)
		return w, err
	}, `SELECT repo_name, name, awaits FROM check_runs WHERE id = $1 AND `+awaiting, job.Args)
	if err != nil || len(waits) == 0 {
		return err
	}
	hasCome := func(check Check) bool {
		patient, waitsAtAll := check.(Awaiting)
		return waitsAtAll && check.Name() == waits[0].check && patient.HasCome(ctx, repoNamed(waits[0].repo), waits[0].awaits)
	}
	if !slices.ContainsFunc(r.checks, hasCome) {
		return nil
	}
	return r.store.Write(ctx, func(tx *store.Tx) error {
		_, err := r.markStale(ctx, tx, store.Matching(`id = ?`, job.Args))
		return err
	})
}
