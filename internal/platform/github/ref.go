package github

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
)

// ErrConflict means that a merge has conflicts.
var ErrConflict = errors.New("merge conflict")

type refReply struct {
	Ref    string
	Object struct{ SHA string }
}

// Ref gives the object that a ref, such as "heads/main", points at, or "" if there is no such ref.
func (s *Session) Ref(ctx context.Context, ref string) (string, error) {
	var reply refReply
	err := s.get(ctx, s.path("git/ref/%s", escapePath(ref)), &reply)
	switch {
	case IsNotFound(err):
		return "", nil
	case err == nil && reply.Object.SHA == "":
		err = incomplete("object")
	}
	if err != nil {
		return "", fmt.Errorf("read refs/%s of %s: %w", ref, s.repo, err)
	}
	return reply.Object.SHA, nil
}

// Refs maps the rest of the name of each ref that starts with a prefix, such as "tags/v", to its object.
func (s *Session) Refs(ctx context.Context, prefix string) (map[string]string, error) {
	// This list has no pages.
	var listed []refReply
	if err := s.get(ctx, s.path("git/matching-refs/%s", escapePath(prefix)), &listed); err != nil {
		return nil, fmt.Errorf("list refs/%s* of %s: %w", prefix, s.repo, err)
	}
	refs := map[string]string{}
	for _, one := range listed {
		if rest, ok := strings.CutPrefix(one.Ref, "refs/"+prefix); ok {
			refs[rest] = one.Object.SHA
		}
	}
	return refs, nil
}

// CreateRef makes a ref unless it exists, and returns what it then points at. Getting the same
// commit back means that the ref is this call's, or an earlier try's.
func (s *Session) CreateRef(ctx context.Context, ref, commit string) (string, error) {
	request := map[string]string{"ref": "refs/" + ref, "sha": commit}
	_, err := s.call(repeatable(ctx), http.MethodPost, s.path("git/refs"), request, nil)
	if err == nil {
		return commit, nil
	}
	if Status(err) == http.StatusUnprocessableEntity {
		if held, err := s.Ref(ctx, ref); held != "" || err != nil {
			return held, err
		}
	}
	return "", fmt.Errorf("create refs/%s in %s: %w", ref, s.repo, err)
}

// ResetBranch points a branch of our own at a commit, whatever it held.
func (s *Session) ResetBranch(ctx context.Context, branch, commit string) error {
	if held, err := s.CreateRef(ctx, "heads/"+branch, commit); err != nil || held == commit {
		return err
	}
	return s.moveBranch(repeatable(ctx), branch, commit, true)
}

// PushForCI points a branch of our own at a commit, so that CI sees one push of all that differs from base.
//
// Path filters compare a push with what the branch held before. A new branch held nothing, and its
// commits are not new either, so it first gets base's files, in a commit that starts no CI.
func (s *Session) PushForCI(ctx context.Context, branch, base, commit string) error {
	if held, err := s.Ref(ctx, "heads/"+branch); err != nil || held == commit {
		return err
	}
	from, err := s.commit(ctx, base)
	if err != nil {
		return err
	}
	start, err := s.createCommit(ctx, base, from.Tree, "Start "+branch+" [skip ci]")
	if err != nil {
		return fmt.Errorf("start %s in %s: %w", branch, s.repo, err)
	}
	if err := s.ResetBranch(ctx, branch, start); err != nil {
		return err
	}
	if err := s.moveBranch(repeatable(ctx), branch, commit, true); !Refused(err) {
		return err
	}
	// A rule forbids force pushes here. CI that has no path filters still starts.
	if err := s.DeleteBranch(ctx, branch); err != nil {
		return err
	}
	return s.ResetBranch(ctx, branch, commit)
}

// FastForward moves a branch to a descendant. GitHub refuses anything else, and what the branch's
// rules forbid, with 409 or 422. After any other error the branch may have moved.
func (s *Session) FastForward(ctx context.Context, branch, commit string) error {
	return s.moveBranch(ctx, branch, commit, false)
}

func (s *Session) moveBranch(ctx context.Context, branch, commit string, force bool) error {
	request := map[string]any{"sha": commit, "force": force}
	if _, err := s.call(ctx, http.MethodPatch, s.path("git/refs/heads/%s", escapePath(branch)), request, nil); err != nil {
		return fmt.Errorf("move %s of %s: %w", branch, s.repo, err)
	}
	return nil
}

// DeleteBranch removes a branch if it is there.
func (s *Session) DeleteBranch(ctx context.Context, branch string) error {
	_, err := s.call(repeatable(ctx), http.MethodDelete, s.path("git/refs/heads/%s", escapePath(branch)), nil, nil)
	if err != nil && !IsNotFound(err) && Status(err) != http.StatusUnprocessableEntity {
		return fmt.Errorf("delete %s of %s: %w", branch, s.repo, err)
	}
	return nil
}

// Merge merges a commit into a branch, wherever that branch is. After an error other than
// ErrConflict the merge may have been made.
// The commit is zero if the branch already held the head.
func (s *Session) Merge(ctx context.Context, branch, head, message string) (Commit, error) {
	var reply commitReply
	request := map[string]string{"base": branch, "head": head, "commit_message": message}
	_, err := s.call(ctx, http.MethodPost, s.path("merges"), request, &reply)
	if Status(err) == http.StatusConflict && mentions(err.Error(), "conflict") {
		err = ErrConflict
	}
	if err != nil {
		return Commit{}, fmt.Errorf("merge %s into %s of %s: %w", head, branch, s.repo, err)
	}
	return reply.plain(), nil
}

// Contains reports whether a commit is the tip or among its ancestors.
func (s *Session) Contains(ctx context.Context, tip, commit string) (bool, error) {
	if tip == commit {
		return true, nil
	}
	comparison, err := s.Compare(ctx, commit, tip)
	if IsNotFound(err) {
		return false, nil
	}
	return comparison.MergeBase == commit, err
}
