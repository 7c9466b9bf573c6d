package runner

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"time"

	"github.com/signalbox-dev/signalbox/internal/platform/github"
	"github.com/signalbox-dev/signalbox/internal/platform/store"
	"github.com/signalbox-dev/signalbox/internal/predict/report"
)

// The default branch is never checked for its own sake, which would cost requests on every push. Its
// state is what other work shows of it: a check judges its base, a merge makes its head the branch,
// and an audit judges the branch itself.

// sighting is what one piece of work has shown of a default branch.
type sighting struct {
	repo         github.Repo
	check, runID string
	time         time.Time
}

// store keeps an environment's verdict, unless a later one is known.
func (s sighting) store(ctx context.Context, tx *store.Tx, of report.Environment, verdict report.Verdict) error {
	// A name may be too long to index, and only tells environments apart.
	name := sha256.Sum256([]byte(of.Name))
	_, err := tx.Exec(ctx, `
		INSERT INTO branch_verdicts (repo, name, cluster, environment, repo_name, verdict, run_id, seen_at)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8)
		ON CONFLICT (repo, name, cluster, environment) DO UPDATE SET repo_name = excluded.repo_name,
			verdict = excluded.verdict, run_id = excluded.run_id, seen_at = excluded.seen_at
		WHERE branch_verdicts.seen_at <= excluded.seen_at`,
		s.repo.Key(), s.check, clusterKey(of.Cluster), hex.EncodeToString(name[:12]),
		s.repo.String(), string(verdict), s.runID, s.time)
	return err
}

// storeAll keeps what verdictOf knows. Two replicas cannot deadlock, as they take the rows in one order.
func (s sighting) storeAll(
	ctx context.Context, tx *store.Tx, environments []report.Environment, verdictOf verdictPicker,
) error {
	inOrder := slices.SortedFunc(slices.Values(environments), func(a, b report.Environment) int {
		return cmp.Or(cmp.Compare(a.Cluster, b.Cluster), cmp.Compare(a.Name, b.Name))
	})
	for _, environment := range inOrder {
		if verdict, known := verdictOf(environment); known {
			if err := s.store(ctx, tx, environment, verdict); err != nil {
				return err
			}
		}
	}
	return nil
}

// verdictPicker says what a report on an environment tells of the branch. A verdict that is empty
// and known means that the branch lacks the environment.
type verdictPicker func(report.Environment) (_ report.Verdict, known bool)

func ofBase(environment report.Environment) (report.Verdict, bool) {
	return environment.BaseVerdict, environment.BaseVerdict != ""
}

func ofHead(environment report.Environment) (report.Verdict, bool) {
	if environment.Removed {
		return "", true
	}
	// What fails before any cluster is known is about no environment that a later check would set right.
	return environment.Verdict, environment.Cluster != "" || environment.Verdict != report.Error
}

// noteBase keeps what a run has found on the branch that it is meant for.
func (v *visit) noteBase(ctx context.Context, run *run, found report.Report) error {
	if v.landed {
		return nil
	}
	return v.note(ctx, run, run.Started, found, ofBase)
}

// noteMerge takes the verdicts on a pull request that has been merged for its branch's.
func (v *visit) noteMerge(ctx context.Context, run *run) error {
	if !v.target.merged || !run.Current || run.Commit != v.target.commit || run.Verdict == "" {
		return nil
	}
	result, err := loadResult(ctx, v.store, run.ID)
	if err != nil {
		return err
	}
	return v.note(ctx, run, time.Now(), result.Report, ofHead)
}

func (v *visit) note(ctx context.Context, run *run, at time.Time, found report.Report, verdictOf verdictPicker) error {
	tells := func(environment report.Environment) bool { _, known := verdictOf(environment); return known }
	if found.Impact != nil || !slices.ContainsFunc(found.Environments, tells) {
		return nil
	}
	branch, err := v.session.DefaultBranch(ctx)
	if err != nil {
		// No verdict waits for the grid.
		v.log.WarnContext(ctx, "the default branch is not known, so the grid stays as it was", "error", err)
	}
	if branch != run.Branch {
		return nil
	}
	seen := sighting{run.Repo, run.Check, run.ID, at}
	return v.store.Write(ctx, func(tx *store.Tx) error { return seen.storeAll(ctx, tx, found.Environments, verdictOf) })
}

// NoteAudit keeps what an audit, begun at some time, has found on a repository's default branch for a cluster.
func (r Reports) NoteAudit(
	ctx context.Context, check string, repo github.Repo, cluster string, begun time.Time, found report.Report,
) error {
	return r.Store.Write(ctx, func(tx *store.Tx) error {
		err := sighting{repo: repo, check: check, time: begun}.storeAll(ctx, tx, found.Environments, ofHead)
		if err != nil || found.Verdict == report.Error {
			return err
		}
		// An audit sees all that is on its cluster, so the rest is gone.
		_, err = tx.Exec(ctx, `DELETE FROM branch_verdicts WHERE repo = $1 AND name = $2 AND cluster = $3 AND seen_at < $4`,
			repo.Key(), check, clusterKey(cluster), begun)
		return err
	})
}

func (r *Runner) pruneBranchVerdicts(ctx context.Context, before time.Time) (int64, error) {
	return r.store.Exec(ctx, `DELETE FROM branch_verdicts WHERE seen_at < $1`, before)
}
