// Package requesttest makes clusters and requests from YAML, for tests of single stages of admission.
package requesttest

import (
	"fmt"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/authentication/user"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/predict/admission"
	"github.com/signalbox-dev/signalbox/internal/predict/admission/catalog"
	"github.com/signalbox-dev/signalbox/internal/predict/admission/lookup"
	"github.com/signalbox-dev/signalbox/internal/predict/admission/request"
)

// Sender sends the requests.
var Sender = &user.DefaultInfo{Name: "system:serviceaccount:shop:deployer", Groups: []string{user.AllAuthenticated}}

// Object returns one object in the namespace shop, as a YAML document. kind is "apiVersion Kind".
func Object(kind, name, fields string) string {
	apiVersion, kind, _ := strings.Cut(kind, " ")
	const format = "{apiVersion: %s, kind: %s, metadata: {namespace: shop, name: %s}, %s}\n---\n"
	return fmt.Sprintf(format, apiVersion, kind, name, fields)
}

func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

// Parse reads objects.
func Parse(t testing.TB, text string) []manifest.Object {
	t.Helper()
	return must(manifest.Parse("test.yaml", []byte(text)))(t)
}

// View returns a cluster of Kubernetes 1.34 that has a bundle, and nothing deployed.
func View(t testing.TB, bundled string) *lookup.View {
	t.Helper()
	objects := Parse(t, bundled)
	kinds := must(catalog.Emulate(must(admission.ParseAPIServer("1.34"))(t)))(t).WithDefinitions(objects)
	return must(lookup.NewBundle(kinds, objects, func(manifest.Object) bool { return false }))(t).View()
}

// New returns a create if old is empty, a delete if object is, and else an update.
func New(t testing.TB, view *lookup.View, object, old string) *request.Request {
	t.Helper()
	kind := must(view.Kinds.Kind(catalog.GVKOf(Parse(t, object+old)[0])))(t)
	var decoded [2]runtime.Object
	for i, text := range []string{object, old} {
		for _, parsed := range Parse(t, text) {
			if !kind.Namespaced {
				delete(manifest.Map(parsed.Content, "metadata"), "namespace")
			}
			decoded[i] = must(kind.Decode(parsed.Content))(t)
		}
	}
	return request.New(kind, view, Sender, decoded[0], decoded[1])
}

// Said spells an answer's findings as "result policy rule", with commas between them.
func Said(answer request.Answer) string {
	var said []string
	for _, found := range answer.Findings {
		said = append(said, strings.TrimSpace(fmt.Sprintln(found.Result, found.Policy, found.Rule)))
	}
	return strings.Join(said, ", ")
}
