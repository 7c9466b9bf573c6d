package kinds

import (
	"fmt"
	"strings"
	"testing"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
)

func TestEveryRuleNamesAFieldAndEveryFieldHasAType(t *testing.T) {
	var walk func(path string, field node)
	walk = func(path string, field node) {
		if field["type"] == nil && field[keepUnknown] == nil {
			t.Errorf("%s has no type", path)
		}
		properties := manifest.Map(itemOf(field), "properties")
		for name := range properties {
			walk(path+"."+name, manifest.Map(properties, name))
		}
	}
	for name, build := range all() {
		walk(name.Kind, build().schema) // A rule for a field that is not there panics.
	}
}

func TestReview(t *testing.T) {
	const kustomization = "{apiVersion: kustomize.toolkit.fluxcd.io/%s, kind: Kustomization, " +
		"spec: {prune: true, sourceRef: {kind: GitRepository, name: a}, %s}}"
	for text, want := range map[string]string{
		fmt.Sprintf(kustomization, "v1", "interval: 1h30m"):                              "",
		fmt.Sprintf(kustomization, "v1", "interval: '${every}'"):                         "",
		fmt.Sprintf(kustomization, "v1", "interval: 10"):                                 "deny spec.interval",
		fmt.Sprintf(kustomization, "v1", "path: a"):                                      "undecided spec.interval",
		fmt.Sprintf(kustomization, "v1", "interval: 1m, images: [{name: a, newtag: b}]"): "deny spec.images[0].newtag",
		fmt.Sprintf(kustomization, "v1", "interval: 1m, fromTheFuture: 1"):               "undecided spec.fromTheFuture",
		fmt.Sprintf(kustomization, "v1beta2", "interval: 1m, validation: client"):        "",
		"{apiVersion: argoproj.io/v1alpha1, kind: AppProject, spec: {sourceRepo: []}}":   "warn spec.sourceRepo",
		"{apiVersion: argoproj.io/v1alpha1, kind: Rollout, spec: {anything: 1}}":         "",
	} {
		objects, err := manifest.Parse("a.yaml", []byte(text))
		if err != nil {
			t.Fatal(err)
		}
		var got []string
		for _, fault := range Review(objects[0]) {
			got = append(got, fmt.Sprint(fault.Result, " ", fault.Field))
		}
		if strings.Join(got, ", ") != want {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
}

func TestPlural(t *testing.T) {
	for kind, want := range map[string]string{
		"Gateway": "gateways", "ImagePolicy": "imagepolicies", "Prometheus": "prometheuses",
		"GatewayClass": "gatewayclasses", "Alert": "alerts", "NodeSettings": "nodesettings",
	} {
		if got := Plural(kind); got != want {
			t.Errorf("%s gave %s", kind, got)
		}
	}
}
