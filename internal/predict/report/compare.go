package report

import (
	"slices"
	"strings"

	"github.com/signalbox-dev/signalbox/internal/predict/admission"
)

// place is a rule applied to an object. The request is no part of it, since only the head is
// judged as an update.
type place struct{ policy, rule, namespace, resource string }

func (f Finding) place() place { return place{f.Policy, f.Rule, f.Namespace, f.Resource} }

// object is the finding's place, whatever the rule.
func (f Finding) object() place { return place{namespace: f.Namespace, resource: f.Resource} }

// identity is what two findings share if they are the same.
type identity struct {
	place
	result  admission.Result
	message string
}

func (f Finding) exactly() identity { return identity{f.place(), f.Result, f.Message} }

// roughly leaves out the message, which may quote a value that changes with every release.
func (f Finding) roughly() identity { return identity{place: f.place(), result: f.Result} }

// Compare marks the environment's findings as new or existing, given those of the base commit,
// and keeps the rest of the base's as fixed. Where either side was not judged, it claims nothing.
func (e *Environment) Compare(base []Finding) {
	inBase, inHead := index(base, Finding.exactly), index(e.Findings, Finding.exactly)
	gone := slices.DeleteFunc(slices.Clone(base), func(f Finding) bool { return inHead[f.exactly()] > 0 })
	reworded, baseJudged := index(gone, Finding.roughly), judged(base)
	for i := range e.Findings {
		finding := &e.Findings[i]
		switch {
		case inBase[finding.exactly()] > 0:
			finding.Status = Existing
		case reworded[finding.roughly()] > 0:
			reworded[finding.roughly()]--
			finding.Status = Existing
		case baseJudged:
			finding.Status = New
		}
	}
	e.Fixed = nil
	if judged(e.Findings) {
		e.Fixed = e.cured(gone, reworded)
	}
}

// cured returns those of the vanished findings that no other has taken the place of.
func (e *Environment) cured(gone []Finding, unmatched map[identity]int) []Finding {
	// A warning that became a denial is not fixed, nor is a denial that became undecided.
	worsened := map[place]bool{}
	// An object that is refused makes no pods, and one that a built-in stage refuses may meet no policy.
	refused, stopped := map[place]bool{}, map[place]bool{}
	for _, finding := range e.Findings {
		if finding.Status != Existing && finding.Result != admission.Warn {
			worsened[finding.place()] = true
		}
		if finding.Result == admission.Deny && finding.Operation != admission.Update && finding.Operation != admission.CreatePod {
			refused[finding.object()] = true
			stopped[finding.object()] = stopped[finding.object()] || finding.Status != Existing && !strings.Contains(finding.Policy, "/")
		}
	}
	var fixed []Finding
	for _, finding := range gone {
		unseen := stopped[finding.object()] || refused[finding.object()] && finding.Operation == admission.CreatePod
		if unmatched[finding.roughly()] > 0 && !worsened[finding.place()] && !unseen {
			unmatched[finding.roughly()]--
			finding.Status, finding.File, finding.Line = Fixed, "", 0
			fixed = append(fixed, finding)
		}
	}
	return fixed
}

func index(findings []Finding, key func(Finding) identity) map[identity]int {
	counts := make(map[identity]int, len(findings))
	for _, finding := range findings {
		counts[key(finding)]++
	}
	return counts
}

// judged reports whether the findings come from judging objects, and not from a stage that failed.
func judged(findings []Finding) bool {
	return !slices.ContainsFunc(findings, func(f Finding) bool { return f.Result == admission.Error && f.Resource == "" })
}
