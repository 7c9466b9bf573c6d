package discover

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/predict/admission"
	"github.com/signalbox-dev/signalbox/internal/predict/finding"
	"github.com/signalbox-dev/signalbox/internal/predict/layout"
	"github.com/signalbox-dev/signalbox/internal/predict/layout/argocd"
	"github.com/signalbox-dev/signalbox/internal/predict/layout/flux"
	"github.com/signalbox-dev/signalbox/internal/predict/layout/standin"
)

// environments adds those of all roots to others, and sorts them by name.
func (d *discovery) environments(others []layout.Environment) []layout.Environment {
	d.settleRoots()
	d.opposeSharedApplications()
	var units []*unit
	for _, r := range d.roots {
		for _, u := range r.units {
			if !r.dropped && d.keeps(u) {
				units = append(units, u)
			}
		}
	}
	names, keys := map[string]bool{}, map[string]bool{}
	for _, environment := range others {
		names[environment.Name] = true
	}
	clashing, usesFlux := name(units, names), len(d.scan.objects(flux.Configures)) > 0
	for _, u := range units {
		u.Key, u.Installation = unique(u.Key, keys), u.installation(clashing)
		if u.Undeployed = u.root.undeployed; u.Inferred && usesFlux {
			// A Kustomization that lies elsewhere may substitute them.
			u.StandIns = slices.Concat(u.StandIns, standin.Placeholders(u.Objects))
		}
		if u.parent != nil && argocd.IsApplicationSet(u.parent.object) {
			u.Warnings = append(u.Warnings, u.parent.Warnings...)
			u.Objections = append(u.Objections, u.parent.Objections...)
		}
	}
	introduceNeighbours(units)
	for _, u := range units {
		others = append(others, u.Environment)
	}
	slices.SortStableFunc(others, func(a, b layout.Environment) int { return cmp.Compare(a.Name, b.Name) })
	return others
}

// settleRoots drops the roots that others deploy, and marks those that nothing does.
func (d *discovery) settleRoots() {
	// The later of two roots that deploy each other is the one to go.
	for _, r := range slices.Backward(d.roots) {
		r.dropped = r.dropped || !r.listed && d.claims.reach(r)
	}
	d.markUndeployed()
}

// keeps reports whether a unit is an environment to check, and notes why where it is not.
func (d *discovery) keeps(u *unit) bool {
	isInferred := u.parent == nil && u.Inferred
	switch {
	case u.excluded, u.isEnvironment() && d.Settings.OnlyListed && !u.listed:
		d.excluded = append(d.excluded, u.Name)
	case argocd.IsApplicationSet(u.object) && !u.isEnvironment() && len(u.Generated) == 0:
		d.notes = append(d.notes, fmt.Sprintf("%s in %s generates no Application.", u.object.Ref(), u.File))
	case isInferred && arePolicies(u.Objects):
		d.policies = append(d.policies, u.Name)
	default:
		return u.isEnvironment() && (!isInferred || !d.claims.reachItself(u.root))
	}
	return false
}

// arePolicies reports whether a directory that no deployer names is what environments are judged by:
// it holds policies, and nothing that those or the API server would not read.
func arePolicies(objects []manifest.Object) bool {
	hasPolicy := slices.ContainsFunc(objects, func(o manifest.Object) bool { return admission.KindOf(o).IsPolicy() })
	return hasPolicy && len(admission.SelectForBundle(objects)) == len(objects)
}

// installation is empty for what is known to share its cluster with all else that names that cluster.
func (u *unit) installation(clashing map[string]bool) string {
	r := u.root
	if r.undeployed {
		return r.name + " " + r.anchor
	}
	if r.apart {
		return r.scope
	}
	if u.mapped || r.Cluster != "" || r.form == declarations && r.clusterDir == "" && !clashing[r.scope] {
		return ""
	}
	return r.scope
}

// opposeSharedApplications objects to an Application that two sets generate: the second cannot own it.
func (d *discovery) opposeSharedApplications() {
	first := map[[4]string]*unit{}
	for _, r := range d.roots {
		for _, set := range r.units {
			if r.dropped || r.undeployed {
				break
			}
			for _, made := range set.Generated {
				key := [4]string{r.scope, set.Cluster, made.Namespace(), made.Name()}
				if first[key] == nil {
					first[key] = set
				} else if first[key].object.Name() != set.object.Name() {
					set.opposeSharing(made, first[key])
					first[key].opposeSharing(made, set)
				}
			}
		}
	}
}

func (u *unit) opposeSharing(application manifest.Object, other *unit) {
	// Files that are applied by hand may be for different installations of Argo CD.
	result := finding.Warn
	if u.root == other.root {
		result = finding.Deny
	}
	const format = "%s generates %s too, and only one set can own it; give them different names"
	u.Oppose(result, "owner", u.object, "spec.template.metadata.name", format, other.object.Ref(), application.Ref())
}
