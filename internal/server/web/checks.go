package web

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/signalbox-dev/signalbox/checks/runner"
	"github.com/signalbox-dev/signalbox/internal/platform/github"
	"github.com/signalbox-dev/signalbox/internal/predict/report"
	"github.com/signalbox-dev/signalbox/internal/resource"
	"github.com/signalbox-dev/signalbox/internal/server/checkview"
)

const (
	runsPerPage = 50
	// runsSearched bounds how many runs are read to find a page of those that the visitor may see.
	runsSearched = 500
)

func (v *visit) viewer(ctx context.Context) (checkview.Viewer, error) {
	onGitHub, err := v.sessions.repositories(ctx, v.cookie)
	return checkview.Viewer{Reports: v.reports, View: v.view, Grants: v.grants, OnGitHub: onGitHub}, err
}

// shownRun is a run with its state.
type shownRun struct {
	runner.Run
	Signal signal
}

func showRun(run runner.Run) shownRun {
	switch {
	case run.Verdict != "":
		return shownRun{run, verdictSignal(run.Verdict)}
	case run.Conclusion != "":
		return shownRun{run, signal{Aspect: dark, Label: "Cancelled"}}
	}
	return shownRun{run, signal{Aspect: busy, Label: "Running"}}
}

type checksPage struct {
	listing[shownRun]
	Repository string
}

func showChecks(ctx context.Context, v *visit) (reply, error) {
	query, data := runner.Query{Limit: runsSearched}, checksPage{Repository: v.param("repository")}
	viewer, err := v.viewer(ctx)
	if err != nil {
		return reply{}, err
	}
	if data.Repository != "" {
		if query.Repo, err = github.ParseRepo(data.Repository); err != nil {
			return reply{}, resource.Invalidf("%w", err)
		}
		if err := viewer.Review(ctx, query.Repo.String()); err != nil {
			return reply{}, err
		}
	}
	if token := v.param("continue"); token != "" {
		before, err := strconv.ParseInt(token, 10, 64)
		if err != nil {
			return reply{}, resource.BadContinue()
		}
		query.Before = time.UnixMicro(before)
	}
	runs, err := v.reports.List(ctx, query)
	for i, run := range runs {
		if viewer.MayRead(run.Repo.String()) {
			data.Rows = append(data.Rows, showRun(run))
		}
		if len(data.Rows) == runsPerPage || i == runsSearched-1 {
			data.Next = v.nextPage(strconv.FormatInt(run.Started.UnixMicro(), 10))
			break
		}
	}
	answer := page("checks", "Checks", data)
	answer.hasFields = true
	answer.underWay = slices.ContainsFunc(data.Rows, func(run shownRun) bool { return run.Signal.Aspect == busy })
	return answer, err
}

// repositoryReport is a report with the repository that its files are in.
type repositoryReport struct {
	Repository string
	// Commit is empty where the files are those of the default branch.
	Commit  string
	Report  report.Report
	Outline report.Outline
}

// Revision is where links to the report's files lead.
func (r repositoryReport) Revision() string { return cmp.Or(r.Commit, "HEAD") }

func reportOf(repository, commit string, report report.Report) repositoryReport {
	// What a comment withholds, a page shows or counts itself.
	if report.Impact != nil {
		report.Impact = new(*report.Impact)
		report.Impact.Withheld = 0
	}
	return repositoryReport{repository, commit, report, report.Outline("comment /retest")}
}

func blockingFirst(reports map[string]report.Report) []repositoryReport {
	var blocking, others []repositoryReport
	for _, repository := range slices.Sorted(maps.Keys(reports)) {
		if shown := reportOf(repository, "", reports[repository]); shown.Report.Verdict.Blocks() {
			blocking = append(blocking, shown)
		} else {
			others = append(others, shown)
		}
	}
	return append(blocking, others...)
}

type checkPage struct {
	// Run is nil for a visitor who may read only some of the other repositories.
	Run *shownRun
	// Own is nil until there is a verdict.
	Own    *repositoryReport
	Others []repositoryReport
	Hidden int
	// Newer is the run that has taken this one's place.
	Newer *runner.Run
}

func showCheck(ctx context.Context, v *visit) (reply, error) {
	viewer, err := v.viewer(ctx)
	if err != nil {
		return reply{}, err
	}
	check, err := viewer.Check(ctx, v.request.PathValue("id"))
	data := checkPage{Others: blockingFirst(check.Others), Hidden: check.Hidden}
	if check.Run == nil {
		return page("check", check.Name, data), err
	}
	run := *check.Run
	data.Run = new(showRun(run))
	if check.Own != nil {
		data.Own = new(reportOf(run.Repo.String(), run.Commit, *check.Own))
	}
	data.Newer, err = v.newerRun(ctx, run)
	answer := page("check", run.Check+" of "+run.Repo.String(), data)
	answer.underWay = data.Run.Signal.Aspect == busy
	return answer, err
}

func (v *visit) newerRun(ctx context.Context, run runner.Run) (*runner.Run, error) {
	if run.Current || run.Pull == 0 {
		return nil, nil
	}
	latest, err := v.reports.List(ctx, runner.Query{Repo: run.Repo, Pull: run.Pull, Check: run.Check, Limit: 1})
	if len(latest) == 0 || latest[0].ID == run.ID {
		return nil, err
	}
	return &latest[0], err
}
