package github

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
)

// Commit is what branch rules ask about a commit.
type Commit struct {
	SHA, Tree, Message          string
	AuthorEmail, CommitterEmail string
	Parents                     []string
	// Verified says that GitHub has verified its signature.
	Verified bool
}

type commitReply struct {
	SHA     string
	Parents []struct{ SHA string }
	Commit  struct {
		Message           string
		Author, Committer struct{ Email string }
		Tree              struct{ SHA string }
		Verification      struct{ Verified bool }
	}
}

func (r commitReply) plain() Commit {
	commit := Commit{
		SHA: r.SHA, Tree: r.Commit.Tree.SHA, Message: r.Commit.Message, Verified: r.Commit.Verification.Verified,
		AuthorEmail: r.Commit.Author.Email, CommitterEmail: r.Commit.Committer.Email,
	}
	for _, parent := range r.Parents {
		commit.Parents = append(commit.Parents, parent.SHA)
	}
	return commit
}

func (s *Session) commit(ctx context.Context, id string) (Commit, error) {
	var reply commitReply
	err := s.get(ctx, s.path("commits/%s?per_page=1", escapePath(id)), &reply)
	if err == nil && reply.Commit.Tree.SHA == "" {
		err = incomplete("tree")
	}
	if err != nil {
		return Commit{}, fmt.Errorf("read %s@%.12s: %w", s.repo, id, err)
	}
	return reply.plain(), nil
}

// CommitsBetween lists the commits that head has and base lacks.
func (s *Session) CommitsBetween(ctx context.Context, base, head string) ([]Commit, error) {
	path := s.path("compare/%s...%s", escapePath(base), escapePath(head))
	return memo(s, path, func() ([]Commit, error) {
		type page struct{ Commits []commitReply }
		commits, err := listIn(ctx, s.client, path, func(p page) (commits []Commit) {
			for _, reply := range p.Commits {
				commits = append(commits, reply.plain())
			}
			return commits
		})
		if err != nil {
			return nil, fmt.Errorf("list the commits of %.12s in %s: %w", head, s.repo, err)
		}
		return commits, nil
	})
}

// ChangedFile is a file that a change adds, edits or removes. A rename is two of them.
type ChangedFile struct {
	Path    string
	Size    int64
	Removed bool
}

// ChangedFiles lists what the commit head has changed since it left the commit base. It compares
// the trees, since GitHub's own lists are cut short.
func (s *Session) ChangedFiles(ctx context.Context, base, head string) ([]ChangedFile, error) {
	if known, ok := cached[[]ChangedFile](s, "changed", base+head); ok {
		return known, nil
	}
	compared, err := s.Compare(ctx, base, head)
	if err != nil {
		return nil, err
	}
	before, beforeErr := (&treeWalk{session: s}).files(ctx, compared.MergeBase)
	after, afterErr := (&treeWalk{session: s}).files(ctx, head)
	if err := cmp.Or(beforeErr, afterErr); err != nil {
		return nil, fmt.Errorf("list the files of %s@%.12s: %w", s.repo, head, err)
	}
	left := map[string]treeEntry{}
	for _, entry := range before {
		left[entry.Path] = entry
	}
	var changed []ChangedFile
	for _, entry := range after {
		if left[entry.Path] != entry {
			changed = append(changed, ChangedFile{Path: entry.Path, Size: entry.Size})
		}
		delete(left, entry.Path)
	}
	for name := range left {
		changed = append(changed, ChangedFile{Path: name, Removed: true})
	}
	slices.SortFunc(changed, func(a, b ChangedFile) int { return strings.Compare(a.Path, b.Path) })
	s.remember("changed", base+head, changed, len(changed)*entryBytes)
	return changed, nil
}
