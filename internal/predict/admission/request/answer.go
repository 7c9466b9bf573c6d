package request

import (
	"context"
	"errors"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apiserver/pkg/authorization/authorizer"
	"k8s.io/apiserver/pkg/warning"

	"github.com/signalbox-dev/signalbox/internal/predict/admission/lookup"
	"github.com/signalbox-dev/signalbox/internal/predict/finding"
)

// Source names the policy or built-in stage that has something to say.
type Source struct{ Policy, Rule string }

// Answer gathers what the stages say about one request.
type Answer struct {
	Findings []finding.Finding
	refused  bool
	unsure   bool
	// needs is what the rule being evaluated has asked for and could not have.
	needs []string
}

// Refused reports whether the cluster would refuse the request.
func (a *Answer) Refused() bool { return a.refused }

// Admitted is the cluster's answer, or nil if it cannot be known.
func (a *Answer) Admitted() *bool {
	if a.unsure && !a.refused {
		return nil
	}
	return new(!a.refused)
}

func (a *Answer) add(result finding.Result, source Source, message, field string) {
	message = strings.TrimSpace(message)
	found := finding.Finding{Result: result, Policy: source.Policy, Rule: source.Rule, Message: message, Field: field}
	isSame := func(other finding.Finding) bool { other.Read = ""; return other == found }
	if !slices.ContainsFunc(a.Findings, isSame) {
		a.Findings = append(a.Findings, found)
	}
}

// Deny refuses the request.
func (a *Answer) Deny(source Source, message string) { a.Violation(source, true, message, "") }

// Warn lets the request through with a word.
func (a *Answer) Warn(source Source, message string) { a.Violation(source, false, message, "") }

// Violation denies if the rule is enforced and warns if not. The field may be empty.
func (a *Answer) Violation(source Source, enforced bool, message, field string) {
	if enforced {
		a.refused = true
		a.add(finding.Deny, source, message, field)
	} else {
		a.add(finding.Warn, source, message, field)
	}
}

// ViolationOfCEL is Violation for an expression, with the finding's Read.
func (a *Answer) ViolationOfCEL(source Source, enforced bool, message, read string) {
	before := len(a.Findings)
	if a.Violation(source, enforced, message, ""); len(a.Findings) > before {
		a.Findings[before].Read = read
	}
}

// DenyFor refuses the request with one finding for each field that an API error names.
func (a *Answer) DenyFor(source Source, err error) {
	var status apierrors.APIStatus
	if !errors.As(err, &status) || status.Status().Details == nil || len(status.Status().Details.Causes) == 0 {
		a.Deny(source, err.Error())
		return
	}
	for _, cause := range status.Status().Details.Causes {
		if cause.Field == "" || cause.Field == "<nil>" {
			a.Deny(source, cause.Message)
		} else {
			a.Violation(source, true, cause.Field+": "+cause.Message, cause.Field)
		}
	}
}

// Undecided says that a rule needs something from outside. If the rule could refuse or change the
// request, the cluster's answer is no longer known.
func (a *Answer) Undecided(source Source, matters bool, needs string) {
	a.unsure = a.unsure || matters
	a.add(finding.Undecided, source, "not evaluated: it needs "+needs, "")
}

// Fail reports trouble of our own, which is no verdict.
func (a *Answer) Fail(source Source, err error) {
	a.unsure = true
	a.add(finding.Error, source, err.Error(), "")
}

// Need notes that the rule being evaluated asked for something from outside, and returns an error
// for the caller to stop with.
func (a *Answer) Need(what string) error {
	if !slices.Contains(a.needs, what) {
		a.needs = append(a.needs, what)
	}
	return &lookup.UnknownError{What: what}
}

// Note records a lookup's error if it means that the answer is not known, and returns it.
func (a *Answer) Note(err error) error {
	if unknown := (*lookup.UnknownError)(nil); errors.As(err, &unknown) {
		return a.Need(unknown.What)
	}
	return err
}

// TakeNeeds returns, and forgets, what has been needed since it was last called.
func (a *Answer) TakeNeeds() string {
	needs := strings.Join(a.needs, " and ")
	a.needs = nil
	return needs
}

// SettleNeeds reports the rule as undecided if it needed anything. Its own result then means nothing.
func (a *Answer) SettleNeeds(source Source, matters bool) (undecided bool) {
	needs := a.TakeNeeds()
	if needs != "" {
		a.Undecided(source, matters, needs)
	}
	return needs != ""
}

// Authorize stands in for the cluster's authorizer, and makes the rule that asks it undecided.
func (a *Answer) Authorize(context.Context, authorizer.Attributes) (authorizer.Decision, string, error) {
	return authorizer.DecisionNoOpinion, "", a.Need("the cluster's authorizer")
}

// WithWarnings returns a context in which the API server's warnings become findings of source.
func (a *Answer) WithWarnings(ctx context.Context, source Source) context.Context {
	return warning.WithWarningRecorder(ctx, warnings{a, source})
}

type warnings struct {
	answer *Answer
	source Source
}

// AddWarning leaves out the API server's advice to rename a deployer's own finalizer, which works only as it is.
func (w warnings) AddWarning(_, text string) {
	rest, isOfFinalizer := strings.CutPrefix(text, `metadata.finalizers: "`)
	name, _, _ := strings.Cut(rest, `"`)
	if !isOfFinalizer || !strings.HasSuffix(name, ".argoproj.io") && !strings.HasSuffix(name, ".fluxcd.io") {
		w.answer.Warn(w.source, text)
	}
}

// Reason drops the opening words of a plugin's refusal, which only repeat the object's name.
func Reason(refusal string) string {
	if _, why, found := strings.Cut(refusal, " is forbidden: "); found {
		return why
	}
	return refusal
}
