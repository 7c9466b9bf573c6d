package api

import (
	"context"
	"maps"
	"strconv"
	"time"

	"github.com/signalbox-dev/signalbox/checks/policyimpact"
	"github.com/signalbox-dev/signalbox/checks/runner"
	"github.com/signalbox-dev/signalbox/internal/access/authz"
	"github.com/signalbox-dev/signalbox/internal/platform/github"
	"github.com/signalbox-dev/signalbox/internal/predict/report"
	"github.com/signalbox-dev/signalbox/internal/resource"
	"github.com/signalbox-dev/signalbox/internal/server/checkview"
)

// CheckRun is one run of a check. A caller who may not read its repository gets none of the fields
// from Repository to Verdict.
type CheckRun struct {
	ID         string         `json:"id"`
	Check      string         `json:"check"`
	Repository string         `json:"repository,omitempty"`
	Pull       int            `json:"pull,omitempty"`
	Commit     string         `json:"commit,omitempty"`
	Started    time.Time      `json:"started,omitzero"`
	Verdict    report.Verdict `json:"verdict,omitempty"`
	// Repositories holds those of the run's reports that the caller may read, by "owner/name".
	Repositories map[string]report.Report `json:"repositories,omitempty"`
}

// CheckRuns is a list of runs, newest first and without their reports.
type CheckRuns struct {
	Items []CheckRun `json:"items"`
}

// AddReports adds the routes that serve check reports and cluster audits.
func (s *Server) AddReports(reports runner.Reports) {
	Handle(s, Route{Pattern: "GET /v0/checks", Summary: "List a repository's newest check runs", Query: map[string]string{
		"repository": "The repository, as owner/name.", "pull": "Only this pull request's.",
		"check": "Only this check's.", "limit": "How many, 50 by default.",
	}}, viewing(s, reports, listCheckRuns))
	Handle(s, Route{
		Pattern: "GET /v0/checks/{id}", Summary: "Get a check run's findings in the repositories that the caller may read",
	}, viewing(s, reports, getCheckRun))
	Handle(s, Route{Pattern: "GET /v0/audits/{owner}/{cluster}", Summary: "Get a cluster's last audit"},
		viewing(s, reports, getAudit))
}

func viewing[Out any](
	s *Server, reports runner.Reports, serve func(context.Context, Call, checkview.Viewer) (Out, error),
) func(context.Context, Call, None) (Out, error) {
	return func(ctx context.Context, call Call, _ None) (nothing Out, _ error) {
		grants, err := authz.GrantsOf(ctx, s.apply, call.Subject)
		if err != nil {
			return nothing, err
		}
		return serve(ctx, call, checkview.Viewer{Reports: reports, View: call.View, Grants: grants})
	}
}

func listCheckRuns(ctx context.Context, call Call, viewer checkview.Viewer) (list CheckRuns, err error) {
	query := runner.Query{Check: call.Param("check")}
	if query.Repo, err = github.ParseRepo(call.Param("repository")); err != nil {
		return list, resource.Invalidf("the parameter repository: %w", err)
	}
	if pull := call.Param("pull"); pull != "" {
		if query.Pull, err = strconv.Atoi(pull); err != nil {
			return list, resource.Invalidf("the parameter pull must be a pull request's number")
		}
	}
	if query.Limit, err = call.Limit(); err != nil {
		return list, err
	}
	if err := viewer.Review(ctx, query.Repo.String()); err != nil {
		return list, err
	}
	runs, err := viewer.Reports.List(ctx, query)
	list.Items = make([]CheckRun, len(runs))
	for i, run := range runs {
		list.Items[i] = checkRunOf(run)
	}
	return list, err
}

func checkRunOf(run runner.Run) CheckRun {
	return CheckRun{
		ID: run.ID, Check: run.Check, Repository: run.Repo.String(), Pull: run.Pull,
		Commit: run.Commit, Started: run.Started, Verdict: run.Verdict,
	}
}

func getCheckRun(ctx context.Context, call Call, viewer checkview.Viewer) (CheckRun, error) {
	check, err := viewer.Check(ctx, call.PathValue("id"))
	answer := CheckRun{ID: call.PathValue("id"), Check: check.Name}
	if check.Run != nil {
		answer = checkRunOf(*check.Run)
	}
	answer.Repositories = map[string]report.Report{}
	maps.Copy(answer.Repositories, check.Others)
	if check.Own != nil {
		answer.Repositories[answer.Repository] = *check.Own
	}
	return answer, err
}

func getAudit(ctx context.Context, call Call, viewer checkview.Viewer) (policyimpact.Audit, error) {
	audit, _, err := viewer.Audit(ctx, call.PathValue("owner"), call.PathValue("cluster"))
	return audit, err
}
