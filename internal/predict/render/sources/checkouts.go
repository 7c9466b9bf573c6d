package sources

import (
	"context"
	"fmt"
	"path"
	"strings"

	"github.com/signalbox-dev/signalbox/internal/files/tree"
	"github.com/signalbox-dev/signalbox/internal/predict/render"
)

// Checkouts are directories that stand for repositories, at every revision, by render.RepositoryKey.
type Checkouts map[string]*tree.Tree

// ParseCheckouts reads arguments of the form URL=DIR.
func ParseCheckouts(arguments []string) (Checkouts, error) {
	checkouts := Checkouts{}
	for _, argument := range arguments {
		address, dir, _ := strings.Cut(argument, "=")
		named := render.Source{RepoURL: address}
		if address == "" || dir == "" {
			return nil, fmt.Errorf("%q must be URL=DIR, as in https://github.com/acme/base.git=../base", named)
		}
		files, err := tree.Dir(dir)
		if err != nil {
			return nil, fmt.Errorf("the checkout of %s: %w", named, err)
		}
		checkouts[render.RepositoryKey(address)] = files
	}
	return checkouts, nil
}

// Before returns sources that ask the others only for what no checkout stands for.
func (c Checkouts) Before(others render.Sources) render.Sources {
	return render.SourcesFunc(func(ctx context.Context, source render.Source) (render.Fetched, error) {
		if fetched, found := c.find(source); found {
			return fetched, nil
		}
		return others.Fetch(ctx, source)
	})
}

func (c Checkouts) find(source render.Source) (render.Fetched, bool) {
	key := render.RepositoryKey(source.RepoURL)
	if source.Kind() == render.WebFile {
		return c.findFile(source.RepoURL)
	}
	if files, ok := c[key+"/"+strings.ToLower(source.Chart)]; ok {
		return render.Fetched{Files: files, Dir: source.Dir()}, true
	}
	files, ok := c[key]
	if !ok || source.Chart == "" {
		return render.Fetched{Files: files, Dir: source.Dir()}, ok
	}
	for _, dir := range []string{source.Chart, path.Join("charts", source.Chart)} {
		if files.IsFile(path.Join(dir, render.ChartFile)) {
			return render.Fetched{Files: files, Dir: dir}, true
		}
	}
	return render.Fetched{Files: files, Dir: source.Chart}, true
}

// findFile looks below each part of a URL, and knows which repository GitHub serves a raw file from.
func (c Checkouts) findFile(address string) (render.Fetched, bool) {
	address, _, _ = strings.Cut(address, "?")
	_, address, _ = strings.Cut(address, "://")
	parts := strings.Split(address, "/")
	const repository = 3 // The host, the owner and the name.
	if len(parts) > repository+1 && (parts[0] == "raw.githubusercontent.com" || parts[repository] == "raw") {
		revision := parts[repository:]
		if parts[0] == "raw.githubusercontent.com" {
			parts[0] = "github.com"
		} else {
			revision = revision[1:]
		}
		if files, ok := c[render.RepositoryKey(path.Join(parts[:repository]...))]; ok {
			return render.Fetched{Files: files, Dir: afterRevision(files, revision)}, true
		}
		parts = strings.Split(address, "/")
	}
	for end := len(parts) - 1; end > 0; end-- {
		if files, ok := c[render.RepositoryKey(path.Join(parts[:end]...))]; ok && files.IsFile(path.Join(parts[end:]...)) {
			return render.Fetched{Files: files, Dir: path.Join(parts[end:]...)}, true
		}
	}
	return render.Fetched{}, false
}

// afterRevision finds where the path starts, since a revision may have slashes of its own.
func afterRevision(files *tree.Tree, parts []string) string {
	for start := 1; start < len(parts); start++ {
		if name := path.Join(parts[start:]...); files.IsFile(name) {
			return name
		}
	}
	return path.Join(parts[1:]...)
}
