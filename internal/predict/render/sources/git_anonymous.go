package sources

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/go-git/go-git/v5"
	"github.com/go-git/go-git/v5/config"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"
	"github.com/go-git/go-git/v5/storage/memory"

	"github.com/signalbox-dev/signalbox/internal/files/tree"
)

// AnonymousGit reads public repositories over HTTP, in memory and without the git command.
type AnonymousGit struct{}

func remoteAt(url string, storage *boundedStorage) (*git.Remote, error) {
	if !strings.HasPrefix(url, "https://") && !strings.HasPrefix(url, "http://") {
		return nil, errors.New("the server has no credentials for it; write the repository's https:// URL")
	}
	return git.NewRemote(storage, &config.RemoteConfig{Name: "origin", URLs: []string{url}}), nil
}

// Refs implements Git.
func (AnonymousGit) Refs(ctx context.Context, url string) (map[string]string, error) {
	remote, err := remoteAt(url, &boundedStorage{Storage: memory.NewStorage()})
	if err != nil {
		return nil, err
	}
	listed, err := remote.ListContext(ctx, &git.ListOptions{PeelingOption: git.AppendPeeled})
	if err != nil {
		return nil, err
	}
	refs := map[string]string{}
	for _, ref := range listed {
		refs[ref.Name().String()] = ref.Hash().String()
	}
	for _, ref := range listed {
		if ref.Type() == plumbing.SymbolicReference {
			refs[ref.Name().String()] = refs[ref.Target().String()]
		}
	}
	return refs, nil
}

// Tree implements Git.
func (AnonymousGit) Tree(ctx context.Context, url, commit string, offline bool) (*tree.Tree, int, error) {
	if offline {
		return nil, 0, errOffline
	}
	storage := &boundedStorage{Storage: memory.NewStorage()}
	remote, err := remoteAt(url, storage)
	if err != nil {
		return nil, 0, err
	}
	pinned := []config.RefSpec{config.RefSpec(commit + ":refs/pinned")}
	err = remote.FetchContext(ctx, &git.FetchOptions{RefSpecs: pinned, Depth: 1, Tags: git.NoTags})
	if errors.Is(err, git.ErrExactSHA1NotSupported) {
		branches := []config.RefSpec{"+refs/heads/*:refs/all/*"}
		err = remote.FetchContext(ctx, &git.FetchOptions{RefSpecs: branches, Tags: git.AllTags})
	}
	if err != nil {
		return nil, 0, err
	}
	found, err := object.GetCommit(storage, plumbing.NewHash(commit))
	if err != nil {
		return nil, 0, fmt.Errorf("it has no commit %s", commit)
	}
	root, err := found.Tree()
	if err != nil {
		return nil, 0, err
	}
	files, err := filesOf(storage, root)
	return files, int(storage.bytes), err
}

func filesOf(storage *boundedStorage, root *object.Tree) (*tree.Tree, error) {
	files := map[string]tree.File{}
	walker := object.NewTreeWalker(root, true, nil)
	defer walker.Close()
	for range tree.MaxWalkEntries {
		name, entry, err := walker.Next()
		if errors.Is(err, io.EOF) {
			return tree.Snapshot(files)
		}
		if err != nil {
			return nil, err
		}
		if entry.Mode != filemode.Dir {
			load := func() ([]byte, error) { return storage.blob(entry.Hash) }
			files[name] = tree.File{Kind: tree.KindOfMode(entry.Mode.String()), Blob: entry.Hash.String(), Load: load}
		}
	}
	return nil, fmt.Errorf("it has more than %d files", tree.MaxWalkEntries)
}
