// Package kyverno runs Kyverno's engines as its admission controller does, with no way to call out.
package kyverno

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/go-logr/logr"
	"github.com/kyverno/kyverno/pkg/cel/libs"
	"github.com/kyverno/kyverno/pkg/toggle"
	controllerlog "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/predict/admission/request"
	"github.com/signalbox-dev/signalbox/internal/predict/finding"
)

// Policies is a cluster's Kyverno policies, compiled. It is safe for concurrent use.
type Policies struct {
	settings   *settings
	exceptions *exceptions
	classic    []*classicPolicy
	validating []*celPolicy[validator]
	mutating   []*celPolicy[mutator]
	verifying  []*celPolicy[*verifier]
}

var setUpProcess = sync.OnceValue(func() error {
	controllerlog.SetLogger(logr.Discard())
	libs.LibraryContext = &library{}
	// No HTTP call is ever reached; this is the backstop.
	return toggle.HTTPBlocklist.Parse("0.0.0.0/0,::/0")
})

// Compile compiles the Kyverno policies among the bundled objects, with their exceptions.
func Compile(ctx context.Context, bundled []manifest.Object) (*Policies, error) {
	if err := setUpProcess(); err != nil {
		return nil, err
	}
	p := &Policies{}
	var settingsErr, exceptionErr, classicErr, validatingErr, mutatingErr, verifyingErr error
	p.settings, settingsErr = newSettings(bundled)
	p.exceptions, exceptionErr = newExceptions(ctx, bundled)
	if err := errors.Join(settingsErr, exceptionErr); err != nil {
		return nil, err
	}
	p.validating, validatingErr = request.CompileEach(ctx, bundled, isValidating,
		func(object manifest.Object) (*celPolicy[validator], error) {
			return compileValidating(object, p.exceptions)
		})
	p.mutating, mutatingErr = request.CompileEach(ctx, bundled, isMutating,
		func(object manifest.Object) (*celPolicy[mutator], error) {
			return compileMutating(object, p.exceptions)
		})
	p.verifying, verifyingErr = request.CompileEach(ctx, bundled, isVerifying,
		func(object manifest.Object) (*celPolicy[*verifier], error) {
			return compileVerifying(object, p.exceptions)
		})
	p.classic, classicErr = request.CompileEach(ctx, bundled, isClassic, compileClassic)
	if err := errors.Join(validatingErr, mutatingErr, verifyingErr, classicErr); err != nil {
		return nil, err
	}
	shareWebhooks(p.validating)
	shareWebhooks(p.mutating)
	shareWebhooks(p.verifying)
	sortByWebhook(p.mutating)
	return p, nil
}

// Notes warns of the rules that can match no request.
func (p *Policies) Notes() []finding.Finding {
	return slices.Concat(idleNotes(p.validating), idleNotes(p.mutating), idleNotes(p.verifying))
}

func idleNotes[T any](policies []*celPolicy[T]) []finding.Finding {
	var notes []finding.Finding
	for _, policy := range policies {
		for _, message := range policy.idle {
			notes = append(notes, finding.Finding{Result: finding.Warn, Policy: policy.name, Message: message})
		}
	}
	return notes
}

// Mutate runs the mutating policies in the order of their webhooks' names.
func (p *Policies) Mutate(ctx context.Context, r *request.Request) {
	changes := func(policy *classicPolicy) bool { return policy.mutates() || policy.verifies() }
	if len(p.mutating)+len(p.verifying) == 0 && !slices.ContainsFunc(p.classic, changes) {
		return
	}
	s := p.open(r)
	if s == nil {
		return
	}
	s.pinWithCEL(ctx, false)
	s.mutateWithCEL(ctx, false)
	s.mutateWithClassic(ctx, true)
	s.mutateWithClassic(ctx, false)
	s.pinWithCEL(ctx, true)
	s.mutateWithCEL(ctx, true)
}

// Validate runs every validating policy, in audit mode too.
func (p *Policies) Validate(ctx context.Context, r *request.Request) {
	if len(p.validating)+len(p.verifying)+len(p.classic) == 0 {
		return
	}
	s := p.open(r)
	if s == nil {
		return
	}
	for _, policy := range p.classic {
		s.validateWithClassic(ctx, policy)
	}
	for _, policy := range p.validating {
		s.validateWithCEL(ctx, policy)
	}
	s.verifyWithCEL(ctx)
}
