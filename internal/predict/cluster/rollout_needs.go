package cluster

import (
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/predict/admission"
	"github.com/signalbox-dev/signalbox/internal/predict/admission/lookup"
)

// checkRollout says why Argo Rollouts would leave a Rollout alone, unless that is none of this change's doing.
func (s *syncing) checkRollout(a *attempt) {
	if a.entry.GroupKind != admission.RolloutKind {
		return
	}
	var known []fault
	if a.verb == "" && a.old != nil {
		known = rolloutFaults(s.before.view, a.old)
	}
	for _, found := range rolloutFaults(s.view, a.entry) {
		if !slices.Contains(known, found) {
			isMet := !found.onUpdates || changes(a, "template")
			a.start.Violation(argoRollouts, isMet, found.field+" "+found.message, found.field)
		}
	}
	// Its CRD has this rule, where that is known.
	if a.updates && a.kind.Unknown && changes(a, "selector") {
		a.start.Violation(argoRollouts, true, "spec.selector is immutable; keep it, or rename the Rollout", "spec.selector")
	}
	for _, need := range admission.RolloutNeeds(a.entry.Source, a.entry.Namespace) {
		if why := s.absence(need.Key); why != "" {
			a.start.Violation(missingSource(need.Key), true, need.String()+" "+why, need.Field)
		} else if other := s.otherRolloutOf(need.Key, a); other != nil {
			const format = "%s is that of %s, and only one Rollout can steer a Service; give this one its own"
			a.start.Violation(argoRollouts, true, fmt.Sprintf(format, need.Key, other.Key), need.Field)
		}
	}
}

// otherRolloutOf returns a Rollout that steers a Service which an attempt's starts to name, or nil.
func (s *syncing) otherRolloutOf(service admission.Key, a *attempt) *lookup.Entry {
	isIt := func(need admission.Named) bool { return need.Key == service }
	if service.GroupKind != admission.ServiceKind ||
		a.old != nil && slices.ContainsFunc(admission.RolloutNeeds(a.old.Source, a.old.Namespace), isIt) {
		return nil
	}
	if s.rolloutsNeeding == nil {
		s.rolloutsNeeding = map[admission.Key][]*lookup.Entry{}
		for _, entry := range s.entries {
			for _, need := range admission.RolloutNeeds(entry.Source, entry.Namespace) {
				s.rolloutsNeeding[need.Key] = append(s.rolloutsNeeding[need.Key], entry)
			}
		}
	}
	for _, other := range s.rolloutsNeeding[service] {
		if other.Key != a.entry.Key {
			return other
		}
	}
	return nil
}

// changes reports whether an attempt gives a field of its object's spec another value.
func changes(a *attempt, field string) bool {
	if a.old == nil {
		return false
	}
	before := manifest.Field(a.old.Source.Content, "spec", field)
	after := manifest.Field(a.entry.Source.Content, "spec", field)
	return before != nil && after != nil && !reflect.DeepEqual(before, after)
}

// recheckRollouts finds those that lose what they need after their own turn, or that had no turn.
func (s *syncing) recheckRollouts() {
	for _, a := range s.attempts {
		isSent := !a.Verb.OnlyAsks() && a.Verb != admission.Delete
		if isSent && s.view.Deployed(a.entry.Key) != nil && !a.refused() && !a.lacksPods() {
			s.checkRollout(a)
		}
	}
}

func rolloutFaults(view *lookup.View, rollout *lookup.Entry) (found []fault) {
	spec := manifest.Map(rollout.Source.Content, "spec")
	checkRolloutSpec(faults{found: &found, field: "spec"}, spec)
	labels := manifest.StringMap(spec, "template", "metadata", "labels")
	for _, need := range admission.RolloutNeeds(rollout.Source, rollout.Namespace) {
		service := view.Find(need.Key)
		if service != nil && need.GroupKind == admission.ServiceKind && spec["workloadRef"] == nil {
			checkSelects(faults{found: &found, field: need.Field}, service, labels)
		}
	}
	for _, analysis := range admission.AnalysesOf(rollout.Source, rollout.Namespace) {
		checkAnalysis(faults{found: &found, field: analysis.Field}, view, analysis)
	}
	return found
}

func checkSelects(f faults, service *lookup.Entry, labels map[string]string) {
	selector := manifest.StringMap(service.Source.Content, "spec", "selector")
	for _, name := range slices.Sorted(maps.Keys(selector)) {
		value, isSet := labels[name]
		f.when(name != rolloutHashLabel && (!isSet || value != selector[name]),
			"names %s, whose selector has a label that the pods do not, %s; make the two agree", service.Key, name)
	}
}

func checkAnalysis(f faults, view *lookup.View, analysis admission.Analysis) {
	given, isWhole := slices.Clone(analysis.Arguments), true
	var wanted []string
	for _, key := range analysis.Templates {
		template := view.Find(key)
		if template == nil {
			isWhole = false
			continue
		}
		spec := manifest.Map(template.Source.Content, "spec")
		isWhole = isWhole && spec["templates"] == nil
		for _, argument := range manifest.Maps(spec, "args") {
			name := manifest.String(argument, "name")
			if wanted = append(wanted, name); len(present(argument, "value", "valueFrom")) > 0 {
				given = append(given, name)
			}
		}
		for _, metric := range manifest.Maps(spec, "metrics") {
			isEndless := manifest.String(metric, "interval") != "" && (metric["count"] == nil || metric["count"] == int64(0))
			f.when(isEndless && !analysis.Background,
				"would never end: the metric %v of %s has an interval and no count; add one", metric["name"], key)
			count, _ := metric["count"].(int64)
			f.whenUpdated().when(count > 1 && manifest.String(metric, "interval") == "",
				"would abort each update: the metric %v of %s has a count and no interval; add one", metric["name"], key)
		}
	}
	for _, name := range wanted {
		f.when(isWhole && !slices.Contains(given, name), "gives no value for the argument %s of its template; add one", name)
	}
}
