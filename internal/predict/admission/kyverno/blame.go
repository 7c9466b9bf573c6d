package kyverno

import (
	"errors"
	"strings"

	engineapi "github.com/kyverno/kyverno/pkg/engine/api"

	"github.com/signalbox-dev/signalbox/internal/predict/admission/blame"
	"github.com/signalbox-dev/signalbox/internal/predict/admission/request"
)

// validationError is the message of the validation at an index of a ValidatingPolicy.
type validationError struct {
	index   int
	message string
}

func (e validationError) Error() string { return e.message }

func indexOfValidation(err error) int {
	if failed, is := errors.AsType[validationError](err); is {
		return failed.index
	}
	return blame.Any
}

// violates reports a classic rule that has failed. Read is empty unless the rule is written in CEL.
func (s *session) violates(source request.Source, enforced bool, message, read string) {
	told := strings.TrimPrefix(message, "validation error: ")
	if read == "" {
		s.r.Violation(source, enforced, told, fieldIn(message))
	} else {
		s.r.ViolationOfCEL(source, enforced, told, read)
	}
}

// blameClassic returns the field that fails a classic rule, if that is written in CEL.
func (p *classicPolicy) blameClassic(response engineapi.EngineResponse, name string) string {
	for _, rule := range response.Policy().AsKyvernoPolicy().GetSpec().Rules {
		if rule.Name != name || !rule.HasValidateCEL() {
			continue
		}
		rules, _ := p.blames.LoadOrStore(name, blame.New(rule.Validation.CEL.Expressions, rule.Validation.CEL.Variables))
		return rules.(*blame.Rules).Blame(blame.Any, blame.Subject{Name: "object", Value: response.Resource.Object})
	}
	return ""
}
