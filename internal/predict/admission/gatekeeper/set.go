package gatekeeper

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/google/uuid"
	expansionapi "github.com/open-policy-agent/gatekeeper/v3/apis/expansion/unversioned"
	"github.com/open-policy-agent/gatekeeper/v3/pkg/expansion"
	"github.com/open-policy-agent/gatekeeper/v3/pkg/mutation"
	mutationschema "github.com/open-policy-agent/gatekeeper/v3/pkg/mutation/schema"

	"github.com/signalbox-dev/signalbox/internal/predict/admission/request"
	"github.com/signalbox-dev/signalbox/internal/predict/finding"
)

// set is what Gatekeeper enforces at one time. It never changes once it is assembled.
type set struct {
	isInstalled bool
	settings    settings
	constraints []*constraint
	mutators    []*mutator
	expanders   []*expansionapi.ExpansionTemplate

	// mutations and expansions are nil if they would be empty.
	mutations  *mutation.System
	expansions *expansion.System
	// idle says which mutators and ExpansionTemplates Gatekeeper holds and does not apply.
	idle []finding.Finding
}

// extended returns a set that has the same parts, can take more, and is not yet assembled.
func (s *set) extended() *set {
	extended := &set{
		isInstalled: true, settings: s.settings, constraints: slices.Clone(s.constraints),
		mutators: slices.Clone(s.mutators), expanders: slices.Clone(s.expanders),
	}
	extended.settings.synced = slices.Clone(s.settings.synced)
	return extended
}

// assemble joins the parts, and leaves it to Gatekeeper's systems to set aside those in conflict.
func (s *set) assemble() {
	slices.SortStableFunc(s.constraints, func(a, b *constraint) int {
		return cmp.Compare(a.source.Policy, b.source.Policy)
	})
	if len(s.mutators) > 0 {
		s.mutations = mutation.NewSystem(mutation.SystemOpts{NewUUID: func() uuid.UUID { return uuid.Nil }})
	}
	for _, m := range s.mutators {
		if m.asksFor != "" {
			continue
		}
		if err := s.mutations.Upsert(m.Mutator); err != nil && !errors.As(err, &mutationschema.ErrConflictingSchema{}) {
			s.setAside(m.source, err.Error())
		}
	}
	for _, m := range s.mutators {
		if len(s.mutations.GetConflicts(m.ID())) > 0 {
			s.setAside(m.source, "it takes a field for a list that another mutator takes for a map, or the reverse")
		}
	}
	if len(s.expanders) > 0 {
		s.expansions = expansion.NewSystem(s.mutations)
	}
	for _, template := range s.expanders {
		if err := s.expansions.UpsertTemplate(template); err != nil {
			s.setAside(request.Source{Policy: "ExpansionTemplate/" + template.Name}, err.Error())
		}
	}
}

func (s *set) setAside(source request.Source, why string) {
	message := fmt.Sprintf("Gatekeeper does not apply this: %s", why)
	s.idle = append(s.idle, finding.Finding{Result: finding.Warn, Policy: source.Policy, Message: message})
}
