package sources

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/signalbox-dev/signalbox/internal/files/tree"
	"github.com/signalbox-dev/signalbox/internal/predict/render"
)

// Git reads git repositories.
type Git interface {
	// Refs returns the commit of HEAD and of each branch and tag, by full name.
	Refs(ctx context.Context, url string) (map[string]string, error)
	// Tree returns a commit's files and about how much memory they hold. Offline, it makes no request.
	Tree(ctx context.Context, url, commit string, offline bool) (*tree.Tree, int, error)
}

// peeled ends the name under which git lists the commit of an annotated tag.
const peeled = "^{}"

func (s *session) commit(ctx context.Context, source render.Source) (render.Fetched, error) {
	url := source.RepoURL
	pinned, err := s.pin(source, func() (pin, error) {
		if isCommit(source.TargetRevision) {
			return pin{Version: source.TargetRevision, Digest: strings.ToLower(source.TargetRevision)}, nil
		}
		refs, err := s.refs.do(ctx, url, func() (map[string]string, error) { return s.options.Git.Refs(ctx, url) })
		if err != nil {
			return pin{}, err
		}
		return resolveRef(refs, source.TargetRevision)
	})
	if err != nil {
		return render.Fetched{}, err
	}
	// The URL is part of the key: knowing a commit's id must not be enough to read it.
	files, err := s.trees.get(ctx, url+"@"+pinned.Digest, func() (*tree.Tree, int, error) {
		return s.options.Git.Tree(ctx, url, pinned.Digest, s.options.Offline)
	})
	return render.Fetched{Files: files, Version: pinned.Version, Digest: pinned.Digest}, err
}

func isHex(text string) bool { return strings.Trim(strings.ToLower(text), "0123456789abcdef") == "" }

func isCommit(revision string) bool {
	return (len(revision) == 40 || len(revision) == 64) && isHex(revision)
}

// resolveRef takes a revision for a ref, a branch, a tag, and then for a range of tags.
func resolveRef(refs map[string]string, revision string) (pin, error) {
	if revision == "" {
		revision = "HEAD"
	}
	for _, name := range []string{revision, "refs/heads/" + revision, "refs/tags/" + revision} {
		for _, name := range []string{name + peeled, name} {
			if commit := refs[name]; isCommit(commit) {
				return pin{Version: revision, Digest: commit}, nil
			}
		}
	}
	if len(revision) >= 7 && isHex(revision) {
		return pin{}, errors.New("a short commit id cannot be fetched; write all of it")
	}
	var tags []string
	for name, commit := range refs {
		if tag, isTag := strings.CutPrefix(name, "refs/tags/"); isTag && isCommit(commit) && !strings.HasSuffix(tag, peeled) {
			tags = append(tags, tag)
		}
	}
	slices.Sort(tags)
	tag, err := Pick(tags, revision)
	if err != nil {
		return pin{}, err
	}
	return resolveRef(refs, tag)
}
