package web

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/signalbox-dev/signalbox/checks/runner"
	"github.com/signalbox-dev/signalbox/internal/access/authz"
	"github.com/signalbox-dev/signalbox/internal/platform/github"
	"github.com/signalbox-dev/signalbox/internal/predict/report"
	"github.com/signalbox-dev/signalbox/internal/resource"
)

const (
	runsPerPage = 50
	// runsSearched bounds how many runs are read to find a page of those that the visitor may see.
	runsSearched = 500
)

// readableRepositories says whose reports the visitor may see: those that a role names, and those
// that they can read on GitHub, where the pull request shows them the same findings.
func (v *visit) readableRepositories(ctx context.Context) (func(repository string) bool, error) {
	onGitHub, err := v.sessions.repositories(ctx, v.cookie)
	return func(repository string) bool {
		return onGitHub[strings.ToLower(repository)] || v.mayReadByRole(repository)
	}, err
}

func (v *visit) mayReadByRole(repository string) bool {
	return v.grants.Allows(authz.ReadReports(repository))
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
	readable, err := v.readableRepositories(ctx)
	if err != nil {
		return reply{}, err
	}
	if data.Repository != "" {
		if query.Repo, err = github.ParseRepo(data.Repository); err != nil {
			return reply{}, resource.Invalidf("%w", err)
		}
		if !readable(query.Repo.String()) {
			return reply{}, v.refuseReports(ctx, query.Repo.String())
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
		if readable(run.Repo.String()) {
			data.Rows = append(data.Rows, showRun(run))
		}
		if len(data.Rows) == runsPerPage || i == runsSearched-1 {
			data.Next = v.nextPage(strconv.FormatInt(run.Started.UnixMicro(), 10))
			break
		}
	}
	return page("checks", "Checks", data), err
}

// refuseReports audits the refusal, and words it without the repository, whose name may be private too.
func (v *visit) refuseReports(ctx context.Context, repository string) error {
	if err := v.view.Review(ctx, authz.ReadReports(repository)); err != nil && !resource.IsRefusal(err) {
		return err
	}
	return resource.Forbiddenf("%s may not read this repository's checks; that takes a Role with get on CheckReport, "+
		"or signing in with a GitHub account that can read the repository. If you were given access lately, sign in again",
		v.subject)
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

// readableReports puts those that block first.
func readableReports(reports map[string]report.Report, readable func(string) bool) []repositoryReport {
	var blocking, others []repositoryReport
	for _, repository := range slices.Sorted(maps.Keys(reports)) {
		switch report := reports[repository]; {
		case !readable(repository):
		case report.Verdict.Blocks():
			blocking = append(blocking, reportOf(repository, "", report))
		default:
			others = append(others, reportOf(repository, "", report))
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
	run, result, err := v.reports.Get(ctx, v.request.PathValue("id"))
	if errors.Is(err, runner.ErrNoRun) {
		return reply{}, resource.Refusef(resource.ErrNotFound, "%w", err)
	} else if err != nil {
		return reply{}, err
	}
	readable, err := v.readableRepositories(ctx)
	if err != nil {
		return reply{}, err
	}
	if !readable(run.Repo.String()) {
		// The findings quote a change that this visitor cannot read on GitHub, so only a role shows them.
		others := readableReports(result.Withheld, v.mayReadByRole)
		if len(others) == 0 {
			return reply{}, v.refuseReports(ctx, run.Repo.String())
		}
		return page("check", run.Check, checkPage{Others: others}), nil
	}
	data := checkPage{Run: new(showRun(run)), Others: readableReports(result.Withheld, readable)}
	data.Hidden = len(result.Withheld) - len(data.Others)
	if run.Verdict != "" {
		data.Own = new(reportOf(run.Repo.String(), run.Commit, result.Report))
	}
	data.Newer, err = v.newerRun(ctx, run)
	answer := page("check", run.Check+" of "+run.Repo.String(), data)
	answer.unfinished = data.Run.Signal.Aspect == busy
	return answer, err
}

func (v *visit) newerRun(ctx context.Context, run runner.Run) (*runner.Run, error) {
	if run.Standing || run.Pull == 0 {
		return nil, nil
	}
	latest, err := v.reports.List(ctx, runner.Query{Repo: run.Repo, Pull: run.Pull, Check: run.Check, Limit: 1})
	if len(latest) == 0 || latest[0].ID == run.ID {
		return nil, err
	}
	return &latest[0], err
}
