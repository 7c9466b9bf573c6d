package api

import (
	"context"
	"errors"
	"maps"
	"strconv"
	"time"

	"github.com/signalbox-dev/signalbox/checks/policyimpact"
	"github.com/signalbox-dev/signalbox/checks/runner"
	"github.com/signalbox-dev/signalbox/internal/access/authz"
	"github.com/signalbox-dev/signalbox/internal/platform/github"
	"github.com/signalbox-dev/signalbox/internal/predict/report"
	"github.com/signalbox-dev/signalbox/internal/resource"
)

// CheckRun is one run of a check.
type CheckRun struct {
	ID         string         `json:"id"`
	Check      string         `json:"check"`
	Repository string         `json:"repository"`
	Pull       int            `json:"pull,omitempty"`
	Commit     string         `json:"commit"`
	Started    time.Time      `json:"started"`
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
	}}, func(ctx context.Context, call Call, _ None) (CheckRuns, error) {
		return listCheckRuns(ctx, call, reports)
	})
	Handle(s, Route{
		Pattern: "GET /v0/checks/{id}", Summary: "Get a check run's findings in the repositories that the caller may read",
	},
		func(ctx context.Context, call Call, _ None) (CheckRun, error) {
			return s.getCheckRun(ctx, call, reports)
		})
	Handle(s, Route{Pattern: "GET /v0/audits/{owner}/{cluster}", Summary: "Get a cluster's last audit"},
		func(ctx context.Context, call Call, _ None) (policyimpact.Audit, error) {
			return s.getAudit(ctx, call, reports)
		})
}

func listCheckRuns(ctx context.Context, call Call, reports runner.Reports) (list CheckRuns, err error) {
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
	if err := call.View.Review(ctx, authz.ReadReports(query.Repo.String())); err != nil {
		return list, err
	}
	runs, err := reports.List(ctx, query)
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

func (s *Server) getCheckRun(ctx context.Context, call Call, reports runner.Reports) (CheckRun, error) {
	run, result, err := reports.Get(ctx, call.PathValue("id"))
	if errors.Is(err, runner.ErrNoRun) {
		return CheckRun{}, resource.Refusef(resource.ErrNotFound, "%w", err)
	} else if err != nil {
		return CheckRun{}, err
	}
	answer := checkRunOf(run)
	answer.Repositories = map[string]report.Report{}
	maps.Copy(answer.Repositories, result.Withheld)
	if run.Verdict != "" {
		answer.Repositories[answer.Repository] = result.Report
	}
	if err = s.keepReadable(ctx, call, answer.Repositories); err == nil && len(answer.Repositories) == 0 {
		err = call.View.Review(ctx, authz.ReadReports(answer.Repository))
	}
	return answer, err
}

func (s *Server) getAudit(ctx context.Context, call Call, reports runner.Reports) (policyimpact.Audit, error) {
	owner, cluster := call.PathValue("owner"), call.PathValue("cluster")
	if err := call.View.Review(ctx, authz.ReadBundle(owner, cluster)); err != nil {
		return policyimpact.Audit{}, err
	}
	audit, err := policyimpact.LastAudit(ctx, reports.Store, owner, cluster)
	if errors.Is(err, policyimpact.ErrNoAudit) {
		return audit, resource.Refusef(resource.ErrNotFound, "%w", err)
	} else if err != nil {
		return audit, err
	}
	return audit, s.keepReadable(ctx, call, audit.Repositories)
}

// keepReadable removes the reports of repositories that the caller may not read.
func (s *Server) keepReadable(ctx context.Context, call Call, reports map[string]report.Report) error {
	grants, err := authz.GrantsOf(ctx, s.apply, call.Subject)
	if err != nil {
		return err
	}
	maps.DeleteFunc(reports, func(repository string, _ report.Report) bool {
		return !grants.Allows(authz.ReadReports(repository))
	})
	return nil
}
