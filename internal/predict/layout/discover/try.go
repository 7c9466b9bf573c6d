package discover

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/predict/admission"
	"github.com/signalbox-dev/signalbox/internal/predict/finding"
	"github.com/signalbox-dev/signalbox/internal/predict/layout"
	"github.com/signalbox-dev/signalbox/internal/predict/layout/argocd"
	"github.com/signalbox-dev/signalbox/internal/predict/layout/gitops"
	"github.com/signalbox-dev/signalbox/internal/predict/layout/standin"
	"github.com/signalbox-dev/signalbox/internal/predict/render"
)

// try renders the unit, and reports false if it must wait for others.
func (d *discovery) try(ctx context.Context, u *unit) bool {
	if u.excluded || u.Deferred || u.gaveUp+u.waitsFor == gitops.Now && d.defers(u) {
		return true
	}
	site := d.renderOnce(ctx, u)
	if errors.Is(site.Err, gitops.ErrLater) {
		return false
	}
	if u.twins = nil; site.Guessed {
		second := d.renderVariant(ctx, u, standin.Second)
		if errors.Is(second.Err, gitops.ErrLater) {
			return false
		}
		u.twins = compare(&site, second)
	}
	switch {
	case u.parent == nil:
	case site.Err != nil:
		cause, r := layout.CauseOf(site.Err), u.root
		if r.form == chart && !r.listed && r.ValuesFiles == nil && (cause == layout.Missing || cause == layout.NeedsInput) {
			site.Err = layout.Because(layout.Undeclared, site.Err)
		}
		if u.parent.GuessedClusters && cause == layout.Missing {
			site.Err = layout.Because(layout.Unknowable, fmt.Errorf("its cluster is a guess, and for that %w", site.Err))
		}
		site.Err = fmt.Errorf("%w (%s in %s)", site.Err, u.object.Ref(), u.File)
	case len(site.Objects) == 0 && !argocd.IsApplicationSet(u.object):
		site.Note("%s in %s renders no object.", u.object.Ref(), u.File)
	}
	for i, objection := range site.Objections {
		// Both are often filled in from a cluster's labels, which a guess lacks.
		if u.parent != nil && u.parent.GuessedClusters && (objection.Rule == "label" || objection.Rule == "path") {
			site.Objections[i].Result = finding.Undecided
		}
	}
	if u.object.File != "" {
		site.ValuesFiles = append(site.ValuesFiles, u.object.File)
	}
	if u.user != "" {
		site.User = admission.User{Name: u.user}
	}
	u.Site = site
	return true
}

func (d *discovery) renderVariant(ctx context.Context, u *unit, variant standin.Variant) gitops.Site {
	files, recorder := d.Files.Record()
	site := gitops.Site{Environment: u.start, Commit: d.Commit, Files: files, Variant: variant}
	site.Around, site.Unfetched = cmp.Or(u.around, &gitops.Surroundings{}), &atomic.Bool{}
	object := u.object
	if site.Twin, site.Guessed = u.twin, u.twin != nil; site.Guessed && variant == standin.Second {
		object.Content, site.Twin = u.twin, u.object.Content
	}
	site.ClientSide = u.parent != nil && u.parent.appliesClientSide(object)
	site.Definition, site.Inputs = gitops.Sum(object), []manifest.Object{object}
	site.Inventory = func(need gitops.Need, matches func(manifest.Object) bool, name string) ([]gitops.Held, error) {
		site.LookedUp = true
		found, err := d.lookUp(u, variant, need, matches, name)
		if len(found) > 0 && !d.inventory.files[found[0].File] && d.scan.isUnlisted(found[0].File) {
			const format = "needs %s, but no kustomization lists %s; list it, unless it is applied by hand"
			first := found[0]
			site.Warn(render.Undecided("unlisted", fmt.Sprintf(format, first.Ref(), first.File)).At(first.File, first.Line))
		}
		return found, err
	}
	err := d.render(ctx, u, object, &site)
	if site.Reads, site.Err = recorder.Reads(), err; err != nil {
		site.Objects, site.MakesNamespace, site.Broken = nil, false, !site.Unfetched.Load()
	}
	return site
}

// compare records what rests on a stand-in in the first rendering, and returns the twins of what it sent.
func compare(first *gitops.Site, second gitops.Site) []map[string]any {
	if first.Err != nil && fmt.Sprint(first.Err) != fmt.Sprint(second.Err) {
		const format = "it rests on a value that only the cluster knows, and with a stand-in: %w"
		first.Err = layout.Because(layout.Unknowable, fmt.Errorf(format, first.Err))
	}
	for i, objection := range first.Objections {
		if objection.Result == finding.Deny && !slices.ContainsFunc(second.Objections, func(other finding.Finding) bool {
			return other.Message == objection.Message
		}) {
			first.Objections[i].Result = finding.Undecided
		}
	}
	sent, others := slices.Concat(first.Objects, first.Generated), slices.Concat(second.Objects, second.Generated)
	if second.Err != nil {
		others = standin.Guess(sent)
	}
	twins := standin.Pair(sent, others)
	for i, object := range first.Objects {
		if twins[i] != nil {
			standin.Fit(object, twins[i])
			first.StandIns = append(first.StandIns, standin.Fields(object, twins[i])...)
		}
	}
	return twins
}

// sent returns what the unit puts on its cluster, and what it generates.
func (u *unit) sent() []gitops.Held {
	objects := slices.Concat(u.Objects, u.Generated)
	all := make([]gitops.Held, len(objects))
	for i, object := range objects {
		if all[i].Object = object; u.twins != nil {
			all[i].Twin = u.twins[i]
		}
	}
	return all
}

// appliesClientSide reports whether one of the unit's objects, or the set that generates it, is applied so.
func (u *unit) appliesClientSide(object manifest.Object) bool {
	if argocd.IsApplicationSet(u.object) {
		return u.ClientSide
	}
	return argocd.IsApplication(u.object) && argocd.AppliesClientSide(u.object, object)
}
