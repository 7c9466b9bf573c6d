package predict

import (
	"slices"
	"strings"

	"github.com/signalbox-dev/signalbox/internal/predict/finding"
)

// Openings of the messages about a sync that is not this merge's.
const (
	onRebuild     = "on a cluster built from nothing: "
	onNextUpgrade = "on the release's next upgrade: "
)

const podSecurity = "PodSecurity"

// rulePlace is one rule, applied to one object.
type rulePlace struct{ policy, rule, namespace, resource string }

func rulePlaceOf(f finding.Finding) rulePlace {
	return rulePlace{f.Policy, f.Rule, f.Namespace, f.Resource}
}

// withOther adds to a merge's findings those of another sync that it lacks. restate words their denials.
func withOther(merge, other []finding.Finding, restate func(finding.Finding) finding.Finding) []finding.Finding {
	known := map[rulePlace][]int{}
	for i, found := range merge {
		known[rulePlaceOf(found)] = append(known[rulePlaceOf(found)], i)
	}
	for _, found := range other {
		isNew, restated := true, found
		if found.Result == finding.Deny {
			restated = restate(found)
		}
		for _, i := range known[rulePlaceOf(found)] {
			told := strings.TrimPrefix(merge[i].Message, "on update: ")
			if told == found.Message && merge[i].Result == found.Result {
				// It holds whatever the request.
				merge[i].Message = told
			}
			isAdvice := merge[i].Result == finding.Warn && merge[i].Operation != finding.CreatePod
			if isNew && isAdvice && found.Result == finding.Deny && found.Policy == podSecurity {
				// The refusal of the pods says more than the warning that their workload got for the same thing.
				merge[i], isNew = restated, false
			}
			isTold := merge[i].Result == restated.Result && strings.HasPrefix(told, found.Message)
			isNew = isNew && !isTold && merge[i].Result != finding.Deny
		}
		if isNew {
			merge = append(merge, restated)
		}
	}
	return merge
}

// asRebuild words what only a cluster built from nothing would refuse, which is a warning unless it blocks.
func asRebuild(blocks bool) func(finding.Finding) finding.Finding {
	return func(found finding.Finding) finding.Finding {
		if found.Rebuild, found.Message = true, onRebuild+found.Message; blocks {
			return found
		}
		return found.Doubted("")
	}
}

func asNextUpgrade(found finding.Finding) finding.Finding {
	found.Message = onNextUpgrade + found.Message
	return found.Doubted("")
}

// comparableTo words the base's denials as the head's are worded, where only a rebuild meets them now.
func comparableTo(head, base []finding.Finding, restate func(finding.Finding) finding.Finding) []finding.Finding {
	rebuilt := map[rulePlace]bool{}
	for _, found := range head {
		rebuilt[rulePlaceOf(found)] = rebuilt[rulePlaceOf(found)] || found.Rebuild
	}
	base = slices.Clone(base)
	for i, found := range base {
		if found.Result == finding.Deny && rebuilt[rulePlaceOf(found)] {
			base[i] = restate(found)
		}
	}
	return base
}
