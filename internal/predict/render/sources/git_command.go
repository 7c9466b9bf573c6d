package sources

import (
	"context"
	"os"
	"path/filepath"
	"strings"

	"github.com/signalbox-dev/signalbox/internal/files/tree"
)

// CommandGit runs the git command, and so has its user's credentials, keys and settings.
// It keeps each commit in a repository of its own under CacheDir, which it must have.
type CommandGit struct{ CacheDir string }

// Refs implements Git.
func (*CommandGit) Refs(ctx context.Context, url string) (map[string]string, error) {
	listing, err := tree.Git(ctx, "", "ls-remote", "--end-of-options", url, "HEAD", "refs/heads/*", "refs/tags/*")
	refs := map[string]string{}
	for line := range strings.Lines(listing) {
		commit, name, _ := strings.Cut(strings.TrimSpace(line), "\t")
		refs[name] = commit
	}
	return refs, err
}

// Tree implements Git. Files are read as they are needed, for as long as the process lives.
func (g *CommandGit) Tree(ctx context.Context, url, commit string, offline bool) (*tree.Tree, int, error) {
	dir := disk(g.CacheDir).path("git", commit)
	if _, err := os.Stat(dir); err != nil {
		if offline {
			return nil, 0, errOffline
		}
		if err := fetchCommit(ctx, url, commit, dir); err != nil {
			return nil, 0, err
		}
	}
	files, err := tree.Commit(context.WithoutCancel(ctx), dir, commit)
	return files, 0, err
}

// fetchCommit renames into place, since other processes share the cache.
func fetchCommit(ctx context.Context, url, commit, dir string) error {
	if err := os.MkdirAll(filepath.Dir(dir), 0o700); err != nil {
		return err
	}
	partial, err := os.MkdirTemp(filepath.Dir(dir), "partial-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(partial) }()
	if _, err := tree.Git(ctx, partial, "init", "--quiet", "--template="); err != nil {
		return err
	}
	fetch := func(arguments ...string) error {
		quietly := []string{"fetch", "--quiet", "--no-tags", "--no-write-fetch-head"}
		_, err := tree.Git(ctx, partial, append(quietly, arguments...)...)
		return err
	}
	if err := fetch("--depth=1", "--end-of-options", url, commit+":refs/pinned"); err != nil {
		// Some servers give out only whole branches and tags.
		_ = fetch("--end-of-options", url, "refs/heads/*:refs/all/heads/*", "refs/tags/*:refs/all/tags/*")
		if _, absent := tree.Git(ctx, partial, "cat-file", "-e", commit); absent != nil {
			return err
		}
	}
	if err := os.Rename(partial, dir); err != nil && !os.IsExist(err) {
		return err
	}
	return nil
}
