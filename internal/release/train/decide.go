package train

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"time"

	"github.com/signalbox-dev/signalbox/internal/platform/github"
	"github.com/signalbox-dev/signalbox/internal/resource"
)

// intakeState is all that intake knows without asking GitHub.
type intakeState struct {
	policy *resource.ReleasePolicy
	// project is nil if it does not exist.
	project *resource.Project
	// onBranch has it, and the other projects of its branch.
	onBranch []*resource.Project
	// forbidden is the access review's refusal, if there was one.
	forbidden error
	// activeRun and approval name what is already under way.
	activeRun, approval string
	// searching names the run whose culprit is being sought, if the policy needs to know it.
	searching string
	// landed are the changes of those projects' last releases.
	landed []resource.Change
}

// sameProjects reports whether none of the branch's projects has changed, come or gone.
func (s intakeState) sameProjects(other intakeState) bool {
	return slices.EqualFunc(s.onBranch, other.onBranch, func(a, b *resource.Project) bool {
		return a.Metadata.UID == b.Metadata.UID && a.Metadata.ResourceVersion == b.Metadata.ResourceVersion
	})
}

// decision is intake's answer. Waiting is an answer, never an error.
type decision struct {
	// ready is False when someone has to do something about the policy or its project.
	ready           resource.ConditionStatus
	reason, message string
	// again is when the answer may change without any event.
	again time.Duration
	// start, if not empty, are the changes to release, and set is their key in the budget.
	start []resource.Pin
	set   string
}

func waiting(reason, format string, args ...any) decision {
	return decision{ready: resource.True, reason: reason, message: fmt.Sprintf(format, args...)}
}

func needsAction(reason, format string, args ...any) decision {
	return decision{ready: resource.False, reason: reason, message: fmt.Sprintf(format, args...)}
}

// blocked gives the decision, if there is one that no pull request can change.
func (s intakeState) blocked(now time.Time) (decision, bool) {
	name := s.policy.Spec.ProjectRef.Name
	switch {
	case !s.policy.Spec.Enabled:
		return needsAction(Disabled, "waiting for spec.enabled to be set to true"), true
	case s.project == nil:
		return needsAction(resource.ReferencePending, "waiting for project %s to exist", name), true
	case s.project.Spec.Mode != resource.ModeReleaseGated:
		return needsAction(NotReleaseGated, "%s", notGated(s.project)), true
	case s.forbidden != nil:
		return needsAction(Forbidden, "%v", s.forbidden), true
	}
	if holds := holdsOf(s.onBranch, now); len(holds) > 0 {
		reason, message := explainHold(holds[0], s.policy.Metadata.Namespace)
		held := needsAction(reason, "%s", message)
		held.again = max(holds[0].Until.Sub(now), 0)
		return held, true
	}
	switch {
	case s.activeRun != "":
		return runActive(s.activeRun), true
	case s.searching != "":
		return waiting(FindingCulprit, "looking for the change that made run %s fail", s.searching), true
	case s.approval != "":
		return awaitingApproval(s.approval), true
	}
	return decision{}, false
}

func runActive(run string) decision { return waiting(RunActive, "waiting for run %s to end", run) }

func awaitingApproval(run string) decision {
	return waiting(AwaitingApproval, "waiting for run %s to be approved; see `signalbox approvals list`", run)
}

func notGated(project *resource.Project) string {
	name := project.Metadata.Name
	return fmt.Sprintf("project %s is not release-gated; set its spec.mode to %s", name, resource.ModeReleaseGated)
}

// decide answers for a policy that nothing holds.
func (s intakeState) decide(needs requirements, pulls []github.OpenChange) decision {
	if refusal := needs.refusal(); refusal != nil {
		return needsAction(refusal.reason, "%s", refusal.message)
	}
	changes := needs.openChanges(pulls, s.landed)
	if len(changes) == 0 {
		project := needs.project
		return waiting(NoOpenChanges, "waiting for a pull request into %s of %s", project.Branch, project.Repository)
	}
	if s.policy.Spec.Isolate {
		changes = isolate(s.policy, needs, changes)
	}
	if held, green := allGreen(needs, changes); !green {
		return held
	}
	var pins []resource.Pin
	for _, change := range changes[:min(len(changes), resource.MaxChanges)] {
		pins = append(pins, pinOf(change))
	}
	key := setKey(pins, needs.project.PushRestoresAttempts)
	if spent := whyExhausted(s.policy, key); spent != "" {
		if culprit := culpritAmong(s.policy, pins); culprit > 0 && len(pins) > 1 {
			spent += fmt.Sprintf("; the culprit is #%d", culprit)
		}
		const advice = "waiting for a new green change, or for `signalbox release retry %s`"
		return needsAction(AttemptsExhausted, "%s; "+advice, spent, s.policy.Metadata.Name)
	}
	return decision{start: pins, set: key}
}

func allGreen(needs requirements, changes []github.OpenChange) (held decision, green bool) {
	var problems []string
	onlyMergeability := true
	for _, change := range changes {
		if problem := needs.problem(change); problem != "" {
			problems = append(problems, fmt.Sprintf("#%d %s", change.Number, problem))
			onlyMergeability = onlyMergeability && problem == mergeabilityUnknown
		}
	}
	if held = waiting(ChangesNotGreen, "%s", someOf(problems, "; ")); onlyMergeability {
		held.again = shortPoll
	}
	return held, len(problems) == 0
}

// setKey is the same for the same changes in any order.
func setKey(pins []resource.Pin, withHeads bool) string {
	hash := sha256.New()
	byNumber := func(a, b resource.Pin) int { return a.Number - b.Number }
	for _, pin := range slices.SortedFunc(slices.Values(pins), byNumber) {
		if !withHeads {
			pin.Head = ""
		}
		_, _ = fmt.Fprintln(hash, pin.Number, pin.Head)
	}
	return hex.EncodeToString(hash.Sum(nil)[:8])
}
