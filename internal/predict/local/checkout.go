package local

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/signalbox-dev/signalbox/internal/files/tree"
	"github.com/signalbox-dev/signalbox/internal/predict"
	"github.com/signalbox-dev/signalbox/internal/predict/layout"
	"github.com/signalbox-dev/signalbox/internal/predict/render"
)

// checkout is a directory that is taken for a repository's root. It need not be under git.
type checkout struct {
	dir   string
	files *tree.Tree
	// isClone says that dir is the top of a git repository; url is then that of its origin, if any.
	isClone bool
	url     string
	// againstBranch says that the base is a branch, which the change is then for.
	againstBranch bool
}

func realPath(path string) (string, error) {
	absolute, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(absolute)
}

func openCheckout(ctx context.Context, dir string) (*checkout, error) {
	resolved, err := realPath(dir)
	if err != nil {
		return nil, fmt.Errorf("there is no directory %s; name the root of a GitOps repository", dir)
	}
	files, err := tree.Dir(resolved)
	if err != nil {
		return nil, fmt.Errorf("%w; to judge single files, use signalbox eval", err)
	}
	if files, err = tree.Unabridged(ctx, resolved, files); err != nil {
		return nil, err
	}
	c := &checkout{dir: resolved, files: files}
	if _, err := os.Stat(filepath.Join(resolved, ".git")); err == nil {
		c.isClone = true
		c.url, _ = c.git(ctx, "config", "--get", "remote.origin.url")
	}
	return c, nil
}

func (c *checkout) git(ctx context.Context, args ...string) (string, error) {
	return tree.Git(ctx, c.dir, args...)
}

// remote returns the owner and the name in the origin's URL.
func (c *checkout) remote() (owner, name string) {
	segments := strings.Split(render.RepositoryKey(c.url), "/")
	if len(segments) < 3 {
		return "", ""
	}
	return segments[len(segments)-2], segments[len(segments)-1]
}

// name prefers the origin's name, since CI systems check out into directories of their own naming.
func (c *checkout) name() string {
	_, remote := c.remote()
	dir := filepath.Base(c.dir)
	if strings.HasPrefix(dir, layout.GitOpsPrefix) && !strings.HasPrefix(remote, layout.GitOpsPrefix) {
		return dir
	}
	return cmp.Or(remote, dir)
}

// applicationURL is that of the repository named app beside a gitops- origin, or "".
func (c *checkout) applicationURL(app string) string {
	url := strings.TrimRight(c.url, "/")
	owner, name := url[:strings.LastIndexByte(url, '/')+1], url[strings.LastIndexByte(url, '/')+1:]
	if owner == "" || !strings.HasPrefix(strings.ToLower(name), layout.GitOpsPrefix) {
		return ""
	}
	if strings.HasSuffix(name, ".git") {
		app += ".git"
	}
	return owner + app
}

// targetBranch is the branch that the change is for: base if it names one, or else the origin's default.
func (c *checkout) targetBranch(ctx context.Context, base string) string {
	if !c.isClone {
		return ""
	}
	if base != "" && base != "HEAD" {
		full, _ := c.git(ctx, "rev-parse", "--verify", "--quiet", "--symbolic-full-name", "--end-of-options", base)
		c.againstBranch = strings.HasPrefix(full, "refs/heads/") || strings.HasPrefix(full, "refs/remotes/")
		if branch, ok := strings.CutPrefix(full, "refs/heads/"); ok {
			return branch
		}
		if remote, ok := strings.CutPrefix(full, "refs/remotes/"); ok {
			_, branch, _ := strings.Cut(remote, "/")
			return branch
		}
	}
	if c.url == "" {
		return ""
	}
	head, _ := c.git(ctx, "symbolic-ref", "--quiet", "refs/remotes/origin/HEAD")
	return strings.TrimPrefix(head, "refs/remotes/origin/")
}

func (c *checkout) commit(ctx context.Context, ref string) (string, error) {
	return c.git(ctx, "rev-parse", "--verify", "--quiet", "--end-of-options", ref+"^{commit}")
}

// Revision implements predict.Sources.
func (c *checkout) Revision(ctx context.Context, name string) (*tree.Tree, error) {
	current, _ := c.git(ctx, "symbolic-ref", "--quiet", "HEAD")
	if c.isClone && !c.againstBranch && current == "refs/heads/"+name {
		return nil, layout.ErrCheckedOut
	}
	for _, ref := range []string{name, "origin/" + name} {
		if commit, err := c.commit(ctx, ref); err == nil && c.isClone {
			return tree.Commit(ctx, c.dir, commit)
		}
	}
	return nil, fmt.Errorf("revision %s: %w", name, fs.ErrNotExist)
}

// change describes the working files, as a change from their merge base with ref if there is one.
func (c *checkout) change(ctx context.Context, ref string) (predict.Change, error) {
	change := predict.Change{Head: c.files, Name: c.name(), URL: c.url, Branch: c.targetBranch(ctx, ref)}
	if ref == "" {
		return change, nil
	}
	if _, err := c.git(ctx, "rev-parse", "--git-dir"); err != nil {
		return change, fmt.Errorf("--base needs a git repository, or pass --all: %w", err)
	}
	target, err := c.commit(ctx, ref)
	if err != nil {
		return change, fmt.Errorf("--base: git knows no commit %q here; fetch it first", ref)
	}
	fork, err := c.git(ctx, "merge-base", target, "HEAD")
	if err != nil {
		const fix = "in a shallow clone, run git fetch --unshallow"
		return change, fmt.Errorf("--base: %s and HEAD have no commit in common; %s", ref, fix)
	}
	if change.Base, err = tree.Before(ctx, c.dir, fork, c.files); err == nil && fork != target {
		change.Tip, err = tree.Before(ctx, c.dir, target, c.files)
	}
	change.TipCommit = target
	return change, err
}
