package cluster

import (
	"context"
	"slices"

	"github.com/signalbox-dev/signalbox/internal/predict/admission"
	"github.com/signalbox-dev/signalbox/internal/predict/admission/lookup"
	"github.com/signalbox-dev/signalbox/internal/predict/admission/request"
)

// maxRetries is how often Argo CD tries a sync again by default.
const maxRetries = 5

// run takes the plan's stages in turn. A step that is refused is taken to have passed all the same, so
// that one run tells all that must change, and tells it once.
func (s *syncing) run(ctx context.Context) {
	for i := range s.Stages {
		s.stage = &s.Stages[i]
		if s.stage.Waits {
			s.arrive(admission.Child)
		}
		if s.stage.DryRun {
			s.dryRunAndSend(ctx)
		} else {
			s.sendAndRetry(ctx)
		}
		if s.stage.Waits {
			s.runControllers(ctx, isAwaited)
			s.awaitHealth()
			s.enforce(ctx)
		}
	}
	s.stage = &admission.Stage{Name: "afterwards"}
	s.arrive(admission.Child)
	s.runControllers(ctx, func(*attempt) bool { return false })
	s.arrive(admission.Later)
	s.enforce(ctx)
	s.runControllers(ctx, func(*attempt) bool { return true })
	s.recheckRollouts()
	s.reconcile(ctx)
	s.lookAhead(ctx)
	s.noteSwept()
}

func (s *syncing) begin(stage *admission.Stage) []*attempt {
	attempts := make([]*attempt, len(stage.Steps))
	for i, step := range stage.Steps {
		attempts[i] = &attempt{Step: step, stage: stage, entry: s.entryOf(step)}
	}
	return attempts
}

func (s *syncing) sendAndRetry(ctx context.Context) {
	left := s.begin(s.stage)
	s.attempts = append(s.attempts, left...)
	for round := 0; round <= maxRetries && len(left) > 0; round++ {
		if round > 0 {
			s.enforce(ctx)
		}
		left = slices.DeleteFunc(left, func(a *attempt) bool {
			if round == 0 || a.triedAt != s.revision {
				s.try(ctx, a)
			}
			if a.refused() && s.stage.Retries {
				return false
			}
			s.commit(a)
			return true
		})
	}
	for _, a := range left {
		s.commit(a)
	}
}

func (s *syncing) dryRunAndSend(ctx context.Context) {
	attempts := s.begin(s.stage)
	s.attempts = append(s.attempts, attempts...)
	for _, a := range attempts {
		s.try(ctx, a)
	}
	for _, a := range attempts {
		// Only what is shared out, or what a LimitRange bears on, can fare otherwise than in the dry run.
		isOpen := a.triedAt != s.revision && a.own != nil && !a.refused() && !a.wait.Refused()
		if isOpen && (len(s.quotasOver(a.own)) > 0 ||
			len(admission.NodePorts(a.entry.Source)) > 0 || a.entry.Kind == "Pod" || a.entry.GroupKind == admission.ClaimKind) {
			s.try(ctx, a)
		}
		s.commit(a)
	}
}

// enforce puts the deployed policies in force. They take a moment, so a stage does not meet its own.
func (s *syncing) enforce(ctx context.Context) {
	if !s.policiesChanged {
		return
	}
	enforced := s.deployedPolicies(ctx, s.view)
	if s.policiesChanged = false; enforced != s.deployed {
		s.deployed, s.tightened = enforced, true
		s.revision++
		s.enforcedAt = s.revision
	}
}

// reconcile sends everything once more, as Flux soon will, if policies or rights have changed meanwhile.
func (s *syncing) reconcile(ctx context.Context) {
	if !s.Reconciles || !s.tightened {
		return
	}
	s.stage = &admission.Stage{Name: "next reconciliation"}
	for _, first := range slices.Clone(s.attempts) {
		if first.Verb != admission.Patch || first.refused() || s.view.Deployed(first.entry.Key) == nil {
			continue
		}
		again := &attempt{Step: first.Step, stage: s.stage, entry: first.entry}
		if s.try(ctx, again); again.refused() {
			s.attempts = append(s.attempts, again)
		}
	}
}

// lookAhead warns of pods that came before a policy which refuses them.
func (s *syncing) lookAhead(ctx context.Context) {
	for _, a := range s.attempts {
		if len(a.children) == 0 || a.lacksPods() || a.triedAt >= s.enforcedAt || a.made.finishes {
			continue
		}
		children, err := s.offspring(a.made, func(w sending) *request.Request { return s.create(ctx, w, a.own) })
		if err == nil && slices.ContainsFunc(children, (*request.Request).Refused) {
			a.children, a.idle = children, "they come before the policy does, but could not be made again"
		}
	}
}

// put stores objects, and notes what that means for the steps to come.
func (s *syncing) put(entries ...*lookup.Entry) {
	s.view.Put(entries...)
	for _, entry := range entries {
		delete(s.coming, entry.Key)
		delete(s.gone, entry.Key)
		delete(s.swept, entry.Key)
		s.changed(entry.Key)
	}
}

// remove deletes an object, and those that go with a Namespace or a CRD.
func (s *syncing) remove(entry *lookup.Entry, why string) {
	defined := admission.DefinedBy(entry.Source)
	if entry.GroupKind == admission.NamespaceKind || len(defined) > 0 {
		for _, inside := range s.view.DeployedWhere(func(kind admission.GroupKind, namespace string) bool {
			return slices.Contains(defined, kind) || admission.NamespaceKey(namespace) == entry.Key
		}) {
			s.remove(inside, "is deleted along with "+entry.String())
			s.swept[inside.Key] = entry.Key
		}
	}
	s.view.Delete(entry.Key)
	s.gone[entry.Key] = why
	delete(s.outgoing, entry.Key)
	s.changed(entry.Key)
}

func (s *syncing) changed(key admission.Key) {
	s.revision++
	s.policiesChanged = s.policiesChanged || key.IsEvaluated()
	s.tightened = s.tightened || s.rights != nil && key.Group == admission.RoleKind.Group
}

// noteSwept refuses the objects that are deleted along with another, though the change keeps them.
func (s *syncing) noteSwept() {
	refused := map[admission.Key]bool{}
	for _, a := range s.attempts {
		refused[a.entry.Key] = refused[a.entry.Key] || a.refused() || a.Verb == admission.Try
	}
	s.stage = &admission.Stage{Name: "afterwards"}
	for i, entry := range s.entries {
		if with, isSwept := s.swept[entry.Key]; isSwept && !refused[entry.Key] {
			a := &attempt{Step: admission.Step{Object: i}, stage: s.stage, entry: entry, verb: admission.Delete}
			a.general.Deny(request.Source{Policy: missingStage, Rule: with.Kind},
				"it is deleted along with "+with.String()+", which this change removes; keep that, or remove this too")
			s.attempts = append(s.attempts, a)
		}
	}
}
