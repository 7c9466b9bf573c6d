package github

import (
	"context"
	_ "embed"
	"fmt"
	"net/http"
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

// BranchRules is what rulesets and classic protection ask of a branch.
type BranchRules struct {
	// Checks maps each required check to the App that must report it, or to zero.
	Checks map[string]int64
	// Approvals is what rulesets ask. Classic protection shows in OpenChange.ReviewRequired.
	Approvals  int
	MergeQueue bool
}

// OpenChange is an open pull request with all that decides whether it may merge.
type OpenChange struct {
	Number              int
	Title, Author, Head string
	Draft, Fork         bool
	Labels              []string
	// Mergeable and Conflicting are both false while GitHub works it out.
	Mergeable, Conflicting bool
	// Approvals counts reviewers who may write.
	Approvals                        int
	ReviewRequired, ChangesRequested bool
	Checks                           []CheckResult
}

type connection[Node any] struct {
	Nodes    []Node
	PageInfo struct {
		HasNextPage bool
		EndCursor   string
	}
}

type changesPage struct {
	MergeQueue *struct{}
	Ref        struct {
		Rules connection[struct {
			Parameters struct {
				RequiredApprovingReviewCount int
				RequiredStatusChecks         []struct {
					Context       string
					IntegrationID int64
				}
			}
		}]
	}
	PullRequests *connection[*pullNode]
}

type pullNode struct {
	Number                                       int
	Title, HeadRefOid, Mergeable, ReviewDecision string
	IsDraft, IsCrossRepository                   bool
	Author                                       struct{ Login string }
	Labels                                       connection[struct{ Name string }]
	LatestOpinionatedReviews                     connection[struct{ State string }]
	Commits                                      connection[struct {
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
	CheckSuite               struct{ App struct{ DatabaseID int64 } }
	Context, State           string
}

// OpenChanges reads a branch and every open pull request into it, in one request and one more
// for each 50. The session needs to read contents, pull_requests, checks and statuses.
func (s *Session) OpenChanges(ctx context.Context, branch string) (OpenChanges, error) {
	open, err := s.protectedBranch(ctx, branch)
	if err == nil {
		err = s.addChanges(ctx, branch, &open)
	}
	if err != nil {
		return OpenChanges{}, fmt.Errorf("read branch %s of %s and its pull requests: %w", branch, s.repo, err)
	}
	return open, nil
}

// protectedBranch reads classic protection, which GraphQL shows in full only to administrators.
func (s *Session) protectedBranch(ctx context.Context, branch string) (OpenChanges, error) {
	var reply struct {
		Name       string
		Commit     struct{ SHA string }
		Protection struct {
			Required struct {
				Enforcement string `json:"enforcement_level"`
				Checks      []struct {
					Context string
					App     int64 `json:"app_id"`
				}
			} `json:"required_status_checks"`
		}
	}
	switch err := s.get(ctx, s.path("branches/%s", escapePath(branch)), &reply); {
	case err != nil:
		return OpenChanges{}, err
	case reply.Commit.SHA == "":
		return OpenChanges{}, incomplete("head commit")
	case reply.Name != branch:
		return OpenChanges{}, &Error{Status: http.StatusNotFound, Message: "the branch was renamed to " + reply.Name}
	}
	open := OpenChanges{Head: reply.Commit.SHA, Rules: BranchRules{Checks: map[string]int64{}}}
	if required := reply.Protection.Required; required.Enforcement != "off" {
		for _, check := range required.Checks {
			open.Rules.Checks[check.Context] = max(check.App, 0)
		}
	}
	return open, nil
}

func (s *Session) addChanges(ctx context.Context, branch string, open *OpenChanges) error {
	variables := map[string]any{
		"owner": s.repo.Owner, "name": s.repo.Name, "branch": branch, "ref": "refs/heads/" + branch, "size": changesPerPage,
	}
	for range maxOpenChanges / changesPerPage {
		var reply struct{ Repository changesPage }
		if err := s.graphQL(ctx, openChangesQuery, variables, &reply); err != nil {
			return err
		}
		pulls := reply.Repository.PullRequests
		if pulls == nil {
			return incomplete("pull requests")
		}
		open.Rules.add(reply.Repository)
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

func (r *BranchRules) add(page changesPage) {
	r.MergeQueue = page.MergeQueue != nil
	for _, rule := range page.Ref.Rules.Nodes {
		r.Approvals = max(r.Approvals, rule.Parameters.RequiredApprovingReviewCount)
		for _, check := range rule.Parameters.RequiredStatusChecks {
			r.Checks[check.Context] = max(r.Checks[check.Context], check.IntegrationID)
		}
	}
}

func (s *Session) changeOf(ctx context.Context, node *pullNode) (change OpenChange, err error) {
	if node == nil || node.HeadRefOid == "" {
		return change, incomplete("head of a pull request")
	}
	change = OpenChange{
		Number: node.Number, Title: node.Title, Author: node.Author.Login, Head: node.HeadRefOid, Draft: node.IsDraft,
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
			change.Approvals++
		}
		change.ChangesRequested = change.ChangesRequested || review.State == "CHANGES_REQUESTED"
	}
	results, whole := node.results()
	if change.Checks = results; !whole && !change.Draft && !change.Fork {
		change.Checks, err = s.CheckResults(ctx, change.Head)
	}
	return change, err
}

// results are not whole past 100 checks, or when the last commit listed is not the head, as just after a push.
func (n *pullNode) results() (results []CheckResult, whole bool) {
	if len(n.Commits.Nodes) == 0 || n.Commits.Nodes[0].Commit.Oid != n.HeadRefOid {
		return nil, false
	}
	contexts := n.Commits.Nodes[0].Commit.StatusCheckRollup.Contexts
	for _, node := range contexts.Nodes {
		if node.Context != "" {
			results = append(results, resultOfStatus(node.Context, node.State))
		} else {
			app := node.CheckSuite.App.DatabaseID
			results = append(results, resultOfRun(node.DatabaseID, app, node.Name, node.Status, node.Conclusion))
		}
	}
	return newestResults(results), !contexts.PageInfo.HasNextPage
}
