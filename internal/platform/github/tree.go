package github

import (
	"context"
	"fmt"
	"net/http"
	"path"
	"slices"

	"github.com/signalbox-dev/signalbox/internal/files/tree"
)

const (
	// maxSubtrees bounds the requests for a tree that is too large for one reply.
	maxSubtrees = 1000
	// entryBytes is about what an entry takes besides its path.
	entryBytes = 160
	// maxLinkBytes is the longest target that Linux can check out.
	maxLinkBytes = 4096
)

// treeEntry is a file, a directory, a symlink or a submodule.
type treeEntry struct {
	Path, Mode, SHA string
	Size            int64
}

func (e treeEntry) kind() tree.Kind { return tree.KindOfMode(e.Mode) }

// Tree returns every file of a commit. Contents are fetched under ctx when they are first read, and
// verified against their blob ids, so the session must stay open meanwhile. It needs contents: read.
func (s *Session) Tree(ctx context.Context, commit string) (*tree.Tree, error) {
	if !IsCommitID(commit) {
		return nil, fmt.Errorf("read the files of %s: %q is no commit id", s.repo, commit)
	}
	entries, err := (&treeWalk{session: s}).files(ctx, commit)
	if err != nil {
		return nil, fmt.Errorf("list the files of %s@%.12s: %w", s.repo, commit, err)
	}
	blobs := &blobSource{session: s, commit: commit, entries: entries}
	files := make(map[string]tree.File, len(entries))
	for _, entry := range entries {
		if entry.kind() == tree.Symlink && entry.Size > maxLinkBytes {
			// A listing holds the target of each of its links.
			return nil, fmt.Errorf("the target of symlink %s is %w: over %d bytes", entry.Path, ErrTooLarge, maxLinkBytes)
		}
		blobs.bytes += entry.Size
		files[entry.Path] = tree.File{Kind: entry.kind(), Size: entry.Size, Blob: entry.SHA, Load: func() ([]byte, error) {
			return blobs.read(ctx, entry)
		}}
	}
	return tree.Snapshot(files)
}

// treeWalk lists one commit, in as few requests as GitHub's limit on a reply allows.
type treeWalk struct {
	session  *Session
	subtrees int
}

// files lists all but the directories below a commit or a tree.
func (w *treeWalk) files(ctx context.Context, id string) ([]treeEntry, error) {
	if known, ok := cached[[]treeEntry](w.session, "tree", id); ok {
		return known, nil
	}
	entries, err := w.fetch(ctx, id)
	if err != nil {
		return nil, err
	}
	var files []treeEntry
	bytes := 0
	for _, entry := range entries {
		if entry.kind() != tree.Directory {
			files, bytes = append(files, entry), bytes+entryBytes+len(entry.Path)
		}
	}
	w.session.remember("tree", id, files, bytes)
	return files, nil
}

func (w *treeWalk) fetch(ctx context.Context, id string) ([]treeEntry, error) {
	if entries, ok := w.session.derive(ctx, id); ok {
		return entries, nil
	}
	entries, truncated, err := w.list(ctx, id, "?recursive=1")
	if truncated {
		return w.filesByDirectory(ctx, id)
	}
	return entries, err
}

func (w *treeWalk) filesByDirectory(ctx context.Context, id string) ([]treeEntry, error) {
	top, truncated, err := w.list(ctx, id, "")
	if truncated {
		return nil, fmt.Errorf("a directory is %w for GitHub to list; split it", ErrTooLarge)
	}
	all := top
	for _, directory := range top {
		if directory.kind() != tree.Directory {
			continue
		}
		inside, err := w.files(ctx, directory.SHA)
		if err != nil {
			return nil, err
		}
		if w.subtrees++; w.subtrees > maxSubtrees || len(all)+len(inside) > tree.MaxWalkEntries {
			const tooLarge = "the repository is %w: over %d files, or %d requests to list them"
			return nil, fmt.Errorf(tooLarge, ErrTooLarge, tree.MaxWalkEntries, maxSubtrees)
		}
		for _, entry := range inside {
			entry.Path = path.Join(directory.Path, entry.Path)
			all = append(all, entry)
		}
	}
	return all, err
}

func (w *treeWalk) list(ctx context.Context, id, query string) (entries []treeEntry, truncated bool, err error) {
	var reply struct {
		Tree      []treeEntry
		Truncated bool
	}
	if err := w.session.get(ctx, w.session.path("git/trees/%s%s", escapePath(id), query), &reply); err != nil {
		return nil, false, err
	}
	if reply.Tree == nil && !reply.Truncated {
		return nil, false, w.session.trouble.Note(incomplete("tree"))
	}
	return reply.Tree, reply.Truncated, nil
}

// TopFile reads the first of these files that is at the top of the default branch, without listing
// the rest of the repository. If none is there, that is a 404.
func (s *Session) TopFile(ctx context.Context, names ...string) ([]byte, error) {
	commit, err := s.Resolve(ctx, "HEAD")
	if err != nil {
		return nil, err
	}
	entries, known := cached[[]treeEntry](s, "top", commit)
	if !known {
		if entries, _, err = (&treeWalk{session: s}).list(ctx, commit, ""); err != nil {
			return nil, fmt.Errorf("list the files of %s: %w", s.repo, err)
		}
		s.remember("top", commit, entries, len(entries)*entryBytes)
	}
	for _, name := range names {
		i := slices.IndexFunc(entries, func(entry treeEntry) bool { return entry.Path == name })
		if i < 0 {
			continue
		}
		if entries[i].kind() == tree.Regular {
			return (&blobSource{session: s}).read(ctx, entries[i])
		}
		files, err := s.Tree(ctx, commit)
		if err != nil {
			return nil, err
		}
		return files.ReadFile(name)
	}
	return nil, &Error{Status: http.StatusNotFound, Message: "no such file"}
}
