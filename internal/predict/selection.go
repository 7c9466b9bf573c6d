package predict

import (
	"cmp"
	"context"
	"slices"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/predict/admission"
	"github.com/signalbox-dev/signalbox/internal/predict/layout"
	"github.com/signalbox-dev/signalbox/internal/predict/layout/argocd"
	"github.com/signalbox-dev/signalbox/internal/predict/layout/discover"
	"github.com/signalbox-dev/signalbox/internal/predict/layout/flux"
	"github.com/signalbox-dev/signalbox/internal/predict/neighbours"
	"github.com/signalbox-dev/signalbox/internal/predict/report"
)

// defaultSelectFrom is the number of files below which choosing what to render saves nothing.
const defaultSelectFrom = 100

// judged is what a change's environments have come to.
type judged struct {
	head         layout.Found
	pairs        []pair
	environments []report.Environment
	notes        []string
	exit         *secrets
}

// judgeSelected renders what the change touches, and judges it. Whenever that turns out to need, or to
// bear on, an environment that was left out, it starts again with more; no render is done twice.
func (r *run) judgeSelected(ctx context.Context, selectFrom int) (j judged, err error) {
	var selection *discover.Selection
	if r.Before != nil {
		selection = discover.Select(r.Before, r.After, cmp.Or(selectFrom, defaultSelectFrom))
	}
	for {
		if j.head, err = r.discover(ctx, r.After, selection); err != nil {
			return j, err
		}
		var base layout.Found
		if j.notes = j.head.Notes; r.Before != nil {
			if base, err = r.discover(ctx, r.Before, selection); err != nil {
				const note = "The base commit could not be read, so every environment was judged as new: "
				j.notes = append(j.notes, note+err.Error())
			}
		}
		j.pairs = r.touched(j.head, base)
		if selection.Defers() && selection.Widen(r.wantsOf(j.pairs)) {
			continue
		}
		j.exit = newSecrets(j.head, base)
		j.environments = r.judgeAll(ctx, j.pairs, j.exit)
		// Some things are looked for only while a sync is planned.
		if !selection.Defers() || !selection.Widen(r.lookedFor(), nil) {
			return j, nil
		}
	}
}

// wantsOf says what else the touched environments need rendered, and which of them are not rendered yet.
func (r *run) wantsOf(pairs []pair) (wants []layout.Want, deferred []string) {
	for _, c := range pairs {
		for _, side := range []*layout.Environment{c.head, c.base} {
			if side != nil && side.Deferred {
				deferred = append(deferred, cmp.Or(side.Key, side.Name))
			}
		}
		if subject := cmp.Or(c.head, c.base); !subject.Deferred {
			wants = append(wants, r.index.Around(subject, r.cluster(subject.Cluster).bundled()).Wants()...)
		}
		wants = append(wants, readersOf(c)...)
	}
	return append(wants, r.index.Users()...), deferred
}

// readersOf describes the environments that may read an object that a pair adds, alters or removes.
func readersOf(c pair) []layout.Want {
	var before, after []manifest.Object
	if c.base != nil {
		before = c.base.Objects
	}
	if c.head != nil {
		after = c.head.Objects
	}
	byRef := map[string][]manifest.Object{}
	for _, object := range slices.Concat(before, after) {
		ref := object.Namespace() + " " + object.Ref()
		byRef[ref] = append(byRef[ref], object)
	}
	var wants []layout.Want
	for _, versions := range byRef {
		if len(versions) == 2 && manifest.SameContent(versions[0], versions[1]) && len(before) > 0 && len(after) > 0 {
			continue
		}
		for _, object := range versions {
			switch kind := admission.KindOf(object); {
			case admission.DefinedBy(object) != nil, kind == admission.ProjectKind:
				// Any chart may ask which APIs are served.
				wants = append(wants, layout.Want{})
			case kind == admission.NamespaceKind:
				wants = append(wants, layout.Want{Namespace: object.Name()})
			case kind == admission.ConfigMapKind, kind == admission.SecretKind:
				wants = append(wants, layout.Want{Name: object.Name(), Namespace: object.Namespace()})
			case kind.Group != argocd.Group && !flux.IsKustomization(object) && !flux.IsHelmRelease(object):
				for _, name := range admission.MadeNames(object) {
					wants = append(wants, layout.Want{Name: name, Namespace: object.Namespace()})
				}
			}
		}
	}
	return wants
}

// lookedFor describes all that the syncs which were judged have asked of other environments.
func (r *run) lookedFor() (wants []layout.Want) {
	for around := range r.arounds.Range {
		wants = append(wants, around.(*neighbours.Around).Wants()...)
	}
	return wants
}
