package kyverno

import (
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/signalbox-dev/signalbox/internal/predict/admission/request"
)

// draft is what the policies behind one mutating webhook have made of the object so far. The API
// server decodes and defaults it only when the webhook answers, so each sees the last one's raw output.
type draft struct {
	webhook  any
	kind     schema.GroupVersionKind
	content  map[string]any
	policies []string
}

// turnTo hands the draft in, unless the next policy is behind the same webhook and sees the same version.
func (s *session) turnTo(webhook any, kind schema.GroupVersionKind) {
	if s.draft.webhook != webhook || s.draft.kind != kind {
		s.handIn()
		s.draft.webhook, s.draft.kind = webhook, kind
	}
}

func (s *session) patch(policy string, content map[string]any) {
	s.draft.content, s.draft.policies = content, append(s.draft.policies, policy)
	s.r.Preview(s.draft.kind, content)
}

// handIn refuses a draft that does not decode, as the API server does whatever the failurePolicy.
func (s *session) handIn() {
	if s.draft.content != nil && !s.r.Refused() {
		if err := s.r.Patched(s.draft.kind, s.draft.content); err != nil {
			s.r.Deny(request.Source{Policy: strings.Join(s.draft.policies, ", ")}, err.Error())
		}
	}
	s.draft = draft{}
}
