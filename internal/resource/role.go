package resource

import (
	"fmt"
	"slices"
	"strings"
)

const (
	maxRules    = 100
	maxNames    = 200
	maxNameSize = 512
	// maxRights bounds the work of checking that a role's writer holds all of it.
	maxRights = 20_000
)

// Role is a set of rights in its namespace. Whatever no bound role allows is denied.
type Role struct {
	Header
	Spec   RoleSpec `json:"spec"`
	Status Status   `json:"status,omitzero"`
}

// RoleSpec lists a role's rules.
type RoleSpec struct {
	Rules []Rule `json:"rules,omitempty"`
}

// Rule allows each of its verbs on each of its kinds.
type Rule struct {
	// Verbs are get, list, create, update, delete, status, an action such as approve, or "*".
	Verbs []string `json:"verbs"`
	// Kinds are kinds of resource, Repository, Registry, PolicyBundle, CheckReport, AuditEvent, or "*".
	Kinds []string `json:"kinds"`
	// Names limits the rule; "*" in a name stands for any text. Leave it out to allow every name.
	Names []string `json:"names,omitzero"`
}

// Validate refuses rules that are mistyped or allow nothing.
func (r *Role) Validate(problems *Problems) {
	if len(r.Spec.Rules) > maxRules {
		problems.Addf("spec.rules", "has more than %d rules; split the role", maxRules)
		return
	}
	rights := 0
	for i, rule := range r.Spec.Rules {
		rights += len(rule.Verbs) * len(rule.Kinds) * max(len(rule.Names), 1)
		field := fmt.Sprintf("spec.rules[%d]", i)
		problems.words(field+".verbs", rule.Verbs, Verbs(), func(verb string) bool {
			return slices.Contains(Verbs(), VerbsMeant(verb)[0])
		})
		problems.words(field+".kinds", rule.Kinds, grantableKinds(), func(kind string) bool {
			_, known := CanonicalKind(kind)
			return known
		})
		problems.patterns(field+".names", rule.Names)
	}
	if rights > maxRights {
		problems.Addf("spec.rules", `spell out more than %d rights; use "*" in names, or split the role`, maxRights)
	}
}

// words checks a required list of words that may hold the wildcard.
func (p *Problems) words(field string, words, choices []string, known func(string) bool) {
	if len(words) == 0 || len(words) > maxNames {
		p.Addf(field, `needs 1 to %d entries; "*" stands for all`, maxNames)
		return
	}
	for _, word := range words {
		if word != Wildcard && !known(word) {
			p.Addf(field, `%q is unknown; use "*" or one of %s`, word, strings.Join(choices, ", "))
		}
	}
}

// patterns checks an optional list of name patterns. A list that a template left empty must not mean "all".
func (p *Problems) patterns(field string, names []string) {
	if names != nil && len(names) == 0 {
		p.Addf(field, `is empty; leave it out or write ["*"] to mean every name`)
	}
	if len(names) > maxNames {
		p.Addf(field, `has more than %d entries; use "*" in a name to match several`, maxNames)
	}
	if slices.ContainsFunc(names, func(name string) bool { return name == "" || len(name) > maxNameSize }) {
		p.Addf(field, "each name needs 1 to %d characters", maxNameSize)
	}
}

// Matches reports whether a name fits a pattern in which "*" stands for any text.
func Matches(pattern, name string) bool {
	first, rest, wild := strings.Cut(pattern, Wildcard)
	if !wild {
		return pattern == name
	}
	name, ok := strings.CutPrefix(name, first)
	for ok {
		var part string
		if part, rest, wild = strings.Cut(rest, Wildcard); !wild {
			return strings.HasSuffix(name, part)
		}
		_, name, ok = strings.Cut(name, part)
	}
	return false
}

// Columns counts the rules.
func (r *Role) Columns() []Column { return []Column{{"RULES", fmt.Sprint(len(r.Spec.Rules))}} }

// Covers reports whether the rule takes in a permission, whatever its namespace. A wildcard in
// the permission is covered only by one in the rule, so this also compares one rule with another.
func (r Rule) Covers(permission Permission) bool {
	return r.CoversSome(permission.Verb, permission.Kind) && r.coversName(permission)
}

// CoversSome reports whether the rule takes in a verb on a kind for at least some names.
func (r Rule) CoversSome(verb, kind string) bool {
	return slices.ContainsFunc(r.Verbs, func(word string) bool {
		return word == Wildcard || slices.Contains(VerbsMeant(word), verb)
	}) && slices.ContainsFunc(r.Kinds, func(word string) bool {
		named, _ := CanonicalKind(word)
		return named == Wildcard || named == kind
	})
}

func (r Rule) coversName(permission Permission) bool {
	name := permission.Name
	if name == "" {
		name = Wildcard
	}
	// GitHub and registries ignore case, and the names of resources have only one.
	return r.Names == nil || slices.ContainsFunc(r.Names, func(pattern string) bool {
		return Matches(strings.ToLower(pattern), strings.ToLower(name))
	})
}
