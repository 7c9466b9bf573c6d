// Package applytest fills an apply service for tests.
package applytest

import (
	"errors"
	"strings"
	"testing"

	"github.com/signalbox-dev/signalbox/internal/access/apply"
	"github.com/signalbox-dev/signalbox/internal/resource"
)

// Decode reads YAML documents, which may leave out their apiVersion if they start with their kind.
func Decode(t testing.TB, documents string) []resource.Object {
	t.Helper()
	if !strings.Contains(documents, "apiVersion:") {
		documents = strings.ReplaceAll("\n"+documents, "\nkind:", "\napiVersion: "+resource.APIVersion+"\nkind:")
	}
	objects, err := resource.Decode("test", []byte(documents))
	if err != nil {
		t.Fatal(err)
	}
	return objects
}

// Try applies documents as a subject, up to the first that fails, and returns the last result.
func Try(
	t testing.TB, service *apply.Service, subject resource.Subject, documents string,
) (result resource.Result, err error) {
	t.Helper()
	for _, object := range Decode(t, documents) {
		input := apply.Input{Subject: subject, Source: apply.SourceAPI, Object: object}
		if result, err = service.Apply(t.Context(), input); err != nil {
			break
		}
	}
	return result, err
}

// Apply applies documents as the administrator, and returns the last result.
func Apply(t testing.TB, service *apply.Service, documents string) resource.Result {
	t.Helper()
	result, err := Try(t, service, resource.Admin(), documents)
	if err != nil {
		t.Fatalf("apply %s: %v", result.Ref(), err)
	}
	return result
}

// Account makes a service account with a role of the same name, or changes that role. No write waits for approval.
func Account(t testing.TB, service *apply.Service, namespace, name string, rules ...resource.Rule) resource.Subject {
	t.Helper()
	header := resource.Named(namespace, name)
	for _, object := range []resource.Object{
		&resource.ServiceAccount{Header: header},
		&resource.Role{Header: header, Spec: resource.RoleSpec{Rules: rules}},
		&resource.RoleBinding{Header: header, Spec: resource.RoleBindingSpec{
			RoleRef:  resource.RoleRef{Name: name},
			Subjects: []resource.SubjectRef{{Kind: resource.SubjectServiceAccount, Name: name}},
		}},
	} {
		Put(t, service, object)
	}
	return resource.Account(namespace, name)
}

// Rule allows verbs on kinds, both separated by commas, for some names or all.
func Rule(verbs, kinds string, names ...string) resource.Rule {
	return resource.Rule{Verbs: strings.Split(verbs, ","), Kinds: strings.Split(kinds, ","), Names: names}
}

// Refused fails the test unless err wraps reason and its text holds every part.
func Refused(t testing.TB, err, reason error, parts ...string) {
	t.Helper()
	if !errors.Is(err, reason) {
		t.Fatalf("got %v, want a refusal as %q", err, reason)
	}
	for _, part := range parts {
		if !strings.Contains(err.Error(), part) {
			t.Fatalf("got %q, want it to say %q", err, part)
		}
	}
}

// Get reads a resource of the default namespace, or nil if there is none.
func Get[T any, P resource.Pointer[T]](t testing.TB, reader resource.Reader, name string) *T {
	t.Helper()
	object, err := resource.Get[T, P](t.Context(), reader, resource.DefaultNamespace, name)
	if err != nil && !errors.Is(err, resource.ErrNotFound) {
		t.Fatal(err)
	}
	return object
}
