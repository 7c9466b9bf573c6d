package report

import (
	"slices"
	"strings"

	"github.com/signalbox-dev/signalbox/internal/predict/finding"
)

// place is a rule applied to an object. The request is no part of it, since only the head is
// judged as an update.
type place struct{ policy, rule, namespace, resource string }

func placeOf(f finding.Finding) place { return place{f.Policy, f.Rule, f.Namespace, f.Resource} }

// objectOf is the finding's place, whatever the rule.
func objectOf(f finding.Finding) place { return place{namespace: f.Namespace, resource: f.Resource} }

// identity is what two findings share if they are the same.
type identity struct {
	place
	result  finding.Result
	message string
}

func identityOf(f finding.Finding) identity { return identity{placeOf(f), f.Result, f.Message} }

// roughIdentityOf leaves out the message, which may quote a value that changes with every release.
func roughIdentityOf(f finding.Finding) identity {
	return identity{place: placeOf(f), result: f.Result}
}

// Compare marks the environment's findings as new or existing, given those of the base commit,
// and keeps the rest of the base's as fixed. Where either side was not judged, it claims nothing.
func (e *Environment) Compare(base []finding.Finding) {
	inBase, inHead := index(base, identityOf), index(e.Findings, identityOf)
	gone := slices.DeleteFunc(slices.Clone(base), func(f finding.Finding) bool { return inHead[identityOf(f)] > 0 })
	reworded, baseJudged := index(gone, roughIdentityOf), judged(base)
	for i := range e.Findings {
		found := &e.Findings[i]
		switch {
		case inBase[identityOf(*found)] > 0:
			found.Status = finding.Existing
		case reworded[roughIdentityOf(*found)] > 0:
			reworded[roughIdentityOf(*found)]--
			found.Status = finding.Existing
		case baseJudged:
			found.Status = finding.New
		}
	}
	e.Fixed = nil
	if judged(e.Findings) {
		e.Fixed = e.cured(gone, reworded)
	}
}

// cured returns those of the vanished findings that no other has taken the place of.
func (e *Environment) cured(gone []finding.Finding, unmatched map[identity]int) []finding.Finding {
	// A warning that became a denial is not fixed, nor is a denial that became undecided.
	worsened := map[place]bool{}
	// An object that is refused makes no pods, and one that a built-in stage refuses may meet no policy.
	refused, stopped := map[place]bool{}, map[place]bool{}
	for _, found := range e.Findings {
		if found.Status != finding.Existing && found.Result != finding.Warn {
			worsened[placeOf(found)] = true
		}
		if found.Result == finding.Deny && found.Operation != finding.Update && found.Operation != finding.CreatePod {
			refused[objectOf(found)] = true
			isBuiltIn := !strings.Contains(found.Policy, "/")
			stopped[objectOf(found)] = stopped[objectOf(found)] || found.Status != finding.Existing && isBuiltIn
		}
	}
	var fixed []finding.Finding
	for _, found := range gone {
		unseen := stopped[objectOf(found)] || refused[objectOf(found)] && found.Operation == finding.CreatePod
		if unmatched[roughIdentityOf(found)] > 0 && !worsened[placeOf(found)] && !unseen {
			unmatched[roughIdentityOf(found)]--
			found.Status, found.File, found.Line = finding.Fixed, "", 0
			fixed = append(fixed, found)
		}
	}
	return fixed
}

func index(findings []finding.Finding, key func(finding.Finding) identity) map[identity]int {
	counts := make(map[identity]int, len(findings))
	for _, finding := range findings {
		counts[key(finding)]++
	}
	return counts
}

// judged reports whether the findings come from judging objects, and not from a stage that failed.
func judged(findings []finding.Finding) bool {
	return !slices.ContainsFunc(findings, finding.Finding.IsTrouble)
}
