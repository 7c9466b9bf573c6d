package approval

import (
	"bytes"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/aymanbagabas/go-udiff"
	"sigs.k8s.io/yaml"

	"github.com/signalbox-dev/signalbox/internal/access/apply"
	"github.com/signalbox-dev/signalbox/internal/resource"
)

// maxWaiting bounds the requests that wait for one resource.
const maxWaiting = 100

// stageOrPass stores a write that must wait as an Approval, and passes on every other.
func (s *Service) stageOrPass(next apply.FinalStep) apply.FinalStep {
	return func(ctx context.Context, tx *apply.Tx, write *apply.Write) (resource.Result, error) {
		if s.neverWaits(write) {
			return next(ctx, tx, write)
		}
		demand, err := demandOn(ctx, tx, write.Verb, write.Object, write.Previous)
		if err != nil {
			return resource.Result{}, err
		}
		if len(demand.quorums) == 0 {
			return next(ctx, tx, write)
		}
		result := resource.RefOf(write.Object).Outcome(resource.Staged)
		result.Approval, err = s.stage(ctx, tx, write, demand)
		return result, err
	}
}

func (s *Service) neverWaits(write *apply.Write) bool {
	return write.DryRun || write.Unchanged || resource.KindOf(write.Object).ServerMade ||
		write.Subject.Kind == resource.SubjectSystem || s.options.ExemptAdmin && write.Subject.Kind == resource.SubjectAdmin
}

// stage returns the name of the request, which is an earlier one if the write repeats that.
func (s *Service) stage(ctx context.Context, tx *apply.Tx, write *apply.Write, demand demand) (string, error) {
	request, err := newRequest(write, demand, tx.Now)
	if err != nil {
		return "", err
	}
	target := request.Spec.Target
	waiting, err := s.waitingFor(ctx, tx, target)
	if err != nil {
		return "", err
	}
	for _, earlier := range waiting {
		if repeats(&request.Spec, &earlier.Spec) {
			return earlier.Metadata.Name, nil
		}
	}
	if len(waiting) >= maxWaiting {
		return "", resource.Conflictf("%d requests for %s wait already; approve, reject or withdraw some",
			len(waiting), target)
	}
	stored, err := tx.Apply(ctx, apply.Input{
		Subject: resource.System(component), Source: apply.SourceServer, Object: request, CreateOnly: true,
		FinalStep: func(ctx context.Context, tx *apply.Tx, write *apply.Write) (resource.Result, error) {
			approval, _ := write.Object.(*resource.Approval)
			setState(tx, approval, resource.ApprovalPending, waitMessage(approval))
			return apply.WriteNow(ctx, tx, write)
		},
	})
	if err != nil {
		return "", err
	}
	asked := target.Do(write.Verb)
	return stored.Name, tx.Audit(ctx, write.Subject, write.Source, asked, resource.Staged, "approval "+stored.Name)
}

func newRequest(write *apply.Write, demand demand, now time.Time) (*resource.Approval, error) {
	target := resource.RefOf(write.Object)
	diff, err := diffOf(write)
	request := &resource.Approval{Spec: resource.ApprovalSpec{
		Verb: write.Verb, Target: target, Requester: write.Subject, Source: write.Source,
		Scope:  target.Kind + "/" + resource.PermissionTo(write.Verb, write.Object).Name,
		Object: resource.Encode(resource.Declared(write.Object)), Diff: diff,
		Quorums: demand.quorums, ExpiresAt: now.Add(time.Duration(demand.life)),
	}}
	request.Metadata = resource.Metadata{
		Namespace: target.Namespace, GenerateName: strings.ToLower(target.Kind) + "-" + resource.NamePrefix(target.Name),
	}
	if write.Previous != nil {
		base := write.Previous.Head().Metadata
		request.Spec.BaseUID, request.Spec.BaseGeneration = base.UID, base.Generation
	}
	return request, err
}

func repeats(a, b *resource.ApprovalSpec) bool {
	return a.Verb == b.Verb && a.Requester.Is(b.Requester) && a.Requester.Actor == b.Requester.Actor &&
		a.BaseUID == b.BaseUID && a.BaseGeneration == b.BaseGeneration && bytes.Equal(a.Object, b.Object)
}

func diffOf(write *apply.Write) (string, error) {
	before, after := write.Previous, write.Object
	if write.Verb == resource.VerbDelete {
		after = nil
	}
	var texts [2]string
	for i, object := range []resource.Object{before, after} {
		if object == nil {
			continue
		}
		text, err := yaml.JSONToYAML(resource.Encode(resource.Declared(object)))
		if err != nil {
			return "", fmt.Errorf("show %s as YAML: %w", resource.RefOf(object), err)
		}
		texts[i] = string(text)
	}
	return udiff.Unified("stored", "requested", texts[0], texts[1]), nil
}

func waitMessage(approval *resource.Approval) string {
	if approval.Missing() == 1 {
		return "it needs 1 more approval"
	}
	return fmt.Sprintf("it needs %d more approvals", approval.Missing())
}
