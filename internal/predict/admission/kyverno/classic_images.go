package kyverno

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/go-logr/logr"
	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	kyvernov1 "github.com/kyverno/kyverno/api/kyverno/v1"
	"github.com/kyverno/kyverno/pkg/engine/adapters"
	engineapi "github.com/kyverno/kyverno/pkg/engine/api"
	"github.com/kyverno/kyverno/pkg/engine/mutate/patch"
	engineutils "github.com/kyverno/kyverno/pkg/engine/utils"
	jsonutils "github.com/kyverno/kyverno/pkg/utils/json"
	"gomodules.xyz/jsonpatch/v2"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/signalbox-dev/signalbox/internal/predict/admission/request"
	"github.com/signalbox-dev/signalbox/internal/predict/finding"
	"github.com/signalbox-dev/signalbox/internal/predict/worker/watchdog"
)

// registryClient is the classic engine's way to a registry.
type registryClient struct {
	*registry
	// service, if set, is what the verifier would call next. Each starts by asking for the options.
	service string
	// verifying is called when a verifier starts.
	verifying func()
}

func (registryClient) Keychain() authn.Keychain   { return authn.NewMultiKeychain() }
func (registryClient) NameOptions() []name.Option { return nil }

func (c registryClient) Options(ctx context.Context) ([]remote.Option, []name.Option, error) {
	if c.service != "" {
		return nil, nil, c.need(c.service)
	}
	c.verifying()
	return c.options(ctx), nil, nil
}

func (c registryClient) FetchImageDescriptor(ctx context.Context, image string) (*remote.Descriptor, error) {
	reference, err := name.ParseReference(image)
	if err == nil {
		var found *remote.Descriptor
		if found, err = remote.Get(reference, c.options(ctx)...); err == nil {
			return found, nil
		}
	}
	return nil, fmt.Errorf("failed to fetch image reference: %s, error: %w", image, err)
}

// readers are the clients of imageRegistry entries.
type readers struct{ r *request.Request }

func (f readers) GetClient(
	ctx context.Context, _ *kyvernov1.ImageRegistryCredentials, _ string, _ []string,
) (engineapi.RegistryClient, error) {
	client := registryClient{registry: newRegistry(ctx, f.r, needsRegistry), verifying: func() {}}
	return adapters.RegistryClient(client), nil
}

// verifiers are the clients of verifyImages entries.
type verifiers struct{ *contextLoader }

func (f verifiers) GetClient(
	ctx context.Context, credentials *kyvernov1.ImageRegistryCredentials, _ string, _ []string,
) (engineapi.RegistryClient, error) {
	t, registry := termsOf(credentials), newRegistry(ctx, f.r, needsToVerify)
	registry.skipsLog = t.skipsLog
	verifying := func() { f.skippedLog[f.rule] = f.skippedLog[f.rule] || t.skipsLog }
	return adapters.RegistryClient(registryClient{registry: registry, service: t.service, verifying: verifying}), nil
}

// verifyWithClassic ends one of Kyverno's mutating webhooks. Every policy verifies the same object, and
// what they found is noted on it for the validating webhook.
func (s *session) verifyWithClassic(ctx context.Context, failsClosed bool) {
	var state *classicState
	var verified engineapi.ImageVerificationMetadata
	var patches []jsonpatch.Operation
	var source request.Source
	for _, policy := range s.classic {
		if policy.failsClosed != failsClosed || !policy.verifies() {
			continue
		}
		sent, matches := s.sentAs(policy, true)
		if !matches || !s.isCalled(ctx, policy, sent) {
			continue
		}
		if state == nil {
			var err error
			if s.turnTo(s.Policies, sent.Kind); s.r.Refused() {
				return
			}
			source.Policy = policy.name
			if state, err = s.newClassicState(sent); err != nil {
				s.r.Deny(source, err.Error())
				return
			}
		}
		response, found := s.verifyOnce(ctx, policy, state)
		patches = append(patches, response.GetPatches()...)
		verified.Merge(found)
	}
	if state == nil || s.r.Refused() {
		return
	}
	object := state.context.NewResource()
	if !verified.IsEmpty() {
		noting, _ := verified.Patches(len(object.GetAnnotations()) > 0, logr.Discard()) // Maps of text always encode.
		patches = append(noting, patches...)
	}
	if err := s.applyPatches(source.Policy, object, patches); err != nil {
		s.r.Fail(source, err)
	}
}

func (s *session) verifyOnce(
	ctx context.Context, policy *classicPolicy, state *classicState,
) (engineapi.EngineResponse, engineapi.ImageVerificationMetadata) {
	defer watchdog.Step(ctx, policy.name)()
	state.loader.skippedLog = map[string]bool{}
	expanded := policy.expand(policy.policy.GetSpec().Rules, "")
	response, verified := state.engine.VerifyAndPatchImages(ctx, state.context.WithPolicy(expanded))
	isEnforced := func(rule string) bool {
		failed := response
		failed.PolicyResponse.Rules = []engineapi.RuleResponse{*engineapi.RuleFail(rule, engineapi.ImageVerify, "", nil)}
		return failed.HasEnforcedFailure()
	}
	needs := state.loader.takeNeeds()
	decided := response
	decided.PolicyResponse.Rules = nil
	for _, rule := range response.PolicyResponse.Rules {
		if needs[rule.Name()] == "" {
			decided.PolicyResponse.Rules = append(decided.PolicyResponse.Rules, rule)
		}
	}
	s.report(policy, state, decided, true)
	for _, rule := range expanded.GetSpec().Rules {
		source, what := request.Source{Policy: policy.name, Rule: rule.Name}, needs[rule.Name]
		if what == "" && state.loader.skippedLog[rule.Name] && !s.hasSpoken(source) {
			what = needsLog
		}
		if what != "" {
			s.r.Undecided(source, isEnforced(rule.Name), what)
		}
	}
	return response, verified
}

// hasSpoken reports whether a rule has a finding about the request already.
func (s *session) hasSpoken(source request.Source) bool {
	return slices.ContainsFunc(s.r.Findings, func(found finding.Finding) bool {
		return found.Policy == source.Policy && found.Rule == source.Rule
	})
}

func (s *session) isUndecided(source request.Source) bool {
	return slices.ContainsFunc(s.r.Findings, func(found finding.Finding) bool {
		return found.Policy == source.Policy && found.Rule == source.Rule && found.Result == finding.Undecided
	})
}

func (s *session) applyPatches(policy string, object unstructured.Unstructured, all []jsonpatch.Operation) error {
	if len(all) == 0 {
		return nil
	}
	encoded, err := json.Marshal(object.Object)
	if err == nil {
		encoded, err = engineutils.ApplyPatchNew(encoded, jsonutils.JoinPatches(patch.ConvertPatches(all...)...))
	}
	var patched unstructured.Unstructured
	if err == nil {
		err = patched.UnmarshalJSON(encoded)
	}
	if err != nil {
		return fmt.Errorf("pin the images: %w", err)
	}
	s.patch(policy, patched.Object)
	return nil
}

// requireVerified is what the validating webhook asks of images: a digest, and that they have been verified.
func (s *session) requireVerified(ctx context.Context, policy *classicPolicy, match request.Match) {
	rules := slices.DeleteFunc(slices.Clone(policy.policy.GetSpec().Rules), func(rule kyvernov1.Rule) bool {
		return !rule.HasVerifyImageChecks()
	})
	if len(rules) > 0 {
		s.validatePart(ctx, policy, policy.expand(rules, match.Kind.Kind), match, true)
	}
}
