package github

import (
	"context"
	_ "embed"
	"fmt"
)

//go:embed changes.graphql
var openChangesQuery string

const (
	// changesPerPage keeps a query well inside the ten seconds that GitHub gives it.
	changesPerPage = 50
	maxOpenChanges = 5000
)

// OpenChanges is a branch with its rules and the open pull requests into it.
type OpenChanges struct {
	Head  string
	Rules BranchRules
	// Changes are in order of number, drafts and forks included.
	Changes []OpenChange
}

// OpenChange is an open pull request with all that decides whether it may merge.
type OpenChange struct {
	Number              int
	Title, Author, Head string
	// Branch is the one that Head is on.
	Branch      string
	Draft, Fork bool
	Labels      []string
	// Mergeable and Conflicting are both false while GitHub works it out.
	Mergeable, Conflicting bool
	Approvals              []Approval
	// ReviewRequired is GitHub's own verdict, which covers classic protection.
	ReviewRequired, ChangesRequested bool
	// Checks are not read for a draft or a fork.
	Checks []CheckResult
}

// Approval is the latest word of a reviewer who may write.
type Approval struct {
	// Commit is the head that they approved.
	Reviewer, Commit string
}

type changesPage struct {
	MergeQueue   *struct{}
	Ref          struct{ RefUpdateRule classicRules }
	PullRequests *connection[*pullNode]
}

type pullNode struct {
	Number                         int
	Title, HeadRefName, HeadRefOid string
	Mergeable, ReviewDecision      string
	IsDraft, IsCrossRepository     bool
	Author                         struct{ Login string }
	Labels                         connection[struct{ Name string }]
	LatestOpinionatedReviews       connection[struct {
		State  string
		Author struct{ Login string }
		Commit struct{ Oid string }
	}]
	Commits connection[struct {
		Commit struct {
			Oid               string
			StatusCheckRollup struct{ Contexts connection[contextNode] }
		}
	}]
}

// contextNode is a check run, or with a Context a commit status.
type contextNode struct {
	DatabaseID               int64
	Name, Status, Conclusion string
	CheckSuite               struct {
		DatabaseID int64
		App        struct{ DatabaseID int64 }
	}
	Context, State string
	Creator        struct {
		Login  string
		Type   string `json:"__typename"`
		Avatar string `json:"avatarUrl"`
	}
}

// OpenChanges reads a branch and every open pull request into it, in two requests and one more
// for each 50. The session needs to read contents, pull_requests, checks and statuses.
func (s *Session) OpenChanges(ctx context.Context, branch string) (OpenChanges, error) {
	open, err := s.protectedBranch(ctx, branch)
	if err == nil {
		err = s.addRulesets(ctx, branch, &open.Rules)
	}
	if err == nil {
		err = s.addChanges(ctx, branch, &open)
	}
	if err != nil {
		return OpenChanges{}, fmt.Errorf("read branch %s of %s and its pull requests: %w", branch, s.repo, err)
	}
	return open, nil
}

func (s *Session) addChanges(ctx context.Context, branch string, open *OpenChanges) error {
	variables := map[string]any{
		"owner": s.repo.Owner, "name": s.repo.Name, "branch": branch, "ref": "refs/heads/" + branch, "size": changesPerPage,
	}
	for page := range maxOpenChanges / changesPerPage {
		var reply struct{ Repository changesPage }
		if err := s.graphQL(ctx, openChangesQuery, variables, &reply); err != nil {
			return err
		}
		pulls := reply.Repository.PullRequests
		if pulls == nil {
			return incomplete("pull requests")
		}
		if page == 0 {
			open.Rules.MergeQueue = open.Rules.MergeQueue || reply.Repository.MergeQueue != nil
			open.Rules.Others = append(open.Rules.Others, reply.Repository.Ref.RefUpdateRule.asRules()...)
		}
		for _, node := range pulls.Nodes {
			change, err := s.changeOf(ctx, node)
			if err != nil {
				return err
			}
			open.Changes = append(open.Changes, change)
		}
		if variables["after"] = pulls.PageInfo.EndCursor; !pulls.PageInfo.HasNextPage {
			return nil
		}
	}
	return fmt.Errorf("the list is %w: over %d are open", ErrTooLarge, maxOpenChanges)
}

func (s *Session) changeOf(ctx context.Context, node *pullNode) (change OpenChange, err error) {
	if node == nil || node.HeadRefOid == "" {
		return change, incomplete("head of a pull request")
	}
	change = OpenChange{
		Number: node.Number, Title: node.Title, Author: node.Author.Login, Head: node.HeadRefOid,
		Branch: node.HeadRefName, Draft: node.IsDraft,
		Fork:      node.IsCrossRepository,
		Mergeable: node.Mergeable == "MERGEABLE", Conflicting: node.Mergeable == "CONFLICTING",
		ReviewRequired:   node.ReviewDecision == "REVIEW_REQUIRED",
		ChangesRequested: node.ReviewDecision == "CHANGES_REQUESTED",
	}
	for _, label := range node.Labels.Nodes {
		change.Labels = append(change.Labels, label.Name)
	}
	for _, review := range node.LatestOpinionatedReviews.Nodes {
		if review.State == "APPROVED" {
			change.Approvals = append(change.Approvals, Approval{Reviewer: review.Author.Login, Commit: review.Commit.Oid})
		}
		change.ChangesRequested = change.ChangesRequested || review.State == "CHANGES_REQUESTED"
	}
	if change.Draft || change.Fork {
		return change, nil
	}
	change.Checks, err = s.checksOf(ctx, node)
	return change, err
}

// checksOf asks again, by REST, past 100 checks, when the last commit listed is not the head, as just
// after a push, and when GraphQL does not tell who reported a check.
func (s *Session) checksOf(ctx context.Context, pull *pullNode) (results []CheckResult, err error) {
	commits := pull.Commits.Nodes
	if len(commits) == 0 || commits[0].Commit.Oid != pull.HeadRefOid {
		return s.CheckResults(ctx, pull.HeadRefOid)
	}
	contexts := commits[0].Commit.StatusCheckRollup.Contexts
	if contexts.PageInfo.HasNextPage {
		return s.CheckResults(ctx, pull.HeadRefOid)
	}
	for _, node := range contexts.Nodes {
		result, known, err := s.resultOf(ctx, node)
		if err != nil {
			return nil, err
		}
		if !known {
			return s.CheckResults(ctx, pull.HeadRefOid)
		}
		results = append(results, result)
	}
	return s.withoutEarlierTries(ctx, pull.HeadRefOid, results)
}

func (s *Session) resultOf(ctx context.Context, node contextNode) (result CheckResult, reporterKnown bool, err error) {
	if node.Context != "" {
		result = CheckResult{Name: node.Context, State: stateOfStatus(node.State)}
		result.App, err = s.appOf(ctx, creator(node.Creator))
		return result, node.Creator.Login != "", err
	}
	suite := node.CheckSuite
	result = CheckResult{
		Name: node.Name, State: stateOfRun(node.Status, node.Conclusion), App: suite.App.DatabaseID,
		ID: node.DatabaseID, Suite: suite.DatabaseID,
	}
	if result.App == 0 && result.Suite != 0 {
		result.App, _ = cached[int64](s, appOfSuite, fmt.Sprint(result.Suite))
	}
	return result, result.App != 0, nil
}
