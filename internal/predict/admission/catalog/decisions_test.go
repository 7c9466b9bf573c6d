package catalog_test

import (
	"testing"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/predict/admission/catalog"
	"github.com/signalbox-dev/signalbox/internal/predict/admission/request/requesttest"
)

var object = requesttest.Object

func TestWhatIsServedAndWhatIsValid(t *testing.T) {
	const signal = "rail.example/v1 Signal"
	view := requesttest.View(t, object("apiextensions.k8s.io/v1 CustomResourceDefinition", "signals.rail.example", `spec: {
  group: rail.example, scope: Namespaced, names: {kind: Signal, plural: signals}, versions: [{name: v1, served: true,
  storage: true, schema: {openAPIV3Schema: {type: object, properties: {aspect: {type: string, enum: [red, green]}}}}}]}`))
	for text, want := range map[string]string{
		object("v1 ConfigMap", "a", "data: {a: b}"):   "valid",
		object("v1 ConfigMap", "a", "date: {a: b}"):   "undecodable",
		object("v1 ConfigMap", "a", "data: {a: 1}"):   "undecodable",
		object("v1 ConfigMap", "A_", ""):              "invalid",
		object("v1 Configmap", "a", ""):               "not served",
		object("batch/v1beta1 CronJob", "a", ""):      "not served",
		object(signal, "a", "aspect: red"):            "valid",
		object(signal, "a", "aspect: blue"):           "invalid",
		object(signal, "a", "colour: red"):            "undecodable",
		object("rail.example/v2 Signal", "a", ""):     "not served",
		object("rail.example/v1 Points", "a", "a: b"): "unknown",
	} {
		if got := fate(t, view.Kinds, requesttest.Parse(t, text)[0]); got != want {
			t.Errorf("%s is %s, not %s", text, got, want)
		}
	}
}

func fate(t *testing.T, kinds *catalog.Catalog, sent manifest.Object) string {
	kind, err := kinds.Kind(catalog.GVKOf(sent))
	if err != nil {
		return "not served"
	}
	decoded, err := kind.Decode(sent.Content)
	if err != nil {
		return "undecodable"
	}
	if _, err := kind.Create(t.Context(), decoded); err != nil {
		return "invalid"
	}
	if kind.Unknown {
		return "unknown"
	}
	return "valid"
}
