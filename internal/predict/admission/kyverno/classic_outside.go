package kyverno

import (
	"slices"
	"strings"

	kyvernov1 "github.com/kyverno/kyverno/api/kyverno/v1"
	"github.com/kyverno/kyverno/ext/wildcard"
	enginecontext "github.com/kyverno/kyverno/pkg/engine/context"
)

// outsideRule is a rule that verifies signatures.
type outsideRule struct {
	needs string
	// images are the patterns of the images that it verifies; nil for a rule on the manifest.
	images []string
}

// probeOutsideRules turns each rule that verifies signatures into one that fails wherever it
// applies. The engine then tells us, by its own matching, where such a rule would have run.
func probeOutsideRules(spec *kyvernov1.Spec) map[string]outsideRule {
	outside := map[string]outsideRule{}
	for i := range spec.Rules {
		rule := &spec.Rules[i]
		probe := &kyvernov1.Validation{Deny: &kyvernov1.Deny{}, AllowExistingViolations: new(false)}
		switch {
		case rule.HasVerifyManifests():
			outside[rule.Name] = outsideRule{needs: "the manifest's signature to be verified"}
			probe.FailureAction, probe.FailureActionOverrides = rule.Validation.FailureAction, rule.Validation.FailureActionOverrides
		case rule.HasVerifyImages():
			images := []string{}
			for _, verification := range rule.VerifyImages {
				images = append(images, verification.Convert().ImageReferences...)
				if probe.FailureAction == nil || !probe.FailureAction.Enforce() {
					probe.FailureAction = verification.FailureAction
				}
			}
			outside[rule.Name] = outsideRule{needs: "a registry, to verify the images", images: images}
			if len(rule.ImageExtractors) > 0 {
				outside[rule.Name] = outsideRule{needs: "a registry, to verify the images"}
			}
			rule.VerifyImages, rule.ImageExtractors = nil, nil
		default:
			continue
		}
		rule.Validation = probe
	}
	return outside
}

// writtenName returns the name of the rule that a generated one was made from.
func writtenName(rule string) string {
	return strings.TrimPrefix(strings.TrimPrefix(rule, "autogen-cronjob-"), "autogen-")
}

// outsideRule allows for the cut that Kyverno makes in long generated names.
func (p *classicPolicy) outsideRule(name string) (outsideRule, bool) {
	const longestName = 63
	for written, rule := range p.outside {
		if written == writtenName(name) || len(name) == longestName && strings.HasPrefix(written, writtenName(name)) {
			return rule, true
		}
	}
	return outsideRule{}, false
}

func (o outsideRule) appliesTo(object enginecontext.Interface) bool {
	if o.images == nil {
		return true
	}
	for _, containers := range object.ImageInfo() {
		for _, image := range containers {
			if slices.ContainsFunc(o.images, func(pattern string) bool {
				return strings.Contains(pattern, "{{") || wildcard.Match(pattern, image.String())
			}) {
				return true
			}
		}
	}
	return false
}
