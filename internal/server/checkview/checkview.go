// Package checkview decides who sees which check, for the API and the pages alike. The name of a
// repository is as private as its findings, so no refusal holds one.
package checkview

import (
	"context"
	"errors"
	"maps"
	"strings"

	"github.com/signalbox-dev/signalbox/checks/policyimpact"
	"github.com/signalbox-dev/signalbox/checks/runner"
	"github.com/signalbox-dev/signalbox/internal/access/apply"
	"github.com/signalbox-dev/signalbox/internal/access/authz"
	"github.com/signalbox-dev/signalbox/internal/predict/report"
	"github.com/signalbox-dev/signalbox/internal/resource"
)

// Viewer is one caller's sight of the stored checks.
type Viewer struct {
	Reports runner.Reports
	// View audits refusals.
	View   apply.View
	Grants *authz.Grants
	// OnGitHub holds, in lower case, the repositories that the caller can read on GitHub, where pull
	// requests show them the same findings.
	OnGitHub map[string]bool
}

// MayRead reports whether the caller sees the checks of a repository, "owner/name".
func (v Viewer) MayRead(repository string) bool {
	return v.OnGitHub[strings.ToLower(repository)] || v.mayReadByRole(repository)
}

func (v Viewer) mayReadByRole(repository string) bool {
	return v.Grants.Allows(authz.ReadReports(repository))
}

// Review is MayRead with an audited refusal.
func (v Viewer) Review(ctx context.Context, repository string) error {
	if v.MayRead(repository) {
		return nil
	}
	if err := v.View.Review(ctx, authz.ReadReports(repository)); err != nil && !resource.IsRefusal(err) {
		return err
	}
	return resource.Forbiddenf("%s may not read this repository's checks; that takes a Role with get on CheckReport "+
		"or, for the pages, signing in with a GitHub account that can read the repository. "+
		"If you were given access lately, sign in again", v.Grants.Subject())
}

// Check is what the caller may see of one run.
type Check struct {
	Name string
	// Run is nil for a caller who may read only some of the other repositories.
	Run *runner.Run
	// Own is the report on the run's own repository. It is nil without a Run or a verdict.
	Own *report.Report
	// Others are the reports on other repositories, by "owner/name". Hidden counts those left out.
	Others map[string]report.Report
	Hidden int
}

// Check returns a run, unless the caller may see nothing of it.
func (v Viewer) Check(ctx context.Context, id string) (Check, error) {
	run, result, err := v.Reports.Get(ctx, id)
	if errors.Is(err, runner.ErrNoRun) {
		return Check{}, resource.Refusef(resource.ErrNotFound, "%w", err)
	} else if err != nil {
		return Check{}, err
	}
	if !v.MayRead(run.Repo.String()) {
		// The findings quote a change that this caller cannot read on GitHub, so only a role shows them.
		if others, _ := keep(result.Withheld, v.mayReadByRole); len(others) > 0 {
			return Check{Name: run.Check, Others: others}, nil
		}
		return Check{}, v.Review(ctx, run.Repo.String())
	}
	check := Check{Name: run.Check, Run: &run}
	check.Others, check.Hidden = keep(result.Withheld, v.MayRead)
	if run.Verdict != "" {
		check.Own = &result.Report
	}
	return check, nil
}

// Audit returns a cluster's last audit with the reports that the caller may read, and counts the others.
func (v Viewer) Audit(ctx context.Context, owner, cluster string) (audit policyimpact.Audit, hidden int, err error) {
	if err := v.View.Review(ctx, authz.ReadBundle(owner, cluster)); err != nil {
		return audit, 0, err
	}
	audit, err = policyimpact.LastAudit(ctx, v.Reports.Store, owner, cluster)
	if errors.Is(err, policyimpact.ErrNoAudit) {
		err = resource.Refusef(resource.ErrNotFound, "%w", err)
	}
	audit.Repositories, hidden = keep(audit.Repositories, v.MayRead)
	return audit, hidden, err
}

func keep(all map[string]report.Report, readable func(string) bool) (kept map[string]report.Report, hidden int) {
	kept = maps.Clone(all)
	maps.DeleteFunc(kept, func(repository string, _ report.Report) bool { return !readable(repository) })
	return kept, len(all) - len(kept)
}
