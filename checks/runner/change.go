package runner

import (
	"cmp"
	"context"

	"golang.org/x/sync/errgroup"

	"github.com/signalbox-dev/signalbox/internal/files/tree"
	"github.com/signalbox-dev/signalbox/internal/platform/github"
	"github.com/signalbox-dev/signalbox/internal/predict/memo"
)

// change gathers what a run judges. Its files are read under ctx.
func (v *visit) change(ctx context.Context, run *run, trouble *github.Trouble) (*Change, error) {
	compared, err := v.comparison(ctx)
	if err != nil {
		return nil, err
	}
	change := &Change{Repo: run.Repo, Pull: run.Pull, Commit: run.Commit, DetailsURL: v.detailsURL(run.ID)}
	change.Session, change.Trouble = v.session.Noting(trouble), trouble
	change.Branch, change.TipCommit, change.AsIs = run.Branch, compared.Base, run.Pull == 0 || v.landed
	load := memo.Func(func(commit string) (*tree.Tree, error) { return change.Session.Tree(ctx, commit) })
	commits := map[**tree.Tree]string{
		&change.Head: run.Commit, &change.Base: compared.MergeBase, &change.Tip: compared.Base,
	}
	var group errgroup.Group
	for files, commit := range commits {
		group.Go(func() (err error) {
			*files, err = load(commit)
			return err
		})
	}
	return change, group.Wait()
}

func (v *visit) comparison(ctx context.Context) (github.Comparison, error) {
	if v.compared == nil {
		compared, err := v.compare(ctx)
		if err != nil {
			return compared, err
		}
		v.compared = &compared
	}
	return *v.compared, nil
}

// compare finds the branch's tip and the merge base. The files of the two sides are compared later,
// whole, since GitHub's lists of changed files may be cut short.
func (v *visit) compare(ctx context.Context) (github.Comparison, error) {
	// In full, because a tag of the same name would win.
	compared, err := v.session.Compare(ctx, "refs/heads/"+v.target.branch, v.target.commit)
	if refused(err) {
		// GitHub does not document that form, and the commit that the pull request names may be old.
		var tip string
		if tip, err = v.session.Tip(ctx, v.target.branch); err == nil {
			compared, err = v.session.Compare(ctx, tip, v.target.commit)
		}
	}
	if refused(err) && v.target.base != "" {
		// The branch is gone, or shares no history with the commit.
		if compared, err = v.session.Compare(ctx, v.target.base, v.target.commit); refused(err) {
			return github.Comparison{Base: v.target.base, MergeBase: v.target.base}, nil
		}
	}
	if v.landed = compared.MergeBase == v.target.commit; v.landed {
		// The commit has landed since, and must not pass for an empty change.
		compared.MergeBase = cmp.Or(v.target.base, compared.MergeBase)
	}
	return compared, err
}
