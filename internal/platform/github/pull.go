package github

import (
	"context"
	"fmt"
)

// PullRequest is the part of a pull request that every feature needs.
type PullRequest struct {
	Number int    `json:"number"`
	Title  string `json:"title"`
	// State is "open" or "closed".
	State  string `json:"state"`
	Draft  bool   `json:"draft"`
	Merged bool   `json:"merged"`
	Author User   `json:"user"`
	Head   Branch `json:"head"`
	// Base.SHA is where the base branch was at the last push to the pull request, not where it is.
	Base Branch `json:"base"`
	URL  string `json:"html_url"`
}

// Branch is one end of a pull request.
type Branch struct {
	Ref string `json:"ref"`
	SHA string `json:"sha"`
}

// Open reports whether the pull request is neither merged nor closed.
func (p PullRequest) Open() bool { return p.State != "closed" }

// PullRequest reads a pull request as it is now.
func (s *Session) PullRequest(ctx context.Context, number int) (PullRequest, error) {
	var pull PullRequest
	err := s.get(ctx, s.path("pulls/%d", number), &pull)
	if err == nil && (pull.Head.SHA == "" || pull.Base.Ref == "") {
		err = incomplete("head or base")
	}
	if err != nil {
		return PullRequest{}, fmt.Errorf("read %s#%d: %w", s.repo, number, err)
	}
	return pull, nil
}

// OpenPullRequests lists them all, oldest first, so that one opened meanwhile shifts no page.
func (s *Session) OpenPullRequests(ctx context.Context) ([]PullRequest, error) {
	pulls, err := list[PullRequest](ctx, s.client, s.path("pulls?state=open&sort=created&direction=asc"))
	if err != nil {
		return nil, fmt.Errorf("list the pull requests of %s: %w", s.repo, err)
	}
	return pulls, nil
}
