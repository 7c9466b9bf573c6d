package schemas_test

import (
	"strings"
	"testing"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/files/tree"
	"github.com/signalbox-dev/signalbox/internal/predict/admission"
	"github.com/signalbox-dev/signalbox/internal/predict/cluster"
	"github.com/signalbox-dev/signalbox/internal/predict/finding"
	"github.com/signalbox-dev/signalbox/internal/predict/render"
	"github.com/signalbox-dev/signalbox/internal/predict/schemas"
)

const widget = `{"type": "object", "properties": {"spec": {"type": "object", "additionalProperties": false, "properties": {
  "size": {"type": "integer", "exclusiveMinimum": 0},
  "port": {"oneOf": [{"type": "string"}, {"type": "integer"}]},
  "note": {"type": ["string", "null"]},
  "open": {"type": "object", "properties": {"properties": {"type": "string"}, "additionalProperties": false}},
  "linked": {"$ref": "#/definitions/other"},
  "labels": {"type": "object", "additionalProperties": {"type": "string"}}},
  "x-kubernetes-validations": [{"rule": "!has(self.size) || self.size != 13", "message": "unlucky"}]}}}`

const gadget = `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: gadgets.acme.test},
spec: {group: acme.test, scope: Cluster, names: {kind: Gadget, plural: gadgets}, versions: [{name: v1, served: true,
  storage: true, schema: {openAPIV3Schema: {type: object, properties: {size: {type: integer}}}}}]}}`

func TestKindsAreJudgedByWhatIsKnownOfThem(t *testing.T) {
	files, recorder := tree.Of(map[string]string{
		"json/catalog/latest/acme.test/widget_v1.json": widget,
		"json/catalog/latest/acme.test/unused_v1.json": "{",
		"crds/all.yaml": gadget,
	}).Record()
	library := schemas.Open(t.Context(), render.Scope{Files: files}, []render.Source{{Path: "json"}, {Path: "crds"}})
	judge, err := cluster.Compile(t.Context(), "", nil)
	if err != nil {
		t.Fatal(err)
	}
	const (
		aWidget = "acme.test/v1, kind: Widget, "
		alert   = "notification.toolkit.fluxcd.io/v1beta3, kind: Alert, spec: {providerRef: {name: a}, eventSources: [], "
		release = "helm.toolkit.fluxcd.io/v2, kind: HelmRelease, spec: {interval: 1m, values: {a: [null]}, "
		app     = "argoproj.io/v1alpha1, kind: Application, spec: {project: a, destination: {}, "
	)
	for text, want := range map[string]string{
		aWidget + "spec: {size: 1, port: http, note: null, open: {x: 1}, linked: [1], labels: {a: b}}": "",
		aWidget + "spec: {size: 0}":           "deny spec.size",
		aWidget + "spec: {size: 13}":          "deny unlucky",
		aWidget + "spec: {port: true}":        "deny spec.port",
		aWidget + "spec: {labels: {a: 1}}":    "deny spec.labels.a",
		aWidget + "spec: {sise: 1}":           "deny sise",
		aWidget + "sepc: {}":                  "deny sepc",
		"acme.test/v2, kind: Widget":          "undecided Widget.acme.test",
		"acme.test/v1, kind: Gadget, size: 1": "",
		"acme.test/v1, kind: Gadget, size: a": "deny size",

		alert + "summary: a}":                                 "",
		alert + "eventSeverity: fatal}":                       "deny eventSeverity",
		alert + "summry: a}":                                  "deny write summary",
		alert + "fromTheFuture: a}":                           "undecided fromTheFuture",
		release + "chartRef: {kind: OCIRepository, name: a}}": "",
		release + "suspend: false}":                           "deny chartRef",
		app + "revisionHistoryLimit: 3}":                      "",
		app + "revisionHistoryLimit: three}":                  "deny revisionHistoryLimit",

		"source.toolkit.fluxcd.io/v1beta2, kind: HelmRepository, spec: {url: 'oci://a'}": "",
		"source.toolkit.fluxcd.io/v9, kind: HelmRepository":                              "undecided HelmRepository",
	} {
		batch := admission.Batch{Namespace: "default"}
		if batch.Objects, err = manifest.Parse("a.yaml", []byte("{metadata: {name: a}, apiVersion: "+text+"}")); err != nil {
			t.Fatal(err)
		}
		if batch.Schemas, err = library.Definitions(batch.Objects, batch.Namespace); err != nil {
			t.Fatal(err)
		}
		found := judge.Judge(t.Context(), batch).All()
		result, word, _ := strings.Cut(want, " ")
		if want == "" && len(found) > 0 ||
			want != "" && (len(found) == 0 || found[0].Result != finding.Result(result) || !strings.Contains(found[0].Message, word)) {
			t.Errorf("%s: got %v, want %q", text, found, want)
		}
	}
	if read := strings.Join(recorder.Reads().Files(), " "); strings.Contains(read, "unused") {
		t.Errorf("a schema that nothing needs was read: %s", read)
	}
}

func TestACatalogueThatCannotBeReadIsNamed(t *testing.T) {
	objects, _ := manifest.Parse("a.yaml", []byte("{apiVersion: acme.test/v1, kind: Widget}"))
	files := tree.Of(map[string]string{"broken/acme.test/widget_v1.json": "[]"})
	for location, want := range map[string]string{
		"broken": "widget_v1.json", "absent": "the schemas in absent", "https://git.test/a/b": "https://git.test/a/b",
	} {
		source, _ := render.ParseCatalogue(location)
		library := schemas.Open(t.Context(), render.Scope{Files: files}, []render.Source{source})
		if _, err := library.Definitions(objects, ""); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v", location, err)
		}
	}
}
