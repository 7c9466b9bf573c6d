package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/signalbox-dev/signalbox/internal/files/tree"
	"github.com/signalbox-dev/signalbox/internal/platform/github"
	"github.com/signalbox-dev/signalbox/internal/predict/report"
	"github.com/signalbox-dev/signalbox/internal/text/phrase"
)

// change gathers what a run judges. Its files are read under ctx.
func (v *visit) change(ctx context.Context, run *run) (*Change, error) {
	compared, err := v.comparison(ctx)
	if err != nil {
		return nil, err
	}
	change := &Change{Repo: run.Repo, Pull: run.Pull, Commit: run.Commit, Branch: run.Branch, Session: v.session, DetailsURL: v.detailsURL(run.ID)}
	loaders := map[string]func() (*tree.Tree, error){}
	var group errgroup.Group
	for files, commit := range map[**tree.Tree]string{&change.own: run.Commit, &change.Base: compared.MergeBase, &change.Trusted: compared.Base} {
		if loaders[commit] == nil {
			loaders[commit] = sync.OnceValues(func() (*tree.Tree, error) { return v.session.Tree(ctx, commit) })
		}
		load := loaders[commit]
		group.Go(func() (err error) {
			*files, err = load()
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	change.Head = change.own
	if run.Pull == 0 || compared.MergeBase == compared.Base || v.landed {
		return change, nil
	}
	return change, change.merge()
}

// merge puts what merging would give in place of the commit's own files, since the cluster gets that.
// GitHub's own trial merge is of no use: it may be missing, or of an earlier tip.
func (c *Change) merge() (err error) {
	c.merged, err = tree.Merge(c.Base, c.own, c.Trusted)
	if errors.Is(err, tree.ErrClash) {
		// GitHub will not merge it either.
		return nil
	}
	if err == nil {
		c.Head, c.Base = c.merged.Tree, c.Trusted
	}
	return err
}

// explainMerge says what a report is about, and moves its findings to the lines of the commit that shows them.
func (c *Change) explainMerge(result *report.Report, tip string) {
	if c.merged == nil || len(result.Environments) == 0 && result.Impact == nil {
		return
	}
	for _, environment := range result.Environments {
		for i, finding := range environment.Findings {
			if finding.Line > 0 {
				environment.Findings[i].Line = c.Head.LineIn(c.own, finding.File, finding.Line)
			}
		}
	}
	result.Notes = append(result.Notes, fmt.Sprintf("%s has moved on, so this change was judged as merged into it, at %.12s.", c.Branch, tip))
	if conflicts := c.merged.Conflicts(); len(conflicts) > 0 {
		if len(conflicts) > 1 {
			conflicts[0] += " and " + phrase.Count(len(conflicts)-1, "other file")
		}
		result.Notes = append(result.Notes, fmt.Sprintf("The two conflict in %s, where this change's version was judged alone; update the branch.", conflicts[0]))
	}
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
// whole, since GitHub's lists of changed files are cut short.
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
