package predict

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/signalbox-dev/signalbox/internal/files/tree"
	"github.com/signalbox-dev/signalbox/internal/predict/layout"
	"github.com/signalbox-dev/signalbox/internal/predict/render"
	"github.com/signalbox-dev/signalbox/internal/predict/report"
	"github.com/signalbox-dev/signalbox/internal/text/phrase"
)

// Change is a commit that is meant for a branch, as git has it.
type Change struct {
	// Name, App, URL and Branch are those of layout.Repository. Name defaults to the end of URL.
	Name, App, URL, Branch string
	// Head holds the commit's own files.
	Head *tree.Tree
	// Base is the commit that Head starts from. Without it, every environment is checked.
	Base *tree.Tree
	// Tip is the branch as it is now, at TipCommit; it defaults to Base, and then to Head. It holds the
	// settings that a change may not alter for itself, and Head is judged as merged into it.
	Tip       *tree.Tree
	TipCommit string
	// AsIs judges Head unmerged, as it is on the branch already or will replace its tip.
	AsIs bool
}

// AppOf returns the application that a repository of this name deploys.
func AppOf(repository string) string {
	return strings.TrimPrefix(strings.ToLower(repository), layout.GitOpsPrefix)
}

func (c Change) name() string {
	key := render.RepositoryKey(c.URL)
	return cmp.Or(c.Name, key[strings.LastIndexByte(key, '/')+1:])
}

// Merge is a branch before and after a change. The cluster gets the second, so that is what is judged.
type Merge struct {
	// Before is nil where everything is checked.
	Before, After, Trusted *tree.Tree

	change Change
	merged *tree.Merged
	clash  error
}

// Merge lays the change over its branch. GitHub's own trial merge is of no use: it may be missing,
// or of an earlier tip.
func (c Change) Merge() (Merge, error) {
	m := Merge{Before: c.Base, After: c.Head, Trusted: cmp.Or(c.Tip, c.Base, c.Head), change: c}
	if c.AsIs || c.Base == nil || m.Trusted == c.Base {
		return m, nil
	}
	merged, err := tree.Merge(c.Base, c.Head, c.Tip)
	switch {
	case errors.Is(err, tree.ErrClash):
		// git will not merge it either.
		m.clash = err
	case err != nil:
		return m, err
	default:
		m.Before, m.After, m.merged = c.Tip, merged.Tree, merged
	}
	return m, nil
}

// Whole returns the result of the merge as a commit to check in full.
func (m Merge) Whole() Change {
	whole := m.change
	whole.Head, whole.Base, whole.Tip = m.After, nil, m.Trusted
	return whole
}

// Explain says what a report is about, and moves its findings to the lines of the commit that shows them.
func (m Merge) Explain(result *report.Report) {
	note := func(format string, args ...any) { result.Notes = append(result.Notes, fmt.Sprintf(format, args...)) }
	branch := cmp.Or(m.change.Branch, "The base")
	if m.clash != nil {
		note("%s has moved on and %v, so this change was judged alone; update the branch.", branch, m.clash)
	}
	if m.merged == nil || len(result.Environments) == 0 && result.Impact == nil {
		return
	}
	for _, environment := range result.Environments {
		for i, found := range environment.Findings {
			if found.Line > 0 {
				environment.Findings[i].Line = m.After.LineIn(m.change.Head, found.File, found.Line)
			}
		}
	}
	note("%s has moved on, so this change was judged as merged into it, at %.12s.", branch, m.change.TipCommit)
	if conflicts := m.merged.Conflicts(); len(conflicts) > 0 {
		note("The two conflict in %s, where this change's version was judged alone; update the branch.",
			phrase.Some(conflicts, 1))
	}
}
