package gitops

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/signalbox-dev/signalbox/internal/predict/finding"
	"github.com/signalbox-dev/signalbox/internal/predict/trace"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
)

// Schema is what a deployer's CRD asks of one kind. It stands in for the CRD, which is seldom in a
// repository, and for a declaration that no environment sends it is the only judge.
type Schema struct {
	Versions []string
	// Fields has the names in each map by its path, where a list adds no step. A ! ends a required one.
	Fields map[string]string
	// Strict says that the kind is applied server-side, which refuses a field that would otherwise be dropped.
	Strict bool
}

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

// Review holds an object to its schema.
func (s *Site) Review(object manifest.Object, schema Schema) {
	if _, version, _ := strings.Cut(object.APIVersion(), "/"); !slices.Contains(schema.Versions, version) {
		const format = "there is no %s in %s; write %s"
		newest := object.Group() + "/" + schema.Versions[0]
		s.Oppose(finding.Deny, "version", object, "apiVersion", format, object.Kind(), object.APIVersion(), newest)
	}
	name := manifest.String(object.Content, "metadata", "name")
	if name != "" && !HasVariable(name) && validation.IsDNS1123Subdomain(name) != nil {
		const message = "metadata.name is not valid; use at most 253 lower-case letters, digits, hyphens and dots"
		s.Oppose(finding.Deny, "name", object, "metadata.name", message)
	}
	s.reviewFields(object, schema, "spec", "spec", object.Content["spec"])
}

// HasVariable reports whether Flux may yet replace a part of the text.
func HasVariable(text string) bool { return strings.Contains(text, "${") }

// reviewFields looks at a value whose path is shown with the indexes that its key lacks.
func (s *Site) reviewFields(object manifest.Object, schema Schema, key, shown string, value any) {
	known := strings.Fields(schema.Fields[key])
	if len(known) == 0 {
		return
	}
	items, _ := value.([]any)
	for i, item := range items {
		s.reviewFields(object, schema, key, fmt.Sprintf("%s[%d]", shown, i), item)
	}
	fields, isMap := value.(map[string]any)
	if !isMap {
		return
	}
	for i, name := range known {
		var required bool
		if known[i], required = strings.CutSuffix(name, "!"); required && fields[known[i]] == nil {
			s.Lacks(object, shown+"."+known[i])
		}
	}
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		if slices.Contains(known, name) {
			s.reviewFields(object, schema, key+"."+name, shown+"."+name, fields[name])
		} else {
			s.reportUnknown(object, schema.Strict, shown+"."+name, meant(name, known))
		}
	}
}

// Lacks reports a required field. A patch or a mutating policy that is not seen here may still add it.
func (s *Site) Lacks(object manifest.Object, field string) {
	const format = "%s is required, so this is refused unless something on the cluster fills it in; add it"
	s.Oppose(finding.Undecided, "required-field", object, field, format, field)
}

func (s *Site) reportUnknown(object manifest.Object, strict bool, field, meant string) {
	const rule = "unknown-field"
	switch {
	case strict && meant != "":
		const format = "%s is not a field, and server-side apply refuses it; write %s"
		s.Oppose(finding.Deny, rule, object, field, format, field, meant)
	case strict:
		const format = "%s is not a known field, so this is refused unless the cluster's CRD is newer; correct or remove it"
		s.Oppose(finding.Undecided, rule, object, field, format, field)
	case meant != "":
		s.Oppose(finding.Warn, rule, object, field, "%s is not a field, and has no effect; write %s", field, meant)
	default:
		s.Oppose(finding.Warn, rule, object, field, "%s is not a known field, and has no effect; correct or remove it", field)
	}
}

// meant returns the known name that a slip of the fingers would turn into this one, or "".
func meant(name string, known []string) string {
	const shortName = 5
	for _, slips := range []int{1, 2} {
		for _, candidate := range known {
			if (slips == 1 || len(candidate) > shortName) && isWithin(slips, strings.ToLower(name), strings.ToLower(candidate)) {
				return candidate
			}
		}
	}
	return ""
}

// isWithin reports whether so many added, lost, wrong or swapped letters turn a into b.
func isWithin(slips int, a, b string) bool {
	for a != "" && b != "" && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	if a == "" || b == "" || slips == 0 {
		return len(a)+len(b) <= slips
	}
	swapped := len(a) > 1 && len(b) > 1 && a[0] == b[1] && a[1] == b[0]
	return isWithin(slips-1, a[1:], b) || isWithin(slips-1, a, b[1:]) ||
		isWithin(slips-1, a[1:], b[1:]) || swapped && isWithin(slips-1, a[2:], b[2:])
}
