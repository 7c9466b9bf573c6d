package gitops

import (
	"bytes"
	"context"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/signalbox-dev/signalbox/internal/files/tree"
	"github.com/signalbox-dev/signalbox/internal/predict/installed"
	"github.com/signalbox-dev/signalbox/internal/predict/layout"
	"github.com/signalbox-dev/signalbox/internal/predict/layout/settings"
	"github.com/signalbox-dev/signalbox/internal/predict/render"
	"github.com/signalbox-dev/signalbox/internal/predict/trace"
)

// UnknownCommit stands for the commit that will be deployed, which does not exist before the merge.
const UnknownCommit = "abcdef0123456789abcdef0123456789abcdef01"

// Commit is what all the environments of one commit share.
type Commit struct {
	layout.Repository
	Settings settings.Settings
	Budget   *Budget
	// Deployers, if set, returns what the commit shows of those that it installs.
	Deployers func() installed.Helm
	// own has the keys of this repository's URLs, and named says that a declaration uses one of them.
	own   map[string]bool
	named bool
	// likely has the names that this repository goes by.
	likely                map[string]bool
	revisions, references sync.Map
	tracer                *trace.Tracer
}

// NewCommit works out which URLs mean the repository itself, given the sources that its files declare.
func NewCommit(repo layout.Repository, s settings.Settings, budget *Budget, declared []render.Source) *Commit {
	c := &Commit{Repository: repo, Settings: s, Budget: budget, own: map[string]bool{}, likely: map[string]bool{}}
	c.tracer = trace.New(repo.Files.Unrecorded().ReadFile)
	for _, url := range append(slices.Clone(s.RepositoryURLs), repo.URL) {
		if url != "" {
			c.own[render.RepositoryKey(url)] = true
		}
	}
	c.named = slices.ContainsFunc(declared, func(source render.Source) bool {
		return c.own[render.RepositoryKey(source.RepoURL)]
	})
	if isHosted(repo.URL) {
		c.likely[repositoryName(repo.URL)] = true
		return c
	}
	// A checkout with no remote is the repository that the most sources with a path in it name.
	votes, most := map[string]int{}, 0
	for _, source := range declared {
		if name := repositoryName(source.RepoURL); c.holds(source) {
			votes[name]++
			most = max(most, votes[name])
		}
	}
	for name, count := range votes {
		c.likely[name] = count == most
	}
	return c
}

// Mentions reports whether a text holds one of this repository's URLs, in any form.
func (c *Commit) Mentions(text []byte) bool {
	lower := bytes.ToLower(text)
	for key := range c.own {
		if _, repository, _ := strings.Cut(key, "/"); repository != "" && bytes.Contains(lower, []byte(repository)) {
			return true
		}
	}
	return false
}

func isHosted(url string) bool {
	return strings.Contains(url, "@") || strings.Contains(url, "://") && !strings.HasPrefix(url, "file:")
}

func repositoryName(url string) string { return path.Base(render.RepositoryKey(url)) }

// holds reports whether a source's path is in the repository, and says more than that it has a root.
func (c *Commit) holds(source render.Source) bool {
	if source.Dir() == "." {
		return source.Path != "" && render.IsBuilt(c.Files.Unrecorded(), ".")
	}
	_, err := c.Files.Unrecorded().Stat(source.Dir())
	return err == nil
}

// IsOwn reports whether a source names this repository. A fork or a mirror keeps the name of the
// repository that its declarations point to, so the name is enough unless they know its own URL.
func (c *Commit) IsOwn(source render.Source) bool {
	name := repositoryName(source.RepoURL)
	switch {
	case source.RepoURL == "" || c.own[render.RepositoryKey(source.RepoURL)] && source.Chart == "":
		return true
	case c.named || source.Chart != "" || strings.HasPrefix(source.RepoURL, "oci://"):
		return false
	case isHosted(c.URL):
		return c.likely[name] && (source.Dir() == "." || c.holds(source))
	}
	return c.likely[name] || strings.EqualFold(name, c.Name) || len(c.likely) == 0 && c.holds(source)
}

// revision asks for each once, however many environments are pinned to it.
func (c *Commit) revision(ctx context.Context, name string) (*tree.Tree, error) {
	once, _ := c.revisions.LoadOrStore(name, sync.OnceValues(func() (*tree.Tree, error) { return c.Revision(ctx, name) }))
	return once.(func() (*tree.Tree, error))()
}

// itself is how a kustomization's remote base may name this commit.
func (c *Commit) itself() render.Itself {
	revisions := []string{"", "HEAD", c.Branch}
	if c.Branch == "" {
		revisions = []string{"", "HEAD", "main", "master"}
	}
	return render.Itself{Repositories: slices.Sorted(maps.Keys(c.own)), Revisions: revisions}
}
