package kyverno

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	policiesv1 "github.com/kyverno/api/api/policies.kyverno.io/v1beta1"
	"github.com/kyverno/kyverno/pkg/cel/libs/imageverify"
	"github.com/kyverno/kyverno/pkg/cel/policies/ivpol/autogen"
	verifycache "github.com/kyverno/kyverno/pkg/image/verification/cache"
	"github.com/kyverno/kyverno/pkg/image/verification/evaluator"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/predict/admission/request"
)

// verifier is one variant of an ImageValidatingPolicy. Kyverno compiles such a policy for every request.
// Its library has it judge one request at a time, so here it is compiled once for each resource.
type verifier struct {
	policy     policiesv1.ImageValidatingPolicyLike
	exceptions []*policiesv1.PolicyException
	library    *library
	// extracts says that the variant looks for pod templates inside a custom resource.
	extracts   bool
	byResource map[metav1.GroupVersionResource]evaluator.CompiledPolicy
	results    imageverify.ImageVerificationResults
}

func isVerifying(object manifest.Object) bool { return isCEL(object, "ImageValidatingPolicy") }

func compileVerifying(object manifest.Object, all *exceptions) (*celPolicy[*verifier], error) {
	var typed policiesv1.ImageValidatingPolicyLike = &policiesv1.ImageValidatingPolicy{}
	if strings.HasPrefix(object.Kind(), "Namespaced") {
		typed = &policiesv1.NamespacedImageValidatingPolicy{}
	}
	p, err := newCELPolicy[*verifier](object, all.of(object), typed)
	if err != nil {
		return nil, err
	}
	spec := typed.GetSpec()
	if p.refuses, err = denies(spec.ValidationActions()); err != nil {
		return nil, err
	}
	p.library = &library{needs: needsToVerify, skipsLog: keepFromCallingOut(spec)}
	if err := addVerifier(p, typed, false); err != nil {
		return nil, err
	}
	generated, err := autogen.Autogen(typed)
	if err != nil {
		return nil, err
	}
	for _, target := range slices.Sorted(maps.Keys(generated)) {
		variant, _ := typed.DeepCopyObject().(policiesv1.ImageValidatingPolicyLike)
		*variant.GetSpec() = *generated[target].Spec
		if err := addVerifier(p, variant, target == autogen.ExtractionReplacementsRef); err != nil {
			return nil, err
		}
	}
	return p.finish(spec.AdmissionEnabled() && spec.EvaluationMode() == "Kubernetes")
}

// keepFromCallingOut has each attestor that needs a service say so when it is used. One with a key goes
// without the transparency log instead, unless it may verify attestations, which Kyverno refuses without one.
func keepFromCallingOut(spec *policiesv1.ImageValidatingPolicySpec) (skipsLog bool) {
	spec.Credentials = nil
	for i, attestor := range spec.Attestors {
		service := ""
		switch cosign := attestor.Cosign; {
		case cosign == nil:
			if attestor.Notary != nil && attestor.Notary.TSACerts != nil {
				service = needsRevocation
			}
		case cosign.Keyless != nil || cosign.Key == nil && cosign.Certificate == nil:
			service = needsSigstore
		case cosign.Key != nil && cosign.Key.Data == "" && cosign.Key.KMS != "":
			service = needsKey
		case cosign.CTLog != nil && cosign.CTLog.InsecureIgnoreTlog:
		case cosign.Key != nil && len(spec.Attestations) == 0:
			cosign.CTLog, skipsLog = &policiesv1.CTLog{InsecureIgnoreTlog: true}, true
		default:
			service = needsSigstore
		}
		if attestor.Cosign != nil && attestor.Cosign.Source != nil {
			attestor.Cosign.Source.SignaturePullSecrets = nil
		}
		if service != "" {
			key := &policiesv1.Key{Expression: "string(" + needing(service) + ")"}
			spec.Attestors[i] = policiesv1.Attestor{Name: attestor.Name, Cosign: &policiesv1.Cosign{Key: key}}
		}
	}
	return skipsLog
}

func addVerifier(p *celPolicy[*verifier], policy policiesv1.ImageValidatingPolicyLike, extracts bool) error {
	spec := policy.GetSpec()
	conditions := spec.MatchConditions
	if extracts {
		conditions = nil
	}
	p.readsObjects = true
	return p.addVariant(spec.MatchConstraints, conditions, func(all []*policiesv1.PolicyException) (*verifier, error) {
		v := &verifier{policy: policy, exceptions: all, library: p.library, extracts: extracts}
		v.byResource = map[metav1.GroupVersionResource]evaluator.CompiledPolicy{}
		return v, v.compile(metav1.GroupVersionResource{Version: "v1", Resource: "pods"})
	})
}

// compile is for one resource, which says where the images are.
func (v *verifier) compile(resource metav1.GroupVersionResource) error {
	compiler := evaluator.NewCompiler(v.library, nil, &resource, verifycache.DisabledImageVerifyCache())
	compiled, errs := compiler.Compile(v.policy, v.exceptions, &v.results)
	if len(errs) == 0 {
		v.byResource[resource] = compiled
	}
	return errs.ToAggregate()
}

// begin returns the program for a request, with nothing left of the last one.
func (v *verifier) begin(input call) (_ evaluator.CompiledPolicy, err error) {
	resource := metav1.GroupVersionResource(input.attributes.GetResource())
	if v.byResource[resource] == nil {
		v.library.bind(func() { err = v.compile(resource) })
	}
	v.results = imageverify.ImageVerificationResults{}
	return v.byResource[resource], err
}

// pinWithCEL is the mutating webhook of the cluster-wide ImageValidatingPolicies, or that of the namespaced ones.
func (s *session) pinWithCEL(ctx context.Context, namespaced bool) {
	for _, policy := range s.verifying {
		if (policy.namespace != "") != namespaced || s.r.Refused() {
			continue
		}
		s.r.Invoke(policy, true, func() {
			defer s.handIn()
			policy.run(ctx, s, func(v *verifier, input call) error { return s.pin(ctx, policy.name, v, input) })
		})
	}
}

func (s *session) pin(ctx context.Context, policy string, v *verifier, input call) error {
	object, isObject := input.attributes.GetObject().(*unstructured.Unstructured)
	if pins := v.policy.GetSpec().ValidationConfigurations.MutateDigest; !isObject || v.extracts || pins != nil && !*pins {
		return nil
	}
	compiled, err := v.begin(input)
	if err != nil {
		return err
	}
	namespace := s.unstructured(input.namespace)
	patches, err := compiled.MutateDigest(ctx, v.library, input.attributes, input.review, namespace, *object, s.settings)
	s.turnTo(v, input.attributes.GetKind())
	return errors.Join(err, s.applyPatches(policy, *object, patches))
}

// evidence is what the ImageValidatingPolicies have found of one request. An image that one of them
// requires to be verified may be verified by another.
type evidence struct {
	verified map[string]bool
	demands  []demand
	// isPartial says that some policy was not decided.
	isPartial bool
}

// demand is a policy that has passed, and fails with err unless another has verified the image.
type demand struct {
	policy *celPolicy[*verifier]
	image  string
	err    error
}

func (s *session) verifyWithCEL(ctx context.Context) {
	all := evidence{verified: map[string]bool{}}
	for _, policy := range s.verifying {
		source, verifies := request.Source{Policy: policy.name}, false
		// An image that could not be pinned would be refused for that alone.
		if !s.hasSpoken(source) {
			policy.run(ctx, s, func(v *verifier, input call) (err error) {
				verifies, err = s.verify(ctx, policy, v, input, &all)
				return err
			})
		}
		switch {
		case s.hasSpoken(source):
			all.isPartial = all.isPartial || s.isUndecided(source)
		case verifies && policy.library.skipsLog:
			s.r.Undecided(source, policy.refuses, needsLog)
		}
	}
	for _, d := range all.demands {
		switch source := (request.Source{Policy: d.policy.name}); {
		case all.verified[d.image] || s.isUndecided(source):
		case all.isPartial:
			s.r.Undecided(source, d.policy.refuses, "the verdict of another policy on "+d.image)
		default:
			s.r.Violation(source, d.policy.refuses, d.err.Error(), "")
		}
	}
}

// verify reports whether the policy has found a signature to be good.
func (s *session) verify(
	ctx context.Context, policy *celPolicy[*verifier], v *verifier, input call, all *evidence,
) (verifies bool, err error) {
	if v.extracts {
		return false, s.r.Need("Kyverno's search for pod templates in a custom resource, to verify the images")
	}
	compiled, err := v.begin(input)
	if err != nil {
		return false, err
	}
	namespace := s.unstructured(input.namespace)
	result, err := compiled.Evaluate(ctx, v.library, input.attributes, input.review, namespace, true, v.library)
	if err != nil || result == nil || len(result.Exceptions) > 0 {
		return false, err
	}
	for _, image := range result.MatchedImages {
		if verified, _ := v.results.Status(image); verified {
			all.verified[image], verifies = true, true
		} else if err := compiled.EnforceRequired([]string{image}); err != nil && result.Result {
			all.demands = append(all.demands, demand{policy, image, err})
		}
	}
	if result.Error == nil && !result.Result {
		return verifies, errors.New(result.Message)
	}
	return verifies, result.Error
}

// denies reports whether a policy with these actions refuses what violates it.
func denies(actions []registrationv1.ValidationAction) (bool, error) {
	for _, action := range actions {
		err := oneOf("a validation action", &action, registrationv1.Deny, registrationv1.Audit, registrationv1.Warn)
		if err != nil {
			return false, err
		}
	}
	return slices.Contains(actions, registrationv1.Deny), nil
}
