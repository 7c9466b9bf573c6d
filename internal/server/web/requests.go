package web

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/signalbox-dev/signalbox/internal/resource"
	"github.com/signalbox-dev/signalbox/internal/text/phrase"
)

// request is an approval with its state.
type request struct {
	*resource.Approval
	Signal signal
	// ForMe says that it waits for the visitor's approval.
	Waiting, ForMe bool
	// About names the version that it would release, restore or change.
	About string
}

// approvals returns those that the visitor may list or approve, or has asked for.
func (v *visit) approvals(ctx context.Context, terms ...string) ([]*resource.Approval, error) {
	approves := len(v.grants.Namespaces(resource.VerbApprove, resource.KindApproval)) > 0
	if !approves && !v.mayList(resource.KindApproval, "") {
		terms = append(terms, resource.RequestedBy(v.subject))
	}
	all, err := resource.List[resource.Approval](ctx, v.Apply, resource.Query{Terms: terms})
	return slices.DeleteFunc(all, func(a *resource.Approval) bool { return !v.grants.AllowsOn(resource.VerbList, a) }), err
}

// readWaiting returns them newest first.
func (v *visit) readWaiting(ctx context.Context) (waiting []request, err error) {
	unsettled, err := v.approvals(ctx, resource.PendingApproval)
	if err != nil {
		return nil, err
	}
	mine, err := v.Approvals.WaitingOn(ctx, v.grants, unsettled)
	forMe := map[*resource.Approval]bool{}
	for _, a := range mine {
		forMe[a] = true
	}
	for _, a := range newest(unsettled, len(unsettled)) {
		shown := v.requestOf(a)
		if shown.ForMe = forMe[a]; shown.ForMe {
			shown.Signal.Label = "Waits for you"
		}
		if shown.Waiting {
			waiting = append(waiting, shown)
		}
	}
	return waiting, err
}

// holdingUp returns the waiting requests for resources of some kinds that belong to one project, target or track set.
func (v *visit) holdingUp(ctx context.Context, namespace, owner string, kinds ...string) (found []request, err error) {
	waiting, err := v.waiting()
	for _, each := range waiting {
		kind, name, _ := strings.Cut(each.Spec.Scope, "/")
		if err == nil && each.Metadata.Namespace == namespace && name == owner && slices.Contains(kinds, kind) {
			err = v.describe(ctx, &each)
			found = append(found, each)
		}
	}
	return found, err
}

func (v *visit) requestOf(a *resource.Approval) request {
	state := a.State(v.Apply.Now())
	shown := signal{dark, state, a.Status.Condition(resource.Approved).Message}
	switch state {
	case resource.ApprovalPending:
		shown.Aspect, shown.Label = amber, "Waiting"
	case resource.ApprovalApplied:
		shown.Aspect = green
	case resource.ApprovalRejected, resource.ApprovalFailed:
		shown.Aspect = red
	}
	return request{Approval: a, Signal: shown, Waiting: state == resource.ApprovalPending}
}

// describe adds what takes more reading: the version, and how the work went that an approval has only begun.
func (v *visit) describe(ctx context.Context, r *request) (err error) {
	staged, _ := r.Staged() // The diff shows whatever cannot be read.
	if r.About, err = v.versionIn(ctx, r.Approval, staged); err != nil {
		return err
	}
	if r.Signal.Aspect != green || r.Spec.Verb != resource.VerbCreate || outcomeSignal(staged).Aspect == "" {
		return nil
	}
	made, err := v.Apply.Get(ctx, r.Spec.Target)
	if errors.Is(err, resource.ErrNotFound) {
		r.Signal.Aspect, r.Signal.Label = dark, "Approved"
		return nil
	} else if err != nil {
		return err
	}
	outcome := outcomeSignal(made)
	r.Signal.Aspect, r.Signal.Label = outcome.Aspect, "Approved: "+strings.ToLower(outcome.Label[:1])+outcome.Label[1:]
	if outcome.Detail != "" && v.grants.AllowsOn(resource.VerbGet, made) {
		r.Signal.Detail += "; " + outcome.Detail
	}
	return nil
}

func (v *visit) versionIn(ctx context.Context, a *resource.Approval, staged resource.Object) (string, error) {
	if a.Spec.Verb != resource.VerbCreate {
		return fmt.Sprintf("generation %d of the %s", a.Spec.BaseGeneration, a.Spec.Target.Kind), nil
	}
	var parts []string
	switch staged := staged.(type) {
	case *resource.Release:
		return staged.Version(), nil
	case *resource.Rollback:
		return v.versionsOfRollback(ctx, a.Metadata.Namespace, staged.Spec)
	case *resource.Promotion:
		if staged.Spec.Plan == nil {
			return staged.Spec.Version, nil
		}
		for _, move := range staged.Spec.Plan.Moves {
			parts = append(parts, move.Track+" to "+cmp.Or(move.Version, "its hold marker"))
		}
	case *resource.ReleaseRun:
		for _, pin := range staged.Spec.Pins {
			parts = append(parts, fmt.Sprintf("#%d at %s", pin.Number, short(pin.Head)))
		}
		if len(parts) < len(staged.Spec.Changes) || len(parts) == 0 {
			parts = append(parts, "changes that are not pinned, as they are when it starts")
		}
	}
	return phrase.Some(parts, 10), nil
}

func (v *visit) versionsOfRollback(ctx context.Context, namespace string, spec resource.RollbackSpec) (string, error) {
	var ends []string
	for _, end := range []struct{ word, name string }{{"from", spec.From}, {"to", spec.ToReleaseRef.Name}} {
		if end.name == "" {
			continue
		}
		release, err := resource.Find[resource.Release](ctx, v.Apply, namespace, end.name)
		if err != nil {
			return "", err
		}
		if release != nil {
			end.name = versionOf(release)
		}
		ends = append(ends, end.word+" "+end.name)
	}
	return strings.Join(ends, " "), nil
}
