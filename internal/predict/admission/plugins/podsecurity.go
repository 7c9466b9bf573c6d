package plugins

import (
	"context"
	"fmt"
	"strings"

	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	podsecurity "k8s.io/pod-security-admission/admission"
	"k8s.io/pod-security-admission/admission/api/load"
	"k8s.io/pod-security-admission/api"
	"k8s.io/pod-security-admission/metrics"
	"k8s.io/pod-security-admission/policy"

	"github.com/signalbox-dev/signalbox/internal/predict/admission/lookup"
	"github.com/signalbox-dev/signalbox/internal/predict/admission/request"
)

// PodSecurityName is the policy of Pod Security's findings.
const PodSecurityName = "PodSecurity"

// PodSecurity enforces the levels that namespaces are labelled with.
type PodSecurity struct{ admission podsecurity.Admission }

// NewPodSecurity has the default configuration: no exemptions, and no level without a label.
func NewPodSecurity(minor int) (*PodSecurity, error) {
	configuration, err := load.LoadFromData(nil)
	if err != nil {
		return nil, err
	}
	evaluator, err := policy.NewEvaluator(policy.DefaultChecks(), new(api.MajorMinorVersion(1, minor)))
	if err != nil {
		return nil, err
	}
	p := &PodSecurity{podsecurity.Admission{Configuration: configuration, Evaluator: evaluator, Metrics: noMetrics{}}}
	return p, p.admission.CompleteConfiguration()
}

// Validate refuses a pod below the enforced level, and warns for the warn and audit levels.
func (p *PodSecurity) Validate(ctx context.Context, r *request.Request) {
	hasPods := p.admission.PodSpecExtractor.HasPodSpec(r.Kind.Resource.GroupResource())
	if r.GetObject() == nil || !r.IsNamespace() && !hasPods {
		return
	}
	source := request.Source{Policy: PodSecurityName}
	attributes := &api.AttributesRecord{
		Name: r.GetName(), Namespace: r.GetNamespace(), Kind: r.GetKind(), Resource: r.GetResource(),
		Operation: admissionv1.Operation(r.GetOperation()), Username: r.GetUserInfo().GetName(),
	}
	var err error
	if attributes.Object, err = r.Kind.Versioned(r.GetObject(), r.Kind.GVK); err == nil && r.GetOldObject() != nil {
		attributes.OldObject, err = r.Kind.Versioned(r.GetOldObject(), r.Kind.GVK)
	}
	if err != nil {
		r.Fail(source, err)
		return
	}
	inView := p.admission
	inView.NamespaceGetter, inView.PodLister = viewNamespaces{r.View}, viewNamespaces{r.View}
	response := inView.Validate(ctx, attributes)
	if !response.Allowed {
		source.Rule = response.AuditAnnotations[api.EnforcedPolicyAnnotationKey]
		r.Deny(source, request.Reason(response.Result.Message))
		return
	}
	for _, warning := range append(response.Warnings, response.AuditAnnotations[api.AuditViolationsAnnotationKey]) {
		// Each reads: would violate PodSecurity "level:version": what.
		if parts := strings.SplitN(warning, `"`, 3); len(parts) == 3 {
			r.Warn(request.Source{Policy: PodSecurityName, Rule: parts[1]}, warning)
		}
	}
}

// LoweredPodSecurity describes each Pod Security label that is laxer after a change than before.
func LoweredPodSecurity(before, after map[string]string) []string {
	var lowered []string
	for _, label := range []string{api.EnforceLevelLabel, api.WarnLevelLabel, api.AuditLevelLabel} {
		was, now := levelOf(before[label]), levelOf(after[label])
		if api.CompareLevels(now, was) < 0 {
			lowered = append(lowered, fmt.Sprintf("this change lowers %s from %s to %s", label, was, now))
		}
	}
	// An absent version comes back as latest.
	was, _ := api.ParseVersion(before[api.EnforceVersionLabel])
	wasEnforced := levelOf(before[api.EnforceLevelLabel]) != api.LevelPrivileged
	if now, err := api.ParseVersion(after[api.EnforceVersionLabel]); err == nil && now.Older(was) && wasEnforced {
		lowered = append(lowered, fmt.Sprintf("this change lowers %s from %s to %s", api.EnforceVersionLabel, was, now))
	}
	return lowered
}

func levelOf(label string) api.Level {
	if label == "" {
		return api.LevelPrivileged
	}
	// An unreadable level comes back as restricted, which is how the cluster takes it.
	level, _ := api.ParseLevel(label)
	return level
}

// viewNamespaces knows namespaces, and no running pods.
type viewNamespaces struct{ view *lookup.View }

func (v viewNamespaces) GetNamespace(_ context.Context, name string) (*corev1.Namespace, error) {
	return v.view.Namespace(name), nil
}

func (viewNamespaces) ListPods(context.Context, string) ([]*corev1.Pod, error) { return nil, nil }

type noMetrics struct{}

func (noMetrics) RecordEvaluation(metrics.Decision, api.LevelVersion, metrics.Mode, api.Attributes) {}
func (noMetrics) RecordExemption(api.Attributes)                                                    {}
func (noMetrics) RecordError(bool, api.Attributes)                                                  {}
