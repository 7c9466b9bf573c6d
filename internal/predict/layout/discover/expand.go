package discover

import (
	"context"
	"fmt"
	"slices"

	"github.com/signalbox-dev/signalbox/internal/predict/layout/standin"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/predict/layout/argocd"
	"github.com/signalbox-dev/signalbox/internal/predict/layout/flux"
	"github.com/signalbox-dev/signalbox/internal/predict/layout/gitops"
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
				d.controllers[r.clusterDir] = flux.NewControllers(d.Settings.Flux, d.scan.tree, r.clusterDir)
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
	d.claims.addUnit(u)
	if u.parent == nil && r.form == plain && !r.listed {
		// Its declarations are roots of their own.
		return nil
	}
	var children []*unit
	for _, sent := range u.sent() {
		object := sent.Object
		if d.inventory.add(u, sent); !isDeclaration(object) {
			continue
		}
		child := d.newUnit(r, u, u.placed(object))
		if len(sent.Twin) > 0 {
			child.twin = u.placed(sent.In(standin.Second)).Content
		}
		identity := child.Key + " " + child.Cluster + " " + gitops.Sum(object)
		if argocd.IsApplication(object) {
			// One that manages itself may have been applied with a namespace, and be written without.
			identity = object.Ref() + " " + child.Cluster + " " + gitops.Sum(object)
		}
		if !r.followed[identity] {
			r.followed[identity], children = true, append(children, child)
		}
	}
	return children
}
