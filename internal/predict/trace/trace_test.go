package trace_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/files/tree"
	"github.com/signalbox-dev/signalbox/internal/predict/trace"
)

const deployment = `apiVersion: apps/v1
kind: Deployment
metadata:
  name: shop
  labels:
    app.kubernetes.io/part-of: Bad Value
spec:
  replicas: 9
  template:
    spec:
      hostNetwork: true
      containers:
        - name: proxy
          image: registry.example/proxy:1.0.0
          securityContext:
            privileged: false
        - name: main
          image: registry.example/shop:latest
          securityContext:
            privileged: true
          resources:
            requests:
              cpu: 100m
`

var chart = map[string]string{
	"chart/templates/deployment.yaml": `{{- if .Values.enabled }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}
spec:
  replicas: {{ .Values.replicaCount }}
  template:
    spec:
      {{- /* The proxy needs it. */}}
      hostNetwork: true
      containers:
        - name: main
          image: "{{ .Values.image.repository }}:{{ .Values.release.image.tag }}"
          securityContext: {{ toJson .Values.securityContext }}
{{- end }}
`,
	"chart/values.yaml":      "enabled: true\nreplicaCount: 9\nsecurityContext:\n  privileged: false\n",
	"prod/base.yaml":         "image:\n  repository: registry.example/shop\n  tag: 1.0.0\nresources:\n  requests: {cpu: 50m}\n",
	"prod/live/values.yaml":  "debug: true\nsecurityContext:\n  privileged: true\nresources:\n  requests: {cpu: 100m}\n",
	"prod/live/release.yaml": "release:\n  image:\n    tag: latest\n",
}

func objectOf(t testing.TB, file, text string) manifest.Object {
	t.Helper()
	objects, err := manifest.Parse(file, []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return objects[len(objects)-1]
}

func locate(files map[string]string, cause trace.Cause) string {
	file, line := trace.New(tree.Of(files).ReadFile).Locate(cause)
	return fmt.Sprintf("%s:%d", file, line)
}

var findings = []struct {
	name, field, message string
	inManifest           int
	inChart              string
}{
	{"a field that the stage names", "spec.template.spec.containers[1].securityContext.privileged", "refused", 20, "prod/live/values.yaml:3"},
	{"a field of the future pod", "spec.containers[1].securityContext.privileged", "refused", 20, "prod/live/values.yaml:3"},
	{"Kyverno's path", "", "validation error: Using a mutable tag is not allowed. rule r failed at path /spec/template/spec/containers/1/image/", 18, "prod/live/release.yaml:3"},
	{"a message about the registry", "spec.containers[1].image", "Unknown image registry.", 18, "prod/base.yaml:2"},
	{"the API server's path", "", `Deployment.apps "shop" is invalid: spec.replicas: Invalid value`, 8, "chart/values.yaml:2"},
	{"a label's key", "metadata.labels[app.kubernetes.io/part-of]", "invalid", 6, "chart/templates/deployment.yaml:4"},
	{"Pod Security", "", `privileged (container "main" must not set securityContext.privileged=true)`, 20, "prod/live/values.yaml:3"},
	{"prose that names a key", "", "Privileged mode is disallowed.", 20, "prod/live/values.yaml:3"},
	{"prose that quotes a value", "", "Using a mutable image tag e.g. 'latest' is not allowed.", 18, "prod/live/release.yaml:3"},
	{"an expression", "", "failed expression: object.spec.replicas <= 5", 8, "chart/values.yaml:2"},
	{"a value that the template fixes", "", "host namespaces (hostNetwork=true)", 11, "chart/templates/deployment.yaml:11"},
	{"something missing", "", "rule r failed at path /spec/template/spec/containers/1/resources/limits/", 21, "prod/live/values.yaml:4"},
	{"no clue at all", "", "Not on Fridays.", 1, "chart/templates/deployment.yaml:3"},
}

func TestFindingsInAManifest(t *testing.T) {
	const before = "# A comment.\napiVersion: v1\nkind: Service\nmetadata: {name: shop}\n---\n"
	for saved, text := range map[string]string{
		"clean": before + deployment, "CRLF and BOM": "\ufeff" + strings.ReplaceAll(before+deployment, "\n", "\r\n"),
	} {
		for _, tc := range findings {
			t.Run(saved+"/"+tc.name, func(t *testing.T) {
				got := locate(map[string]string{"app.yaml": text}, trace.Cause{Object: objectOf(t, "app.yaml", text), Field: tc.field, Message: tc.message})
				if want := fmt.Sprintf("app.yaml:%d", tc.inManifest+5); got != want {
					t.Errorf("got %s, want %s", got, want)
				}
			})
		}
	}
}

func TestFindingsInAChart(t *testing.T) {
	object := objectOf(t, "chart/templates/deployment.yaml", deployment)
	inputs := []string{"prod/base.yaml", "prod/live/values.yaml", "prod/live/release.yaml", "prod/live/absent.yaml"}
	for _, tc := range findings {
		t.Run(tc.name, func(t *testing.T) {
			if got := locate(chart, trace.Cause{Object: object, Field: tc.field, Message: tc.message, Inputs: inputs}); got != tc.inChart {
				t.Errorf("got %s, want %s", got, tc.inChart)
			}
		})
	}
}

func TestFindingsInAnOverlay(t *testing.T) {
	base := strings.NewReplacer("replicas: 9", "replicas: 1", "privileged: true", "privileged: false", ":latest", ":1.0.0").Replace(deployment)
	files := map[string]string{
		"base/app.yaml": base,
		"prod/kustomization.yaml": `namePrefix: prod-
images:
  - name: registry.example/shop
    newTag: latest
patches:
  - target: {kind: Deployment}
    patch: |-
      - op: replace
        path: /spec/replicas
        value: 9
`,
		"prod/patch.yaml": `apiVersion: apps/v1
kind: Deployment
metadata: {name: other}
spec: {template: {spec: {containers: [{name: main, securityContext: {privileged: true}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: shop}
spec: {template: {spec: {containers: [{name: main, securityContext: {privileged: true}}]}}}
`,
	}
	object := objectOf(t, "base/app.yaml", strings.Replace(deployment, "name: shop", "name: prod-shop", 1))
	for message, want := range map[string]string{
		"spec.replicas: too many":         "prod/kustomization.yaml:10",
		"the tag 'latest' is not allowed": "prod/kustomization.yaml:4",
		"Privileged mode is disallowed.":  "prod/patch.yaml:9",
		"hostNetwork must be unset":       "base/app.yaml:11",
	} {
		if got := locate(files, trace.Cause{Object: object, Message: message, Inputs: []string{"prod/patch.yaml", "prod/kustomization.yaml"}}); got != want {
			t.Errorf("%s: got %s, want %s", message, got, want)
		}
	}
}

func TestAnchorsAndListsLeadToWhereTheValueIsWritten(t *testing.T) {
	const text = `apiVersion: v1
kind: List
items:
  - apiVersion: v1
    kind: Pod
    metadata: {name: a}
    spec: &shared
      hostPID: true
  - apiVersion: v1
    kind: Pod
    metadata: {name: b}
    spec:
      <<: *shared
`
	if got := locate(map[string]string{"pods.yaml": text}, trace.Cause{Object: objectOf(t, "pods.yaml", text), Field: "spec.hostPID"}); got != "pods.yaml:8" {
		t.Errorf("got %s", got)
	}
}

func TestEachApplicationOfAFileAnswersForItsOwnValues(t *testing.T) {
	const application = "apiVersion: argoproj.io/v1alpha1\nkind: Application\nmetadata: {name: %s}\nspec:\n  source:\n    helm:\n      %s\n"
	files := map[string]string{"apps.yaml": fmt.Sprintf(application, "shop", "values: |\n        tag: latest") + "---\n" +
		fmt.Sprintf(application, "shop-eu", "parameters:\n        - {name: tag, value: latest}")}
	for environment, want := range map[string]string{"shop": "apps.yaml:8", "prod/shop-eu": "apps.yaml:17"} {
		cause := trace.Cause{Object: objectOf(t, "", deployment), Message: "not 'latest'", Inputs: []string{"apps.yaml"}, Environment: environment}
		if got := locate(files, cause); got != want {
			t.Errorf("%s: got %s, want %s", environment, got, want)
		}
	}
}

func TestAChartFromElsewhere(t *testing.T) {
	cause := trace.Cause{Object: objectOf(t, "", deployment), Message: "Not on Fridays."}
	if got := locate(chart, cause); got != ":0" {
		t.Errorf("with no file of the repository involved, got %s", got)
	}
	cause.Inputs = []string{"prod/base.yaml", "prod/live/values.yaml"}
	if got := locate(chart, cause); got != "prod/live/values.yaml:1" {
		t.Errorf("with values files, got %s", got)
	}
}

func TestAnchorsThatMultiplyAValuesFileDoNotStopTheSearch(t *testing.T) {
	values := "replicas: 9\ntext: &text |\n" + strings.Repeat("  a: b\n", 20_000) + "many: &many [" + strings.Repeat("*text, ", 1000) + "]\nmore: [" + strings.Repeat("*many, ", 1000) + "]\n"
	cause := trace.Cause{Object: objectOf(t, "", deployment), Field: "spec.replicas", Inputs: []string{"values.yaml"}}
	if got := locate(map[string]string{"values.yaml": values}, cause); got != "values.yaml:1" {
		t.Errorf("got %s", got)
	}
}

func TestMentioned(t *testing.T) {
	for message, want := range map[string]string{
		"read: prod/base.yaml: line 3: did not find expected key":   "prod/base.yaml:3",
		"other.yaml:1 includes chart/templates/deployment.yaml:7:2": "chart/templates/deployment.yaml:7",
		"chart/values.yaml is too large":                            "chart/values.yaml:1",
		"../outside.yaml:2":                                         ":0",
	} {
		file, line := trace.New(tree.Of(chart).ReadFile).Mentioned(message)
		if got := fmt.Sprintf("%s:%d", file, line); got != want {
			t.Errorf("%s: got %s, want %s", message, got, want)
		}
	}
}

func FuzzLocateNamesALineThatExists(f *testing.F) {
	for _, tc := range findings {
		f.Add(deployment, tc.field, tc.message)
		f.Add(chart["chart/templates/deployment.yaml"], tc.field, tc.message)
	}
	f.Add("a: &a {<<: *a, b: [*a, *a]}\nkind: Deployment\n", "spec.replicas", "'latest'")
	object := objectOf(f, "", deployment)
	f.Fuzz(func(t *testing.T, text, field, message string) {
		tracer := trace.New(tree.Of(map[string]string{"a.yaml": text, "templates/a.yaml": text, "values.yaml": text}).ReadFile)
		for _, object.File = range []string{"a.yaml", "templates/a.yaml"} {
			file, line := tracer.Locate(trace.Cause{Object: object, Field: field, Message: message, Inputs: []string{"values.yaml"}})
			if file == "" || line < 1 || line > len(text)+1 {
				t.Errorf("got %s:%d", file, line)
			}
		}
	})
}
