package cluster

import (
	"fmt"
	"slices"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/predict/admission"
	"github.com/signalbox-dev/signalbox/internal/predict/admission/lookup"
)

// checkNames refuses a CRD that asks for a name which another of its group holds. It is stored, but never served.
func (s *syncing) checkNames(a *attempt) {
	if a.entry.GroupKind != admission.DefinitionKind || a.verb == "" {
		return
	}
	if s.named == nil {
		s.named = map[string][]admission.Key{}
		for _, definition := range slices.Concat(s.view.All(admission.DefinitionKind), s.entries) {
			for _, name := range namesOf(definition) {
				s.named[name] = append(s.named[name], definition.Key)
			}
		}
	}
	for _, name := range namesOf(a.entry) {
		for _, key := range s.named[name] {
			if other := s.view.Find(key); key != a.entry.Key && other != nil && slices.Contains(namesOf(other), name) {
				const format = "the name %s is taken by %s, so the kind would never be served; choose another"
				a.own.Violation(allocation, true, fmt.Sprintf(format, name, key), "spec.names")
				return
			}
		}
	}
}

func namesOf(definition *lookup.Entry) []string {
	if definition.GroupKind != admission.DefinitionKind {
		return nil
	}
	spec := manifest.Map(definition.Source.Content, "spec")
	names := slices.Clone(manifest.Strings(spec, "names", "shortNames"))
	for _, field := range []string{"plural", "singular", "kind"} {
		if name := manifest.String(spec, "names", field); name != "" {
			names = append(names, name)
		}
	}
	for i := range names {
		names[i] += "." + manifest.String(spec, "group")
	}
	return names
}

// checkNodePorts refuses a port that another Service holds.
func (s *syncing) checkNodePorts(a *attempt) {
	wanted := admission.NodePorts(a.entry.Source)
	if a.old != nil {
		held := admission.NodePorts(a.old.Source)
		wanted = slices.DeleteFunc(wanted, func(port int64) bool { return slices.Contains(held, port) })
	}
	if len(wanted) == 0 {
		return
	}
	for _, other := range s.view.All(admission.ServiceKind) {
		for _, port := range admission.NodePorts(other.Source) {
			if other.Key != a.entry.Key && slices.Contains(wanted, port) {
				a.own.Violation(allocation, true,
					fmt.Sprintf("node port %d is already allocated, to %s; choose another", port, other.Key), "spec.ports")
			}
		}
	}
}
