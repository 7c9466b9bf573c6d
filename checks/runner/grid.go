package runner

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/signalbox-dev/signalbox/internal/platform/github"
	"github.com/signalbox-dev/signalbox/internal/platform/store"
	"github.com/signalbox-dev/signalbox/internal/predict/report"
)

// Cell is one repository's environments on one cluster.
type Cell struct {
	Repo    github.Repo
	Cluster string
	// Branch is the worst of them on the default branch. It is zero if none is known there.
	Branch Seen
	// Open has the pull requests that change one, the worst first.
	Open []Seen
}

// Seen is a verdict, and what gave it.
type Seen struct {
	Verdict report.Verdict
	// RunID is empty if an audit did. Pull is set in a cell's Open.
	RunID string
	Pull  int
	Time  time.Time
}

func worstFirst(a, b Seen) int {
	switch {
	case a.Verdict == b.Verdict:
		return cmp.Or(cmp.Compare(a.Pull, b.Pull), b.Time.Compare(a.Time))
	case a.Verdict.Worse(b.Verdict) == a.Verdict:
		return -1
	}
	return 1
}

// Grid returns a check's cells, by repository and cluster.
func (r Reports) Grid(ctx context.Context, check string) ([]Cell, error) {
	type row struct {
		key, repo, cluster string
		Seen
	}
	rows, err := store.All(ctx, r.Store, func(scanner store.Scanner) (found row, err error) {
		err = scanner.Scan(&found.key, &found.repo, &found.cluster,
			(*string)(&found.Verdict), &found.RunID, &found.Pull, store.Time(&found.Time))
		return found, err
	}, `SELECT repo, repo_name, cluster, verdict, run_id, 0, seen_at FROM branch_verdicts WHERE name = $1 AND verdict <> ''
		UNION ALL
		SELECT repo, repo_name, cluster, check_clusters.verdict, id, pull, started_at
		FROM check_runs CROSS JOIN check_clusters WHERE run_id = id AND standing AND pull > 0 AND name = $1`, check)
	if err != nil {
		return nil, fmt.Errorf("read the grid: %w", err)
	}
	place := func(a, b row) int {
		return cmp.Or(strings.Compare(a.key, b.key), strings.Compare(a.cluster, b.cluster))
	}
	slices.SortFunc(rows, func(a, b row) int {
		if order := place(a, b); order != 0 {
			return order
		}
		return worstFirst(a.Seen, b.Seen)
	})
	var cells []Cell
	for i, found := range rows {
		if i == 0 || place(rows[i-1], found) != 0 {
			cells = append(cells, Cell{Repo: repoNamed(found.repo), Cluster: found.cluster})
		}
		if cell := &cells[len(cells)-1]; found.Pull > 0 {
			cell.Open = append(cell.Open, found.Seen)
		} else if cell.Branch.Verdict == "" {
			cell.Branch = found.Seen
		}
	}
	return cells, nil
}
