package runner

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/signalbox-dev/signalbox/internal/platform/store"
	"github.com/signalbox-dev/signalbox/internal/predict/report"
	"github.com/signalbox-dev/signalbox/internal/text/escape"
)

const (
	resultVersion  = 1
	maxClusterName = 253
)

// storedResult is a Result in check_reports.
type storedResult struct {
	Version int `json:"version"`
	Result
	Basis basis `json:"basis,omitzero"`
}

func encodeResult(result Result) ([]byte, error) {
	var packed bytes.Buffer
	zipper := gzip.NewWriter(&packed)
	stored := storedResult{resultVersion, result, result.basis}
	if err := errors.Join(json.NewEncoder(zipper).Encode(stored), zipper.Close()); err != nil {
		return nil, fmt.Errorf("encode a report: %w", err)
	}
	return packed.Bytes(), nil
}

func loadResult(ctx context.Context, q store.Querier, id string) (Result, error) {
	var packed []byte
	if err := q.QueryRow(ctx, `SELECT result FROM check_reports WHERE run_id = $1`, id).Scan(&packed); err != nil {
		return Result{}, fmt.Errorf("read the report of run %s: %w", id, err)
	}
	var stored storedResult
	unpacked, err := gzip.NewReader(bytes.NewReader(packed))
	if err == nil {
		err = json.NewDecoder(unpacked).Decode(&stored)
	}
	if err == nil && stored.Version != resultVersion {
		err = fmt.Errorf("it has version %d; upgrade signalbox", stored.Version)
	}
	if err != nil {
		return Result{}, fmt.Errorf("decode the report of run %s: %w", id, err)
	}
	stored.basis = stored.Basis
	return stored.Result, nil
}

// insertResult replaces what a replica that had lost its lease may have stored.
func insertResult(ctx context.Context, tx *store.Tx, id string, encoded []byte, result report.Report) error {
	_, err := tx.Exec(ctx, `INSERT INTO check_reports (run_id, result) VALUES ($1, $2)
		ON CONFLICT (run_id) DO UPDATE SET result = excluded.result`, id, encoded)
	if err != nil {
		return err
	}
	commits := map[string]string{}
	for _, source := range result.Sources {
		commits[clusterKey(source.Cluster)] = source.Commit
	}
	verdicts := map[string]report.Verdict{}
	for _, environment := range result.Environments {
		cluster := clusterKey(environment.Cluster)
		if known, ok := verdicts[cluster]; ok {
			environment.Verdict = environment.Verdict.Worse(known)
		}
		if !environment.Removed {
			verdicts[cluster] = environment.Verdict
		}
	}
	for cluster, verdict := range verdicts {
		_, err := tx.Exec(ctx, `
			INSERT INTO check_clusters (run_id, cluster, verdict, policy_commit) VALUES ($1, $2, $3, $4)
			ON CONFLICT (run_id, cluster) DO UPDATE SET verdict = excluded.verdict, policy_commit = excluded.policy_commit`,
			id, cluster, string(verdict), commits[cluster])
		if err != nil {
			return err
		}
	}
	return nil
}

// clusterKey makes a name from a pull request into one that PostgreSQL will store and index.
func clusterKey(name string) string {
	return escape.Cut(strings.ToValidUTF8(strings.ReplaceAll(name, "\x00", ""), ""), maxClusterName)
}

// prune deletes some old runs, few enough to hold up no delivery. An open pull request keeps its last.
func (r *Runner) prune(ctx context.Context, before time.Time) (int64, error) {
	return r.store.Exec(ctx, `DELETE FROM check_runs WHERE id IN (
		SELECT id FROM check_runs WHERE started_at < $1 AND (NOT standing OR pull = 0) LIMIT 500)`, before)
}
