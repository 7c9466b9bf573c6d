// Package native runs the API server's own policies, and names the webhooks that it cannot run.
package native

import (
	"context"
	"errors"
	"fmt"
	"slices"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/predict/admission/catalog"
	"github.com/signalbox-dev/signalbox/internal/predict/admission/request"
	"github.com/signalbox-dev/signalbox/internal/predict/finding"
)

const (
	validatingKind = "ValidatingAdmissionPolicy"
	mutatingKind   = "MutatingAdmissionPolicy"
)

// Policies is a cluster's native policies, compiled. It is safe for concurrent use.
type Policies struct {
	validating []*validatingPolicy
	mutating   []*mutatingPolicy
	foreign    []foreign
	// Orphans says which bindings name a policy that is not among the bundled objects.
	Orphans []finding.Finding
}

// Compile compiles the native policies among the bundled objects and joins them to their bindings.
func Compile(ctx context.Context, kinds *catalog.Catalog, bundled []manifest.Object) (*Policies, error) {
	p := &Policies{}
	var validatingErr, mutatingErr, foreignErr error
	p.validating, validatingErr = request.CompileEach(ctx, bundled, isKind(validatingKind),
		func(object manifest.Object) (*validatingPolicy, error) { return compileValidating(ctx, kinds, object) })
	p.mutating, mutatingErr = request.CompileEach(ctx, bundled, isKind(mutatingKind),
		func(object manifest.Object) (*mutatingPolicy, error) { return compileMutating(ctx, kinds, object) })
	bindings, bindingErr := request.CompileEach(ctx, bundled, isKind(validatingKind+"Binding", mutatingKind+"Binding"),
		func(object manifest.Object) (*binding, error) { return compileBinding(ctx, kinds, object) })
	p.foreign, foreignErr = compileForeign(ctx, bundled)
	if err := errors.Join(validatingErr, mutatingErr, bindingErr, foreignErr); err != nil {
		return nil, err
	}
	all := p.all()
	for _, b := range bindings {
		// Of a policy that is given twice we cannot tell which the cluster holds, so both apply.
		named := slices.DeleteFunc(slices.Clone(all), func(policy *bound) bool { return policy.name != b.policy })
		for _, policy := range named {
			policy.bindings = append(policy.bindings, b)
		}
		if len(named) > 0 {
			continue
		}
		p.Orphans = append(p.Orphans, finding.Finding{
			Result: finding.Undecided, Policy: b.policy, Rule: b.name,
			Message: fmt.Sprintf("not evaluated: binding %s names this policy, which is not in the policy bundle", b.name),
		})
	}
	return p, nil
}

func (p *Policies) all() []*bound {
	var all []*bound
	for _, policy := range p.validating {
		all = append(all, &policy.bound)
	}
	for _, policy := range p.mutating {
		all = append(all, &policy.bound)
	}
	return all
}

// Reaches says in which namespaces each policy applies.
func (p *Policies) Reaches() []request.Reach {
	var reaches []request.Reach
	for _, policy := range p.all() {
		for _, b := range policy.bindings {
			reaches = append(reaches, request.Reach{Policy: policy.name, Covers: func(labels map[string]string) bool {
				return policy.criteria.CoversNamespace(labels) && b.criteria.CoversNamespace(labels)
			}})
		}
	}
	return reaches
}

func isKind(kinds ...string) func(manifest.Object) bool {
	return func(object manifest.Object) bool {
		return object.Group() == registrationv1.GroupName && slices.Contains(kinds, object.Kind())
	}
}

// admit passes a bundled object through its registry, and converts it to the stable version.
// All versions have one shape, so one that this cluster does not serve is read as one that it does.
func admit(ctx context.Context, kinds *catalog.Catalog, object manifest.Object, into runtime.Object) error {
	var kind *catalog.Kind
	var err error
	for _, version := range []string{"v1", "v1beta1", "v1alpha1"} {
		if kind, err = kinds.Kind(catalog.GVKOf(object).GroupKind().WithVersion(version)); err == nil {
			break
		}
	}
	if err != nil {
		return err
	}
	content := manifest.CloneMap(object.Content)
	content["apiVersion"] = kind.GVK.GroupVersion().String()
	delete(content, "status")
	delete(manifest.Map(content, "metadata"), "namespace")
	decoded, err := kind.Decode(content)
	if err != nil {
		return err
	}
	if decoded, err = kind.Create(ctx, decoded); err != nil {
		return err
	}
	return kind.Types.GetObjectConvertor().Convert(decoded, into, nil)
}
