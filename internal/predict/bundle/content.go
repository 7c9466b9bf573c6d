package bundle

import (
	"fmt"
	"slices"
	"strings"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/predict/admission"
	"github.com/signalbox-dev/signalbox/internal/text/phrase"
)

// content is what a path holds.
type content struct {
	objects []manifest.Object
	notes   []string
	// foreign are files that hold something other than Kubernetes objects.
	foreign []string
}

// identity is what a cluster holds only one of.
type identity struct{ group, kind, namespace, name string }

func identify(object manifest.Object) identity {
	return identity{object.Group(), object.Kind(), object.Namespace(), object.Name()}
}

// merge joins the parts of one path. Nothing says which of two versions of a policy the cluster
// holds, so that is an error.
func merge(parts []content) (content, error) {
	var all content
	first := map[identity]manifest.Object{}
	for _, part := range parts {
		all.notes, all.foreign = append(all.notes, part.notes...), append(all.foreign, part.foreign...)
		for _, object := range part.objects {
			if isMistypedPolicy(object) {
				return content{}, mistyped(object)
			}
			earlier, repeated := first[identify(object)]
			switch {
			case !repeated:
				first[identify(object)] = object
			case manifest.SameContent(earlier, object):
				continue
			case admission.KindOf(object).IsPolicy():
				const fix = "remove one, or name only the directory that the cluster is given"
				return content{}, fmt.Errorf("%s is defined differently in %s and %s; %s",
					object.Ref(), earlier.Position(), object.Position(), fix)
			}
			all.objects = append(all.objects, object)
		}
	}
	all.note("Files among the policies are not Kubernetes objects, and were left out", all.foreign)
	all.note("Not read, though they may install more policies", refsWhere(all.objects, deploysOthers))
	unknown := refsWhere(all.objects, isUnknownPolicy)
	all.note("Not evaluated, as they are no kind of admission policy that signalbox knows", unknown)
	return all, nil
}

// overlay adds another path's content, whose objects replace their namesakes.
func (c *content) overlay(other content) {
	replaced := map[identity]bool{}
	for _, object := range other.objects {
		replaced[identify(object)] = true
	}
	c.objects = slices.DeleteFunc(c.objects, func(o manifest.Object) bool { return replaced[identify(o)] })
	c.objects, c.notes = append(c.objects, other.objects...), append(c.notes, other.notes...)
}

// check refuses content by which everything would pass.
func (c *content) check(where string) error {
	if slices.ContainsFunc(c.objects, admission.BearsOnAdmission) {
		return nil
	}
	const fix = "correct the path, or say that the cluster has none"
	return fmt.Errorf("%s: %w, nor anything else that admission reads; %s", where, ErrEmpty, fix)
}

func (c *content) bundle(source Source) (Bundle, error) {
	c.noteUnbound()
	bundle, err := New(source, c.objects)
	bundle.Notes = c.notes
	return bundle, err
}

// noteUnbound names the API server's policies that judge nothing, since no binding names them.
func (c *content) noteUnbound() {
	bound := map[string]bool{}
	for _, o := range c.objects {
		if kind, isBinding := strings.CutSuffix(o.Kind(), "Binding"); isBinding && o.Group() == admission.NativeGroup {
			bound[kind+"/"+manifest.String(o.Content, "spec", "policyName")] = true
		}
	}
	c.note("Without effect, as no binding names them", refsWhere(c.objects, func(o manifest.Object) bool {
		return o.Group() == admission.NativeGroup && strings.HasSuffix(o.Kind(), "AdmissionPolicy") && !bound[o.Ref()]
	}))
}

func (c *content) note(text string, names []string) {
	const shown = 5
	if len(names) > 0 {
		c.notes = append(c.notes, text+": "+phrase.Some(names, shown)+".")
	}
}

func refsWhere(objects []manifest.Object, matches func(manifest.Object) bool) []string {
	var refs []string
	for _, object := range objects {
		if matches(object) {
			refs = append(refs, object.Ref())
		}
	}
	return refs
}

func deploysOthers(o manifest.Object) bool {
	return o.Is("argoproj.io", "Application") || o.Is("argoproj.io", "ApplicationSet") ||
		o.Is("helm.toolkit.fluxcd.io", "HelmRelease") || o.Is("kustomize.toolkit.fluxcd.io", "Kustomization")
}

// isMistypedPolicy picks an object that has a policy's rules and half of a policy's type. Leaving it
// out would pass all that it is there to refuse.
func isMistypedPolicy(o manifest.Object) bool {
	if admission.KindOf(o).IsPolicy() {
		return false
	}
	if isMeantForGatekeeper(o) {
		return true
	}
	hasRules := slices.ContainsFunc([]string{"rules", "validations", "mutations", "policyName"},
		func(field string) bool { return manifest.Field(o.Content, "spec", field) != nil })
	// Many operators have a kind that is named just Policy.
	namedAsOne := o.Kind() != "Policy" && slices.ContainsFunc(policyGroups(),
		func(group string) bool { return admission.GroupKind{Group: group, Kind: o.Kind()}.IsPolicy() })
	return hasRules && (namedAsOne || isUnknownPolicy(o))
}

// isMeantForGatekeeper picks an object with the spec of a template, a mutator or a constraint, and a group
// that has Gatekeeper's name or a template's kind.
func isMeantForGatekeeper(o manifest.Object) bool {
	hasRules := slices.ContainsFunc([]string{"targets", "location", "templateSource", "match", "parameters"},
		func(field string) bool { return manifest.Field(o.Content, "spec", field) != nil })
	return hasRules && (strings.Contains(o.Group(), "gatekeeper.") || o.Kind() == admission.TemplateKind.Kind)
}

func mistyped(o manifest.Object) error {
	const format = "%s: %s is written as a policy, but %s has no policy kind %s that signalbox knows; " +
		"correct its apiVersion or kind"
	return fmt.Errorf(format, o.Position(), o.Ref(), o.APIVersion(), o.Kind())
}

func policyGroups() []string {
	return []string{admission.NativeGroup, admission.KyvernoGroup, admission.KyvernoCELGroup}
}

// isUnknownPolicy picks the other kinds of the policy groups. Kinds that only act after admission are no loss.
func isUnknownPolicy(o manifest.Object) bool {
	kind := admission.KindOf(o)
	later := []string{"CleanupPolicy", "DeletingPolicy", "GeneratingPolicy", "GlobalContextEntry"}
	afterwards := slices.ContainsFunc(later, func(suffix string) bool { return strings.HasSuffix(kind.Kind, suffix) })
	return !kind.IsPolicy() && !afterwards && slices.Contains(policyGroups(), kind.Group)
}
