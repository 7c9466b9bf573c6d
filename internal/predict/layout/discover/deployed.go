package discover

import (
	"slices"
	"strings"

	"github.com/signalbox-dev/signalbox/internal/predict/layout/flux"
)

// markUndeployed finds, in a repository that declares which of its directories are deployed, the roots
// that are no part of that.
func (d *discovery) markUndeployed() {
	roots := slices.DeleteFunc(slices.Clone(d.roots), func(r *root) bool { return r.dropped })
	entries, declares := map[*root]bool{}, false
	// places are where deployers are given their work. All else there is applied along with it.
	places := map[string]bool{}
	for _, r := range roots {
		if r.leadsTo(isPointer) && !isSample(r.Path) && !d.isSwitchedOff(r) {
			entries[r], declares = true, declares || r.leadsTo((*unit).namesOwnPath)
			places[r.Path] = true
			places[r.clusterDir] = places[r.clusterDir] || r.leadsTo(func(u *unit) bool { return flux.Configures(u.object) })
		}
	}
	if !declares {
		return
	}
	delete(places, "")
	// What a failed render would have declared is deployed all the same.
	isLost := func(file string) bool {
		return slices.ContainsFunc(d.claims[file], func(by claim) bool { return !by.sound && entries[by.unit.root] })
	}
	lost := map[string]bool{}
	for _, source := range sourcesOf(d.scan.objects(isForDeployer)) {
		if isLost(source.file) {
			lost[source.Dir()] = true
		}
	}
	for _, r := range roots {
		isAlong := (places[r.Path] || places[r.clusterDir] || isBootstrap(r.Path)) && !d.isSwitchedOff(r)
		isMapped := r.leadsTo(func(u *unit) bool { return u.parent == nil && u.Cluster != r.Cluster })
		isNamed := r.listed || isMapped || lost[r.Path] || isLost(r.anchor) || d.claims.mayDeploy(r.Path)
		r.undeployed = !entries[r] && !isAlong && !isNamed
	}
}

func (r *root) leadsTo(matches func(*unit) bool) bool { return slices.ContainsFunc(r.units, matches) }

// isPointer reports whether a unit is a declaration that people give to a deployer by hand. A HelmRelease
// is rather applied by a Kustomization.
func isPointer(u *unit) bool {
	return u.parent != nil && !flux.IsHelmRelease(u.object) && !flux.IsResourceSet(u.object) ||
		u.parent == nil && u.root.form == declarations && u.Err != nil
}

func (u *unit) namesOwnPath() bool { return isPointer(u) && len(u.Claims)+len(u.Possible) > 0 }

// isSwitchedOff reports whether a root lies in a directory that Flux builds, and the build leaves it out.
func (d *discovery) isSwitchedOff(r *root) bool {
	return !d.claims.reachItself(r) && slices.ContainsFunc(enclosing(r.anchor), func(dir string) bool {
		return slices.ContainsFunc(d.claims[dir], func(by claim) bool {
			return by.unit != nil && by.sound && by.holds() && by.unit.root != r && flux.IsKustomization(by.unit.object)
		})
	})
}

// isSample reports whether a directory is named as one for tests or examples. That counts only for
// declarations which nothing refers to, where there is nothing else to go by.
func isSample(dir string) bool {
	return slices.ContainsFunc(strings.Split(dir, "/"), func(name string) bool {
		switch strings.TrimLeft(strings.ToLower(name), "._") {
		case "tests", "fixtures", "example", "examples", "samples", "starters", "docs", "archive", "archived":
			return true
		}
		return false
	})
}
