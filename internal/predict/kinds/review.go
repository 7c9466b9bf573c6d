package kinds

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/predict/finding"
	"github.com/signalbox-dev/signalbox/internal/text/lazy"
)

// Fault is what is wrong with one field of an object.
type Fault struct {
	Result        finding.Result
	Rule          string
	Field, Reason string
}

// The rules of faults.
const (
	UnknownField  = "unknown-field"
	RequiredField = "required-field"
	BadDuration   = "duration"
)

// Review returns the faults of an object's spec that can be seen in it as it is written.
// Flux applies server-side, which refuses an unknown field; Argo CD has it dropped.
func Review(object manifest.Object) []Fault {
	k, ok := find(object.Group(), object.Kind())
	if !ok {
		return nil
	}
	r := &review{strict: k.group != argoGroup, isCurrent: object.APIVersion() == k.group+"/"+k.versions[0]}
	r.value(k.schema, "spec", object.Content["spec"])
	return r.faults
}

type review struct {
	strict, isCurrent bool
	faults            []Fault
}

var durationForm = lazy.Regexp(DurationPattern)

func (r *review) value(field node, path string, value any) {
	if text := fmt.Sprint; field["pattern"] == DurationPattern && value != nil {
		// Flux may yet replace a variable.
		if !strings.Contains(text(value), "${") && !durationForm().MatchString(text(value)) {
			r.add(finding.Deny, BadDuration, path, "is not a duration; write it in ms, s, m or h, as in 1h30m")
		}
	}
	items, _ := value.([]any)
	for i, item := range items {
		r.value(itemOf(field), fmt.Sprintf("%s[%d]", path, i), item)
	}
	properties := manifest.Map(field, "properties")
	given, isMap := value.(map[string]any)
	if !isMap || properties == nil {
		return
	}
	for _, name := range manifest.Strings(field, "required") {
		isAsked := r.isCurrent || path == "spec"
		if isAsked && given[name] == nil && manifest.Field(properties, name, "default") == nil {
			r.faults = append(r.faults, Lacks(path+"."+name))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if below := manifest.Map(properties, name); below != nil {
			r.value(below, path+"."+name, given[name])
		} else if r.isCurrent || !slices.Contains(strings.Fields(retired), name) {
			r.unknown(path+"."+name, meant(name, slices.Sorted(maps.Keys(properties))))
		}
	}
}

// Lacks is the fault of a required field. A patch or a mutating policy that is not seen may still add it.
func Lacks(field string) Fault {
	const reason = " is required, so this is refused unless something on the cluster fills it in; add it"
	return Fault{finding.Undecided, RequiredField, field, field + reason}
}

func (r *review) add(result finding.Result, rule, field, reason string) {
	r.faults = append(r.faults, Fault{result, rule, field, field + " " + reason})
}

func (r *review) unknown(field, meant string) {
	switch {
	case r.strict && meant != "":
		r.add(finding.Deny, UnknownField, field, "is not a field, and server-side apply refuses it; write "+meant)
	case r.strict:
		r.add(finding.Undecided, UnknownField, field,
			"is not a known field, so this is refused unless the cluster's CRD is newer; correct or remove it")
	case meant != "":
		r.add(finding.Warn, UnknownField, field, "is not a field, and has no effect; write "+meant)
	default:
		r.add(finding.Warn, UnknownField, field, "is not a known field, and has no effect; correct or remove it")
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
