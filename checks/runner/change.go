package runner

import (
	"cmp"
	"context"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/signalbox-dev/signalbox/internal/github"
	"github.com/signalbox-dev/signalbox/internal/tree"
)

// change gathers what a run judges. Its files are read under ctx.
func (v *visit) change(ctx context.Context, run *run) (*Change, error) {
	if v.compared == nil {
		compared, err := v.compare(ctx)
		if err != nil {
			return nil, err
		}
		v.compared = &compared
	}
	change := &Change{Repo: run.Repo, Pull: run.Pull, Commit: run.Commit, Branch: run.Branch, Session: v.session, DetailsURL: v.detailsURL(run.ID)}
	loaders := map[string]func() (*tree.Tree, error){}
	var group errgroup.Group
	for files, commit := range map[**tree.Tree]string{&change.Head: run.Commit, &change.Base: v.compared.MergeBase, &change.Trusted: v.compared.Base} {
		if loaders[commit] == nil {
			loaders[commit] = sync.OnceValues(func() (*tree.Tree, error) { return v.session.Tree(ctx, commit) })
		}
		load := loaders[commit]
		group.Go(func() (err error) {
			*files, err = load()
			return err
		})
	}
	return change, group.Wait()
}

// compare finds the branch's tip and the merge base. The files of the two sides are compared later,
// whole, since GitHub's lists of changed files are cut short.
func (v *visit) compare(ctx context.Context) (github.Comparison, error) {
	// In full, because a tag of the same name would win.
	compared, err := v.session.Compare(ctx, "refs/heads/"+v.target.branch, v.target.commit)
	if refused(err) && v.target.base != "" {
		// The branch is gone, or shares no history with the commit.
		if compared, err = v.session.Compare(ctx, v.target.base, v.target.commit); refused(err) {
			return github.Comparison{Base: v.target.base, MergeBase: v.target.base}, nil
		}
	}
	if compared.MergeBase == v.target.commit {
		// The commit has landed since, and must not pass for an empty change.
		compared.MergeBase = cmp.Or(v.target.base, compared.MergeBase)
	}
	return compared, err
}
