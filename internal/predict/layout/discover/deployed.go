package discover

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/predict/layout/argocd"
	"github.com/signalbox-dev/signalbox/internal/predict/layout/flux"
	"github.com/signalbox-dev/signalbox/internal/predict/memo"
	"github.com/signalbox-dev/signalbox/internal/predict/render"
	"github.com/signalbox-dev/signalbox/internal/text/lazy"
)

// markUndeployed finds, in a repository that declares which of its directories are deployed, the roots
// that are no part of that.
func (d *discovery) markUndeployed() {
	roots := slices.DeleteFunc(slices.Clone(d.roots), func(r *root) bool { return r.dropped })
	entries, declares := map[*root]bool{}, false
	// places are where deployers are given their work. All else there is applied along with it.
	places := map[string]bool{}
	for _, r := range roots {
		if r.leadsTo(isPointer) && !r.holdsOnlyPatches() && !isSample(r.Path) && !d.isSwitchedOff(r) {
			entries[r], declares = true, declares || r.leadsTo((*unit).namesOwnPath)
			places[r.Path] = true
			places[r.clusterDir] = places[r.clusterDir] || r.leadsTo(func(u *unit) bool { return flux.Configures(u.object) })
		}
	}
	if !declares {
		return
	}
	delete(places, "")
	isLost := d.lostTo(roots, entries)
	for _, r := range roots {
		isAlong := (places[r.Path] || places[r.clusterDir] || isBootstrap(r.Path)) && !d.isSwitchedOff(r)
		isMapped := r.leadsTo(func(u *unit) bool { return u.parent == nil && u.Cluster != r.Cluster })
		isNamed := r.listed || isMapped || isLost(r) || d.claims.mayDeploy(r.Path)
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

// holdsOnlyPatches picks a file of declarations that lack so much that they can only be parts of others.
func (r *root) holdsOnlyPatches() bool {
	return r.form == declarations && !r.hasBrokenFile() && !r.leadsTo(func(u *unit) bool {
		spec := manifest.Map(u.object.Content, "spec")
		isPatch := flux.IsKustomization(u.object) && spec["sourceRef"] == nil && spec["interval"] == nil ||
			argocd.IsApplication(u.object) && spec["destination"] == nil && spec["project"] == nil
		return u.parent != nil && !isPatch
	})
}

func (u *unit) namesOwnPath() bool { return isPointer(u) && len(u.Claims)+len(u.Possible) > 0 }

// lostTo returns what picks the roots that a failed render may have deployed: its own files, and the
// directories that are named where those speak of this repository, as the values of a remote chart do.
func (d *discovery) lostTo(roots []*root, entries map[*root]bool) func(*root) bool {
	files, speaking, named := map[string]bool{}, map[*root]bool{}, map[string]bool{}
	speaks := memo.Func(func(name string) (bool, error) {
		data, _ := d.scan.tree.ReadFile(name) // A render may ask for what is absent.
		if !d.Mentions(data) && !mentionsDeclaration(data) {
			return false, nil
		}
		for _, match := range pathPattern().FindAllSubmatch(data, -1) {
			named[render.Source{Path: string(match[1])}.Dir()] = true
		}
		return d.Mentions(data), nil
	})
	for _, r := range roots {
		for _, u := range r.units {
			if u.Err == nil || isSample(r.Path) || u.parent != nil && !entries[r] {
				continue
			}
			// Values may lie in the declaration itself.
			_, _ = speaks(u.File)
			for _, name := range u.Reads.Files() {
				// A set's claims say which of its own files it may deploy.
				if mentions, _ := speaks(name); !argocd.IsApplicationSet(u.object) {
					speaking[r], files[name] = speaking[r] || mentions, files[name] || entries[r]
				}
			}
		}
	}
	isLiteral := func(dir string) bool { return !strings.Contains(dir, "*") }
	patterns := slices.DeleteFunc(slices.Collect(maps.Keys(named)), isLiteral)
	return func(r *root) bool {
		return speaking[r] || files[r.anchor] || named[r.Path] || slices.ContainsFunc(patterns, func(pattern string) bool {
			matches, _ := path.Match(pattern, r.Path) // One that is not valid matches nothing.
			return matches
		})
	}
}

var pathPattern = lazy.Regexp(`[pP]ath"?: *["']?([\w./*-]+)`)

// isSwitchedOff reports whether another root deploys a list that leaves this one out: it lies in a
// directory that Flux builds, or beside a kustomization of other declarations.
func (d *discovery) isSwitchedOff(r *root) bool {
	if d.claims.reachItself(r) {
		return false
	}
	byOther := func(by claim) bool { return by.unit != nil && by.holds() && by.unit.root != r }
	if list := d.scan.kustomizations[r.Path]; r.form == declarations && list != nil {
		listsOthers := slices.ContainsFunc(list.paths, func(name string) bool { return d.scan.declaring()[name] })
		buildsList := r.leadsTo(func(u *unit) bool { return slices.Contains(u.Reads.Files(), list.file) })
		if listsOthers && !buildsList && slices.ContainsFunc(d.claims[list.file], byOther) {
			return true
		}
	}
	return slices.ContainsFunc(enclosing(r.anchor), func(dir string) bool {
		return slices.ContainsFunc(d.claims[dir], func(by claim) bool {
			return byOther(by) && by.sound && flux.IsKustomization(by.unit.object)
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
