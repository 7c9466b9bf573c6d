package authz

import (
	"iter"

	"github.com/signalbox-dev/signalbox/internal/resource"
	"github.com/signalbox-dev/signalbox/internal/text/sorted"
)

// permissionsOf spells a valid rule out. Wildcards stay, so that only a wildcard covers them.
func permissionsOf(namespace string, rule resource.Rule) iter.Seq[resource.Permission] {
	var verbs, kinds []string
	for _, word := range rule.Verbs {
		verbs = append(verbs, resource.VerbsMeant(word)...)
	}
	for _, word := range rule.Kinds {
		kind, _ := resource.CanonicalKind(word)
		kinds = append(kinds, kind)
	}
	names := rule.Names
	if names == nil {
		names = []string{""}
	}
	verbs, kinds = sorted.Distinct(verbs), sorted.Distinct(kinds)
	return func(yield func(resource.Permission) bool) {
		for _, verb := range verbs {
			for _, kind := range kinds {
				for _, name := range names {
					if !yield(resource.Permission{Verb: verb, Kind: kind, Namespace: namespace, Name: name}) {
						return
					}
				}
			}
		}
	}
}
