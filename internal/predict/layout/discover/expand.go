package discover

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/predict/layout/argocd"
	"github.com/signalbox-dev/signalbox/internal/predict/layout/flux"
	"github.com/signalbox-dev/signalbox/internal/predict/layout/gitops"
	"github.com/signalbox-dev/signalbox/internal/predict/layout/standin"
)

// maxUnits is how many things one commit may ask to have rendered.
const maxUnits = 20_000

// expandEach takes groups of roots in turn, and expands those that no earlier one has reached.
func (d *discovery) expandEach(ctx context.Context, groups ...[]*root) error {
	for _, roots := range groups {
		var pending []*unit
		for _, r := range roots {
			if !r.listed && d.claims.reach(r) {
				continue
			}
			if d.controllers[r.clusterDir] == nil {
				d.controllers[r.clusterDir] = d.newControllers(r.clusterDir)
			}
			d.roots, pending = append(d.roots, r), append(pending, d.newUnit(r, nil, manifest.Object{}))
		}
		if err := d.expand(ctx, pending); err != nil {
			return err
		}
	}
	return nil
}

// expand renders units, then the declarations among their objects, and so on. A unit sees only what
// earlier rounds rendered, so the result does not depend on timing.
func (d *discovery) expand(ctx context.Context, pending []*unit) error {
	for len(pending) > 0 {
		if d.units+len(pending) > maxUnits {
			return fmt.Errorf("the repository declares more than %d environments; exclude some in .signalbox.yaml", maxUnits)
		}
		inParallel(pending, func(u *unit) {
			if ctx.Err() == nil && d.try(ctx, u) {
				u.waitsFor = gitops.Now
			}
		})
		if err := context.Cause(ctx); err != nil {
			return err
		}
		var waiting, children []*unit
		for _, u := range pending {
			if u.waitsFor != gitops.Now {
				waiting = append(waiting, u)
			} else {
				children = append(children, d.finish(u)...)
			}
		}
		if len(waiting) == len(pending) {
			giveUp(waiting)
		}
		pending = slices.Concat(waiting, children)
	}
	return nil
}

// giveUp ends the wait of the units most likely to render what the others are waiting for.
func giveUp(waiting []*unit) {
	rank := func(u *unit) gitops.Need {
		if flux.IsHelmRelease(u.object) {
			return u.waitsFor + gitops.Required
		}
		return u.waitsFor
	}
	least := rank(slices.MinFunc(waiting, func(a, b *unit) int { return int(rank(a) - rank(b)) }))
	for _, u := range waiting {
		if rank(u) == least {
			u.gaveUp = u.waitsFor
		}
	}
}

// finish records what a unit rendered, and returns the units that it leads to.
func (d *discovery) finish(u *unit) []*unit {
	r := u.root
	r.units, d.units = append(r.units, u), d.units+1
	if d.claims.addUnit(u); u.Deferred {
		return notFollowed(u.outlined)
	}
	if u.parent == nil && r.form == plain && !r.listed {
		// Its declarations are roots of their own.
		return nil
	}
	if self := d.selfDeclaration(u); self != nil {
		return []*unit{self}
	}
	children := d.follow(u)
	if u.buildsRoot {
		if r.seeds = nil; u.Err != nil || !slices.Contains(u.Reads.Files(), r.anchor) {
			children = append(children, d.follow(r.units[0])...)
		}
	}
	return children
}

// selfDeclaration returns the Flux Kustomization among a root's objects that builds the root. The others
// are then taken from that build, which has its patches and variables. If those change the
// Kustomization itself, the build is made once more.
func (d *discovery) selfDeclaration(u *unit) *unit {
	if u.parent != nil && (!u.buildsRoot || u.parent.parent != nil) {
		return nil
	}
	for _, sent := range u.sent() {
		if !flux.IsKustomization(sent.Object) || !isWithin(u.root.Path, flux.Dir(sent.Object)) {
			continue
		}
		self := d.newChild(u, sent)
		if u.parent == nil || self.Key == u.Key && !u.root.followed[self.identity()] {
			u.superseded = u.parent != nil
			self.buildsRoot, u.root.seeds, u.root.followed[self.identity()] = true, u.sent(), true
			return self
		}
	}
	return nil
}

func isWithin(name, dir string) bool {
	return dir == "." || name == dir || strings.HasPrefix(name, dir+"/")
}

// follow puts what a unit sent in the inventory, and returns the units of the declarations that are new.
func (d *discovery) follow(u *unit) []*unit {
	var children []*unit
	for _, sent := range u.sent() {
		if d.inventory.add(u, sent); !isDeclaration(sent.Object) {
			continue
		}
		if child := d.newChild(u, sent); !u.buildsRoot || child.Key != u.Key {
			children = append(children, child)
		}
	}
	return notFollowed(children)
}

// notFollowed keeps the units whose declarations their root meets for the first time.
func notFollowed(units []*unit) []*unit {
	return slices.DeleteFunc(units, func(u *unit) bool {
		identity := u.identity()
		if u.Deferred {
			// It is not yet in its namespace.
			identity += " " + u.parent.Key
		}
		followed := u.root.followed[identity]
		u.root.followed[identity] = true
		return followed
	})
}

func (d *discovery) newChild(u *unit, sent gitops.Held) *unit {
	child := d.newUnit(u.root, u, u.placed(sent.Object))
	if len(sent.Twin) > 0 {
		child.twin = u.placed(sent.In(standin.Second)).Content
	}
	return child
}

// identity is the same for a declaration wherever it is met.
func (u *unit) identity() string {
	if argocd.IsApplication(u.object) {
		// One that manages itself may have been applied with a namespace, and be written without.
		return u.object.Ref() + " " + u.Cluster + " " + gitops.Sum(u.object)
	}
	return u.Key + " " + u.Cluster + " " + gitops.Sum(u.object)
}
