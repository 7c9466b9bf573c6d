package gitops

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/predict/finding"
	"github.com/signalbox-dev/signalbox/internal/predict/kinds"
	"github.com/signalbox-dev/signalbox/internal/predict/trace"
)

// Oppose records what the deployer has against a field of an object, once.
func (s *Site) Oppose(result finding.Result, rule string, object manifest.Object, field, format string, args ...any) {
	objection := finding.Finding{
		Result: result, Policy: finding.StageDeployer, Rule: rule, Resource: object.Ref(),
		Message: fmt.Sprintf(format, args...),
	}
	if len(s.Objections) < maxRemarks && !slices.ContainsFunc(s.Objections, objection.Repeats) {
		cause := trace.Cause{Object: object, Field: field, Inputs: []string{s.File}}
		s.Objections = append(s.Objections, objection.At(s.Commit.tracer.Locate(cause)))
	}
}

// Review holds an object of a deployer's to the schema of its kind. For a declaration that no
// environment sends, it is the only judge.
func (s *Site) Review(object manifest.Object) {
	versions := kinds.Versions(object.Group(), object.Kind())
	if _, version, _ := strings.Cut(object.APIVersion(), "/"); versions != nil && !slices.Contains(versions, version) {
		const format = "there is no %s in %s; write %s"
		newest := object.Group() + "/" + versions[0]
		s.Oppose(finding.Deny, "version", object, "apiVersion", format, object.Kind(), object.APIVersion(), newest)
	}
	name := manifest.String(object.Content, "metadata", "name")
	if name != "" && !HasVariable(name) && validation.IsDNS1123Subdomain(name) != nil {
		const message = "metadata.name is not valid; use at most 253 lower-case letters, digits, hyphens and dots"
		s.Oppose(finding.Deny, "name", object, "metadata.name", message)
	}
	labels := object.Labels()
	for _, label := range slices.Sorted(maps.Keys(labels)) {
		if value := labels[label]; !HasVariable(value) && validation.IsValidLabelValue(value) != nil {
			const format = "the value of the label %s is not valid; use at most 63 letters, digits, hyphens, " +
				"underscores and dots, or make it an annotation"
			s.Oppose(finding.Deny, "label", object, "metadata.labels", format, label)
		}
	}
	for _, fault := range kinds.Review(object) {
		s.Oppose(fault.Result, fault.Rule, object, fault.Field, "%s", fault.Reason)
	}
}

// HasVariable reports whether Flux may yet replace a part of the text.
func HasVariable(text string) bool { return strings.Contains(text, "${") }

// Lacks reports a required field.
func (s *Site) Lacks(object manifest.Object, field string) {
	fault := kinds.Lacks(field)
	s.Oppose(fault.Result, fault.Rule, object, field, "%s", fault.Reason)
}
