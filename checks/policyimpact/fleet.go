package policyimpact

import (
	"cmp"
	"context"
	"errors"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/signalbox-dev/signalbox/checks/broker"
	"github.com/signalbox-dev/signalbox/checks/runner"
	"github.com/signalbox-dev/signalbox/internal/platform/github"
	"github.com/signalbox-dev/signalbox/internal/predict"
	"github.com/signalbox-dev/signalbox/internal/predict/bundle"
	"github.com/signalbox-dev/signalbox/internal/predict/finding"
	"github.com/signalbox-dev/signalbox/internal/predict/report"
)

// repositoriesAtOnce mostly wait for GitHub. Many more would keep workers from the pull requests that
// people are waiting on.
const repositoriesAtOnce = 12

// Fleet reaches the environments of all the repositories that an owner has given the App.
type Fleet struct {
	GitHub   *github.App
	Broker   *broker.Broker
	Checkers broker.Checkers
	// Request says how the policy-validation check would render a commit. What it lends lasts until done.
	Request func(ctx context.Context, change *runner.Change) (request predict.Request, done func())
}

// judge reports on one repository's default branch.
type judge func(ctx context.Context, repo github.Repo, request predict.Request) predict.Result

// survey judges the repositories of an owner but the one that except names, if it names one, and
// returns the reports that have an environment. A repository that cannot be read is reported as
// such, but trouble that another try may not meet is an error.
func (f Fleet) survey(ctx context.Context, except github.Repo, judge judge) (map[string]report.Report, error) {
	repositories, err := f.GitHub.RepositoriesOf(ctx, except.Owner)
	if err != nil {
		return nil, err
	}
	// A render asks for its cluster's policies, which would cost a token for each repository and cluster.
	load := f.Broker.Pinned()
	var mu sync.Mutex
	reports := map[string]report.Report{}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(repositoriesAtOnce)
	for _, repository := range repositories {
		if repository.Archived || repository.Repo().Key() == except.Key() {
			continue
		}
		group.Go(func() error {
			report, err := f.visit(ctx, repository, load, judge)
			if len(report.Environments) > 0 {
				mu.Lock()
				defer mu.Unlock()
				reports[repository.Repo().String()] = report
			}
			return err
		})
	}
	return reports, group.Wait()
}

func (f Fleet) visit(
	ctx context.Context, repository github.Repository, load broker.Loader, judge judge,
) (report.Report, error) {
	if err := context.Cause(ctx); err != nil {
		return report.Report{}, err
	}
	change := &runner.Change{Repo: repository.Repo(), Trouble: new(github.Trouble)}
	change.Branch = repository.DefaultBranch
	policies := func(ctx context.Context, cluster string) (bundle.Bundle, error) {
		policies, err := load(ctx, change.Repo, cluster)
		return policies, change.Trouble.Note(err)
	}
	withSharedPolicies := func(ctx context.Context, repo github.Repo, request predict.Request) predict.Result {
		request.Clusters = predict.WithPolicies(request.Clusters, policies)
		return judge(ctx, repo, request)
	}
	judged, err := f.judgeBranch(ctx, change, withSharedPolicies)
	_ = change.Trouble.Note(err)
	if cause := errors.Join(change.Trouble.Err(), context.Cause(ctx)); cause != nil {
		return report.Report{}, &surveyError{cause}
	}
	result := judged.Report
	if err != nil {
		result = report.Unevaluated("repository", finding.StageLayout, err)
		// It cannot be read whatever the policies are.
		result.Environments[0].Findings[0].Status = finding.Existing
	}
	return result, nil
}

func (f Fleet) judgeBranch(ctx context.Context, change *runner.Change, judge judge) (predict.Result, error) {
	session, err := f.GitHub.Open(ctx, change.Repo, github.Permissions{"contents": github.Read})
	if err != nil {
		return predict.Result{}, err
	}
	defer session.Close(ctx)
	change.Session = session.Noting(change.Trouble)
	if change.Commit, err = session.Tip(ctx, cmp.Or(change.Branch, "HEAD")); github.IsNotFound(err) {
		// Nothing has been pushed to it yet.
		return predict.Result{}, nil
	} else if err != nil {
		return predict.Result{}, err
	}
	if change.Head, err = change.Session.Tree(ctx, change.Commit); err != nil {
		return predict.Result{}, err
	}
	return f.judgeHead(ctx, change, judge), nil
}

// judgeHead lends judge the request for a change.
func (f Fleet) judgeHead(ctx context.Context, change *runner.Change, judge judge) predict.Result {
	request, done := f.Request(ctx, change)
	defer done()
	return judge(ctx, change.Repo, request)
}

// surveyError keeps a repository's name and paths out of a report that others read.
type surveyError struct{ cause error }

func (e *surveyError) Error() string {
	return "GitHub failed while the installation's repositories were being read; try again"
}

func (e *surveyError) Unwrap() error { return e.cause }
