package approval

import (
	"cmp"
	"context"
	"slices"

	"github.com/signalbox-dev/signalbox/internal/resource"
)

// demand is what a write must wait for. Without quorums it need not.
type demand struct {
	quorums []resource.Quorum
	life    resource.Duration
}

func demandOn(
	ctx context.Context, reader resource.Reader, verb string, object, previous resource.Object,
) (demand, error) {
	policies, err := policiesOver(ctx, reader, object.Head().Metadata.Namespace)
	return demandOf(policies, verb, object, previous), err
}

func policiesOver(ctx context.Context, reader resource.Reader, namespace string) ([]*resource.ApprovalPolicy, error) {
	var policies []*resource.ApprovalPolicy
	for _, governed := range []string{namespace, resource.Wildcard} {
		query := resource.Query{Terms: []string{resource.Governs(governed)}}
		found, err := resource.List[resource.ApprovalPolicy](ctx, reader, query)
		if err != nil {
			return nil, err
		}
		policies = append(policies, found...)
	}
	return policies, nil
}

// demandOf takes every policy that holds the write, so that adding one never weakens another.
func demandOf(policies []*resource.ApprovalPolicy, verb string, object, previous resource.Object) demand {
	var d demand
	for _, policy := range policies {
		name := policy.Metadata.Namespace + "/" + policy.Metadata.Name
		held := previous != nil && policy.Holds(resource.PermissionTo(verb, previous))
		holds := held || policy.Holds(resource.PermissionTo(verb, object))
		if !holds || slices.ContainsFunc(d.quorums, func(q resource.Quorum) bool { return q.Policy == name }) {
			continue
		}
		d.quorums = append(d.quorums, resource.Quorum{
			Policy: name, Approvers: policy.Spec.Approvers, RequiredApprovals: *policy.Spec.RequiredApprovals,
		})
		d.life = min(cmp.Or(d.life, policy.Spec.ExpiresAfter), policy.Spec.ExpiresAfter)
	}
	seeker, ok := object.(resource.ApprovalSeeker)
	if ok && len(d.quorums) == 0 && verb == resource.VerbCreate && seeker.SeeksApproval() {
		return demand{quorums: []resource.Quorum{{RequiredApprovals: 1}}, life: resource.DefaultApprovalLife}
	}
	return d
}
