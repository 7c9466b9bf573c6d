package authz_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/signalbox-dev/signalbox/internal/access/apply"
	. "github.com/signalbox-dev/signalbox/internal/access/apply/applytest" //nolint:revive // The tests' own vocabulary.
	"github.com/signalbox-dev/signalbox/internal/access/authz"
	"github.com/signalbox-dev/signalbox/internal/platform/store/storetest"
	"github.com/signalbox-dev/signalbox/internal/resource"
)

// organization has an account, named after its role, for each way of granting.
func organization(t *testing.T) *apply.Service {
	t.Helper()
	service := apply.New(storetest.SQLite(t), apply.Options{})
	Account(t, service, "default", "root", Rule("*", "*"))
	Account(t, service, "team", "owner", Rule("*", "*"))
	Account(t, service, "team", "auditor", Rule("get", "CheckReport", "acme/*"))
	Account(t, service, "default", "web", Rule("get,apply", "projects", "web-*"), Rule("use", "Repository", "Acme/Web"))
	Account(t, service, "default", "off", Rule("*", "*"))
	Apply(t, service, `
kind: ServiceAccount
metadata: {name: "off"}
spec: {disabled: true}
---
kind: RoleBinding
metadata: {name: outsiders}
spec:
  roleRef: {name: web}
  subjects:
  - {kind: User, name: Writer}
  - {kind: ServiceAccount, namespace: team, name: auditor}
  - {kind: GitHubActions, name: acme/web, ref: refs/heads/main}
  - {kind: GitHubActions, name: acme/web, ref: "refs/tags/v*", environment: live}
  - {kind: GitHubActions, name: acme/any, ref: "*"}`)
	return service
}

func grantsOf(t *testing.T, service *apply.Service, who string) *authz.Grants {
	t.Helper()
	subject, err := resource.ParseSubject(who, resource.DefaultNamespace)
	if err != nil {
		t.Fatal(err)
	}
	grants, err := authz.GrantsOf(t.Context(), service, subject)
	if err != nil {
		t.Fatal(err)
	}
	return grants
}

func TestWhoMayDoWhat(t *testing.T) {
	service := organization(t)
	// Each is a subject, a verb, a kind, a namespace or "-", and perhaps a name.
	for question, want := range map[string]bool{
		"admin delete Role team":                  true,
		"root delete Role default":                true,
		"root get Role team":                      false,
		"off get Role default":                    false,
		"missing get Role default":                false,
		"web get Project default web-1":           true,
		"web create Project default web-1":        true,
		"web update Project default web-1":        true,
		"web delete Project default web-1":        false,
		"web get Project default web":             false,
		"web get Project default":                 false,
		"web get Release default web-1":           false,
		"web get Project team web-1":              false,
		"web use Repository default acme/web":     true,
		"web use Repository default acme/web-2":   false,
		"root get CheckReport - acme/shop":        true,
		"team/owner get Role team":                true,
		"team/owner get CheckReport - acme/shop":  false,
		"team/owner get PolicyBundle - acme/prod": false,
		"team/auditor get CheckReport - acme/a":   true,
		"team/auditor get CheckReport - other/a":  false,
		"team/auditor get Project default web-1":  true,
		"user:writer get Project default web-1":   true,
		"user:web get Project default web-1":      false,

		"githubactions:acme/web@refs/heads/main get Project default web-1":   true,
		"githubactions:acme/web@refs/heads/main2 get Project default web-1":  false,
		"githubactions:acme/web get Project default web-1":                   false,
		"githubactions:acme/web@refs/tags/v1#Live get Project default web-1": true,
		"githubactions:acme/web@refs/tags/v1 get Project default web-1":      false,
		"githubactions:acme/any@refs/heads/topic get Project default web-1":  true,
	} {
		words := append(strings.Fields(question), "")
		if strings.HasPrefix(words[0], "team/") {
			words[0] = "serviceaccount:" + words[0]
		}
		ref := resource.Ref{Kind: words[2], Namespace: strings.Trim(words[3], "-"), Name: words[4]}
		err := grantsOf(t, service, words[0]).Review(ref.Do(words[1]))
		if (err == nil) != want || err != nil && !errors.Is(err, resource.ErrForbidden) {
			t.Errorf("%s: got %v, want %t", question, err, want)
		}
	}
}

func TestNobodyConfersWhatTheyDoNotHold(t *testing.T) {
	service := organization(t)
	const role, binding = "Role\nspec: {rules: [", "RoleBinding\nspec: {subjects: [{kind: User, name: a}], roleRef: "
	for _, tc := range []struct {
		who, document string
		want          bool
	}{
		{"web", role + "{verbs: [create], kinds: [Project], names: [web-a*]}]}", true},
		{"web", role + "{verbs: [create], kinds: [Project], names: [web*]}]}", false},
		{"web", role + "{verbs: [create], kinds: [Project]}]}", false},
		{"web", role + "{verbs: ['*'], kinds: [Project], names: [web-a]}]}", false},
		{"web", role + "{verbs: [get], kinds: ['*'], names: [web-a]}]}", false},
		{"web", binding + "{name: web}}", true},
		{"web", binding + "{name: root}}", false},
		{"web", binding + "{name: yet-to-come}}", false},
		{"root", binding + "{name: yet-to-come}}", true},
		{"serviceaccount:team/owner", binding + "{name: web}}", false},
	} {
		object := Decode(t, "kind: "+tc.document)[0]
		resource.SetDefaults(object)
		if err := grantsOf(t, service, tc.who).MayConfer(t.Context(), service, object); (err == nil) != tc.want {
			t.Errorf("%s, %s: got %v, want %t", tc.who, tc.document, err, tc.want)
		}
	}
}

func TestARefusalQuotesARoleOnlyToThoseWhoMayReadIt(t *testing.T) {
	service := organization(t)
	Account(t, service, "default", "reader", Rule("get", "Role"))
	Account(t, service, "default", "private", Rule("use", "Repository", "acme/secret"))
	binding := Sample(t, resource.KindRoleBinding, "default", "b").(*resource.RoleBinding)
	binding.Spec.RoleRef.Name = "private"
	for who, quoted := range map[string]bool{"web": false, "reader": true} {
		err := grantsOf(t, service, who).MayConfer(t.Context(), service, binding)
		if !errors.Is(err, resource.ErrForbidden) || strings.Contains(err.Error(), "acme/secret") != quoted {
			t.Errorf("%s: got %v", who, err)
		}
	}
}
