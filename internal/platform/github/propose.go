package github

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
)

// CommitFiles makes a commit, on no branch, that gives some text files a new content. A nil content removes a file.
func (s *Session) CommitFiles(ctx context.Context, parent, message string, files map[string][]byte) (string, error) {
	var entries []map[string]any
	for _, name := range slices.Sorted(maps.Keys(files)) {
		entry := map[string]any{"path": name, "mode": "100644", "type": "blob"}
		if files[name] == nil {
			entry["sha"] = nil
		} else {
			entry["content"] = string(files[name])
		}
		entries = append(entries, entry)
	}
	var tree struct{ SHA string }
	var commit string
	base, err := s.commit(ctx, parent)
	if err == nil {
		wanted := map[string]any{"base_tree": base.Tree, "tree": entries}
		_, err = s.call(repeatable(ctx), http.MethodPost, s.path("git/trees"), wanted, &tree)
	}
	if err == nil {
		commit, err = s.createCommit(ctx, parent, tree.SHA, message)
	}
	if err != nil {
		return "", fmt.Errorf("commit to %s: %w", s.repo, err)
	}
	return commit, nil
}

func (s *Session) createCommit(ctx context.Context, parent, tree, message string) (string, error) {
	var commit struct{ SHA string }
	request := map[string]any{"message": message, "tree": tree, "parents": []string{parent}}
	_, err := s.call(repeatable(ctx), http.MethodPost, s.path("git/commits"), request, &commit)
	return commit.SHA, err
}

// NewPullRequest proposes a branch of the repository itself.
type NewPullRequest struct {
	Head  string `json:"head"`
	Base  string `json:"base"`
	Title string `json:"title"`
	Body  string `json:"body"`
}

// OpenPullRequest opens a pull request. After an error it may exist.
func (s *Session) OpenPullRequest(ctx context.Context, wanted NewPullRequest) (PullRequest, error) {
	var pull PullRequest
	_, err := s.call(ctx, http.MethodPost, s.path("pulls"), wanted, &pull)
	if err == nil && pull.Number == 0 {
		err = incomplete("number")
	}
	if err != nil {
		return PullRequest{}, fmt.Errorf("open a pull request from %s in %s: %w", wanted.Head, s.repo, err)
	}
	return pull, nil
}

// PullRequestsFrom lists the pull requests, open or not, from a branch of the repository itself.
func (s *Session) PullRequestsFrom(ctx context.Context, branch string) ([]PullRequest, error) {
	query := url.Values{"state": {"all"}, "head": {s.repo.Owner + ":" + branch}}
	pulls, err := list[PullRequest](ctx, s.client, s.path("pulls?%s", query.Encode()))
	if err != nil {
		return nil, fmt.Errorf("list the pull requests from %s in %s: %w", branch, s.repo, err)
	}
	return pulls, nil
}
