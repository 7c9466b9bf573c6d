package sources

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/signalbox-dev/signalbox/internal/files/tree"
	"github.com/signalbox-dev/signalbox/internal/predict/render"
)

func digestOf(data []byte) string { return fmt.Sprintf("sha256:%x", sha256.Sum256(data)) }

// unpack returns a pinned archive from memory, from disk or, given a way, from its source.
func (f *Fetcher) unpack(ctx context.Context, pinned pin, download func() ([]byte, error)) (render.Fetched, error) {
	files, err := f.trees.get(ctx, pinned.Archive, func() (*tree.Tree, int, error) {
		data, err := f.archive(pinned.Archive, download)
		if err != nil {
			return nil, 0, err
		}
		return tree.Unpack(data)
	})
	if err != nil {
		return render.Fetched{}, err
	}
	fetched := render.Fetched{Files: files, Version: pinned.Version, Digest: pinned.Digest}
	if pinned.IsChart {
		fetched.Dir, err = chartDir(files)
	}
	return fetched, err
}

func (f *Fetcher) archive(digest string, download func() ([]byte, error)) ([]byte, error) {
	if data, ok := f.disk.archive(digest); ok {
		return data, nil
	}
	if download == nil {
		return nil, errOffline
	}
	data, err := download()
	if err != nil {
		return nil, err
	}
	if got := digestOf(data); got != digest {
		return nil, fmt.Errorf("its archive has the digest %s, and its repository says %s; publish it again", got, digest)
	}
	f.disk.keepArchive(digest, data)
	return data, nil
}

// chartDir finds the directory that `helm package` puts a chart in.
func chartDir(files *tree.Tree) (string, error) {
	entries, _ := files.ReadDir(".") // An unpacked archive always has a root.
	for _, entry := range entries {
		if files.IsFile(path.Join(entry.Name, "Chart.yaml")) {
			return entry.Name, nil
		}
	}
	return "", errors.New("its archive holds no Chart.yaml; make it with helm package")
}

func (f *Fetcher) directory(source render.Source) (render.Fetched, error) {
	dir := strings.TrimPrefix(source.RepoURL, render.DirectoryScheme)
	if !slices.Contains(f.options.Directories, dir) {
		return render.Fetched{}, fmt.Errorf("it %w", tree.ErrOutside)
	}
	files, err := tree.Dir(dir)
	return render.Fetched{Files: files}, err
}
