package policyimpact

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/signalbox-dev/signalbox/checks/runner"
	"github.com/signalbox-dev/signalbox/internal/platform/github"
	"github.com/signalbox-dev/signalbox/internal/platform/store"
	"github.com/signalbox-dev/signalbox/internal/predict"
	"github.com/signalbox-dev/signalbox/internal/predict/bundle"
	"github.com/signalbox-dev/signalbox/internal/predict/report"
)

// ErrNoAudit means that no audit of a cluster has finished yet.
var ErrNoAudit = errors.New("this cluster has not been audited; apply a Schedule whose spec.audit names it")

const auditVersion = 1

// Audit is what a cluster would say to everything that is meant for it.
type Audit struct {
	Owner    string              `json:"owner"`
	Cluster  string              `json:"cluster"`
	Finished time.Time           `json:"finished"`
	Verdict  report.Verdict      `json:"verdict"`
	Policies report.PolicySource `json:"policySource"`
	// Counts has the number of environments with each verdict.
	Counts map[report.Verdict]int `json:"counts"`
	// Error says why nothing was judged.
	Error string `json:"error,omitempty"`
	// Repositories holds the reports by "owner/name". Show each only to those who may read it.
	Repositories map[string]report.Report `json:"repositories"`
}

func newAudit(target bundle.Request, reports map[string]report.Report) Audit {
	audit := Audit{
		Owner: target.Owner, Cluster: target.Cluster, Finished: time.Now().UTC(),
		Verdict: report.Skipped, Counts: map[report.Verdict]int{}, Repositories: reports,
	}
	for _, report := range reports {
		audit.Verdict = audit.Verdict.Worse(report.Verdict)
		for _, environment := range report.Environments {
			audit.Counts[environment.Verdict]++
		}
	}
	return audit
}

func failedAudit(target bundle.Request, cause error) Audit {
	audit := newAudit(target, map[string]report.Report{})
	audit.Verdict, audit.Error = report.Error, cause.Error()
	return audit
}

// Summary is the audit in one line that quotes no repository.
func (a Audit) Summary() string {
	if a.Error != "" {
		return a.Cluster + " could not be audited"
	}
	return fmt.Sprintf("%s: %d refused, %d not evaluated, %d with warnings, %d clean",
		a.Cluster, a.Counts[report.Deny], a.Counts[report.Error], a.Counts[report.Warn], a.Counts[report.Pass])
}

// save replaces the cluster's last audit.
func (a Auditor) save(ctx context.Context, audit Audit) error {
	encoded, err := json.Marshal(audit)
	if err != nil {
		return fmt.Errorf("encode the audit of %s: %w", audit.Cluster, err)
	}
	_, err = a.Store.Exec(ctx, `
		INSERT INTO cluster_audits (owner, cluster, version, audit) VALUES ($1, $2, $3, $4)
		ON CONFLICT (owner, cluster) DO UPDATE SET version = excluded.version, audit = excluded.audit`,
		strings.ToLower(audit.Owner), audit.Cluster, auditVersion, encoded)
	return err
}

// noteBranches tells the grid what an audit has found on the default branches.
func (a Auditor) noteBranches(ctx context.Context, cluster string, at time.Time, all map[string]report.Report) error {
	for name, found := range all {
		repo, err := github.ParseRepo(name)
		if err == nil {
			err = runner.Reports{Store: a.Store}.NoteAudit(ctx, predict.Name, repo, cluster, at, found)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// LastAudit returns a cluster's newest audit. It decides no access.
func LastAudit(ctx context.Context, q store.Querier, owner, cluster string) (Audit, error) {
	var audit Audit
	var encoded []byte
	err := q.QueryRow(ctx, `SELECT audit FROM cluster_audits WHERE owner = $1 AND cluster = $2 AND version = $3`,
		strings.ToLower(owner), cluster, auditVersion).Scan(&encoded)
	if errors.Is(err, sql.ErrNoRows) {
		return audit, ErrNoAudit
	}
	if err == nil {
		err = json.Unmarshal(encoded, &audit)
	}
	return audit, err
}

// Audited reports whether LastAudit would find one, without reading it.
func Audited(ctx context.Context, q store.Querier, owner, cluster string) (audited bool, err error) {
	err = q.QueryRow(ctx, `SELECT EXISTS (
		SELECT 1 FROM cluster_audits WHERE owner = $1 AND cluster = $2 AND version = $3)`,
		strings.ToLower(owner), cluster, auditVersion).Scan(&audited)
	return audited, err
}
