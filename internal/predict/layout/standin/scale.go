package standin

import (
	"slices"
	"strings"
	"sync"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/predict/finding"
	"github.com/signalbox-dev/signalbox/internal/predict/layout"
)

// podSecurity tells all of a pod's faults in one message, so that a change in it shows nothing.
const podSecurity = "PodSecurity"

// Scale tells which of an environment's denials rest on its stand-ins.
type Scale struct {
	fields   map[string][]layout.StandIn
	policies []manifest.Object
	first    denials
	second   func() denials
}

// denials are by "Kind/name".
type denials map[string][]finding.Finding

func denialsAmong(findings []finding.Finding) denials {
	all := denials{}
	for _, found := range findings {
		if found.Result == finding.Deny {
			all[found.Resource] = append(all[found.Resource], found)
		}
	}
	return all
}

// NewScale takes what was found of an environment, and the policies that it was judged by. If it
// must, it calls judge once, with other values in the stand-ins' fields.
func NewScale(
	environment layout.Environment, findings []finding.Finding, policies []manifest.Object,
	judge func(layout.Environment) []finding.Finding,
) *Scale {
	s := &Scale{fields: map[string][]layout.StandIn{}, policies: policies, first: denialsAmong(findings)}
	for _, field := range environment.StandIns {
		s.fields[field.Resource] = append(s.fields[field.Resource], field)
	}
	s.second = sync.OnceValue(func() denials {
		environment.Objects = s.twins(environment.Objects)
		return denialsAmong(judge(environment))
	})
	return s
}

// twins keep their names, by which their findings are known.
func (s *Scale) twins(objects []manifest.Object) []manifest.Object {
	twins := slices.Clone(objects)
	for i, object := range objects {
		if len(s.fields[object.Ref()]) > 0 {
			twins[i] = object.Clone()
		}
		for _, field := range s.fields[object.Ref()] {
			isIdentity := slices.Contains([]string{"", "metadata.name", "metadata.namespace"}, strings.Join(field.Path, "."))
			if field.Namespace == object.Namespace() && !isIdentity {
				set(twins[i].Content, field.Path, field.Other)
			}
		}
	}
	return twins
}

// Depends reports whether a denial might not be made of the real values.
func (s *Scale) Depends(denial finding.Finding) bool {
	if len(s.fields) == 0 {
		return false
	}
	fields := slices.DeleteFunc(slices.Clone(s.fields[denial.Resource]), func(field layout.StandIn) bool {
		return field.Namespace != "" && denial.Namespace != "" && field.Namespace != denial.Namespace
	})
	atFault := strings.NewReplacer("[", ".", "]", "").Replace(denial.Field) + "."
	if slices.ContainsFunc(fields, func(field layout.StandIn) bool {
		return len(field.Path) == 0 || strings.HasPrefix(atFault, dotted(field))
	}) {
		return true
	}
	second := s.second()[denial.Resource]
	if !slices.ContainsFunc(second, sameRule(denial)) {
		// Unless another stage refused the twin before this one saw it.
		return !slices.ContainsFunc(second, func(other finding.Finding) bool {
			return !slices.ContainsFunc(s.first[denial.Resource], sameRule(other))
		})
	}
	reworded := !slices.ContainsFunc(second, denial.Repeats)
	words, isPolicy := wordsOfRule(denial, s.policies)
	if !isPolicy {
		return reworded && denial.Policy != podSecurity
	}
	// A policy that asks for one value refuses every stand-in alike.
	return slices.ContainsFunc(fields, func(field layout.StandIn) bool {
		isBeside := denial.Field != "" && !strings.HasPrefix(dotted(field), atFault)
		return !isBeside && words.reads(field.Path, reworded)
	})
}

func dotted(field layout.StandIn) string { return strings.Join(field.Path, ".") + "." }

func sameRule(one finding.Finding) func(finding.Finding) bool {
	return func(other finding.Finding) bool { return one.Policy == other.Policy && one.Rule == other.Rule }
}
