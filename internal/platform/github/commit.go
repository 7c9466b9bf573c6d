package github

import (
	"context"
	"fmt"
	"net/http"
	"strings"
)

// Resolve gives the commit that a branch, a tag, "HEAD" or a commit's id names now.
// A revision that does not exist is a 404.
func (s *Session) Resolve(ctx context.Context, revision string) (string, error) {
	if IsCommitID(revision) {
		return revision, nil
	}
	if revision == "HEAD" {
		// GitHub takes HEAD too, but does not say so.
		branch, err := s.DefaultBranch(ctx)
		if err != nil {
			return "", err
		}
		if branch != "" {
			return s.Tip(ctx, branch)
		}
	}
	return s.resolve(ctx, revision)
}

// Tip gives the commit of a branch, even where a tag has its name. No such branch is a 404.
func (s *Session) Tip(ctx context.Context, branch string) (string, error) {
	commit, err := s.resolve(ctx, "heads/"+branch)
	if IsNotFound(err) {
		// Callers take a 404 for a repository with nothing in it, so it must not rest on one spelling.
		return s.resolve(ctx, branch)
	}
	return commit, err
}

// DefaultBranch is empty if GitHub does not tell.
func (s *Session) DefaultBranch(ctx context.Context) (string, error) {
	if s.grantedBranch != "" {
		return s.grantedBranch, nil
	}
	repository, err := s.Repository(ctx)
	if IsNotFound(err) {
		return "", nil
	}
	return repository.DefaultBranch, err
}

func (s *Session) resolve(ctx context.Context, revision string) (string, error) {
	if strings.HasPrefix(revision, "refs/heads/") || strings.HasPrefix(revision, "refs/tags/") {
		// This is the form that GitHub documents.
		revision = strings.TrimPrefix(revision, "refs/")
	}
	commit, err := s.commitOf(ctx, revision)
	if Status(err) == http.StatusUnprocessableEntity || Status(err) == http.StatusConflict {
		err = &Error{Status: http.StatusNotFound, Message: "no such branch, tag or commit"}
	}
	if err != nil {
		return "", fmt.Errorf("resolve %q in %s: %w", revision, s.repo, err)
	}
	return commit, nil
}

// Comparison relates a head commit to a base.
type Comparison struct {
	// Base is the commit that the base names now.
	Base string
	// MergeBase is where the head left it.
	MergeBase string
}

// Compare finds where head left base, which may be a branch. Unrelated histories are a 404.
func (s *Session) Compare(ctx context.Context, base, head string) (Comparison, error) {
	var reply struct {
		Base      struct{ SHA string } `json:"base_commit"`
		MergeBase struct{ SHA string } `json:"merge_base_commit"`
		Files     []changedFile
	}
	path := s.path("compare/%s...%s?per_page=1", escapePath(base), escapePath(head))
	err := s.get(ctx, path, &reply)
	if Status(err) == http.StatusUnprocessableEntity {
		// GitHub gave up on the diff, which only the first page has.
		err = s.get(ctx, path+"&page=2", &reply)
	}
	if Status(err) == http.StatusUnprocessableEntity {
		// It carries no status, so that no caller takes it for a missing branch and makes do with another base.
		err = fmt.Errorf("the comparison is %w for GitHub; split the change, or bring it up to date", ErrTooLarge)
	}
	if err == nil && reply.MergeBase.SHA == "" {
		err = incomplete("merge base")
	}
	if err == nil && reply.Base.SHA == "" {
		reply.Base.SHA, err = s.Resolve(ctx, base)
	}
	if err != nil {
		return Comparison{}, fmt.Errorf("compare %s with %s in %s: %w", head, base, s.repo, err)
	}
	s.rememberDifference(head, difference{from: reply.MergeBase.SHA, files: reply.Files})
	return Comparison{Base: reply.Base.SHA, MergeBase: reply.MergeBase.SHA}, nil
}
