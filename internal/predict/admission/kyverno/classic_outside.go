package kyverno

import (
	"slices"
	"strings"

	kyvernov1 "github.com/kyverno/kyverno/api/kyverno/v1"
)

// probeManifestRules turns each rule that verifies a manifest's signature into one that fails wherever it
// applies, and returns their names. The engine then tells us, by its own matching, where one would have run.
func probeManifestRules(spec *kyvernov1.Spec) (names []string) {
	for i := range spec.Rules {
		if rule := &spec.Rules[i]; rule.HasVerifyManifests() {
			names = append(names, rule.Name)
			rule.Validation = &kyvernov1.Validation{
				Deny: &kyvernov1.Deny{}, AllowExistingViolations: new(false),
				FailureAction: rule.Validation.FailureAction, FailureActionOverrides: rule.Validation.FailureActionOverrides,
			}
		}
	}
	return names
}

// writtenName returns the name of the rule that a generated one was made from.
func writtenName(rule string) string {
	return strings.TrimPrefix(strings.TrimPrefix(rule, "autogen-cronjob-"), "autogen-")
}

// isProbe allows for the cut that Kyverno makes in long generated names.
func (p *classicPolicy) isProbe(name string) bool {
	const longestName = 63
	return slices.ContainsFunc(p.probes, func(written string) bool {
		return written == writtenName(name) || len(name) == longestName && strings.HasPrefix(written, writtenName(name))
	})
}
