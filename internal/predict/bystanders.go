package predict

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/signalbox-dev/signalbox/internal/files/tree"
	"github.com/signalbox-dev/signalbox/internal/predict/finding"
	"github.com/signalbox-dev/signalbox/internal/predict/layout"
)

const notItsDoing = "this change does not edit the environment, and the base branch has the same fault"

// isBystander reports whether an environment is checked only for something that it needs of another.
func (r *run) isBystander(c pair) bool { return c.head != nil && !r.edits(c) && c.sameRender() }

// excuseBrokenBystander leaves undecided one that renders on neither side. A source that could not be
// fetched stays an error, since it hides an environment that may be sound.
func (r *run) excuseBrokenBystander(c pair) {
	if c.head == nil || !c.head.Broken || layout.CauseOf(c.head.Err) != "" {
		return
	}
	if r.isBystander(c) || r.onlySharesFiles(c) {
		c.head.Err = layout.Because(layout.Unknowable, fmt.Errorf("%w (%s)", c.head.Err, notItsDoing))
	}
}

// onlySharesFiles reports whether no deployer names an environment, and the change edits only what it builds on.
func (r *run) onlySharesFiles(c pair) bool {
	if c.base == nil || !c.head.Inferred || !c.sameRender() {
		return false
	}
	dir := path.Dir(c.head.File)
	own := slices.DeleteFunc(slices.Clone(c.head.Reads), func(read tree.Read) bool {
		return dir != "." && !strings.HasPrefix(read.Path+"/", dir+"/")
	})
	return r.After.Digest(own) == r.Before.Digest(own)
}

// excuseBystander lowers the denials that an environment's next sync would meet without the change too.
func (r *run) excuseBystander(ctx context.Context, c pair, findings []finding.Finding) {
	isOld := func(found finding.Finding) bool {
		return found.Result == finding.Deny && found.Status == finding.Existing
	}
	if !slices.ContainsFunc(findings, isOld) || !r.isBystander(c) {
		return
	}
	type denial struct {
		rulePlace
		message string
	}
	met := map[denial]bool{}
	for _, found := range r.judgeMerge(ctx, pair{c.base, c.base}, r.baseIndex()).findings {
		if found.Result == finding.Deny {
			met[denial{rulePlaceOf(found), found.Message}] = true
		}
	}
	for i, found := range findings {
		if isOld(found) && met[denial{rulePlaceOf(found), found.Message}] {
			findings[i] = found.Doubted(notItsDoing)
		}
	}
}
