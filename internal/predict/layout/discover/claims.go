package discover

import (
	"slices"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/predict/layout/argocd"
)

// claims says, for each file and directory, which environments speak for it.
type claims map[string][]claim

// claim has no unit if it is by the <cluster>/<env> layout.
type claim struct {
	unit *unit
	// sound says that the environment rendered.
	sound bool
	// possible says that it is by a generator that cannot be run, which may deploy the directory as it is.
	possible bool
	// matched says that it is by a generator, which has only matched or excluded the path.
	matched bool
}

func (c claims) add(name string, by claim) {
	// One claim of each sort by a root is enough, however many of its environments share a chart.
	if n := len(c[name]); n > 0 && by.unit != nil {
		last := c[name][n-1]
		sameRoot := last.unit != nil && last.unit.root == by.unit.root
		if sameRoot && last.sound == by.sound && last.matched == by.matched && !last.possible && last.unit.parent != nil {
			return
		}
	}
	c[name] = append(c[name], by)
}

func (c claims) addUnit(u *unit) {
	if u.parent == nil && !u.root.listed && (u.root.form == declarations || u.root.form == plain) {
		// Such a root is only what is left over, and takes nothing from another.
		return
	}
	names := append(u.Reads.Files(), u.Claims...)
	if u.parent == nil && u.root.listed {
		names = append(names, u.root.Path)
	}
	if u.excluded {
		for _, source := range sourcesOf([]manifest.Object{u.object}) {
			names = append(names, source.Dir())
		}
	}
	for _, dir := range u.Possible {
		c[dir] = append(c[dir], claim{unit: u, possible: true})
	}
	for _, name := range names {
		c.add(name, claim{unit: u, sound: u.Err == nil, matched: u.Err == nil && argocd.IsApplicationSet(u.object)})
	}
}

func (c claim) holds() bool { return c.unit == nil || !c.unit.root.dropped }

// covers reports whether something speaks for a file or a directory above it.
func (c claims) covers(name string) bool {
	isClaimed := func(name string) bool { return slices.ContainsFunc(c[name], claim.holds) }
	return slices.ContainsFunc(append(enclosing(name), name), isClaimed)
}

// reach reports whether another root deploys this one.
func (c claims) reach(r *root) bool {
	return c.deploy(r, func(by claim) bool {
		// A chart's releases are alternatives, even if each has the chart manage itself.
		return by.unit == nil || by.unit.root.anchor != r.anchor || by.unit.root.listed
	})
}

// reachItself reports whether a root leads to a declaration that deploys the root's own files.
func (c claims) reachItself(r *root) bool {
	return c.deploy(r, func(by claim) bool {
		return by.unit != nil && by.unit.root == r && by.unit.parent != nil && by.sound
	})
}

func (c claims) mayDeploy(dir string) bool {
	return slices.ContainsFunc(c[dir], func(by claim) bool { return by.possible && by.holds() })
}

func (c claims) deploy(r *root, counts func(claim) bool) bool {
	found := c[r.anchor]
	if r.form == overlay || r.form == chart {
		found = slices.Concat(found, c[r.Path])
	}
	if r.form == overlay && c.mayDeploy(r.Path) {
		found = slices.DeleteFunc(found, func(by claim) bool { return !by.sound && argocd.IsApplicationSet(by.unit.object) })
	}
	return r.form != plain && slices.ContainsFunc(found, func(by claim) bool {
		// What a failed render would have declared is still checked if it can be: declarations as they
		// are written, and a chart that a lone chart names with inputs that only its user has.
		lost := !by.sound && (r.form == declarations || r.emits && by.unit.root.form == chart && !by.unit.root.listed)
		// Declarations that a generator passes over are applied by hand, as its own are.
		passedOver := by.matched && (r.emits || r.declares)
		return by.holds() && !lost && !passedOver && counts(by)
	})
}
