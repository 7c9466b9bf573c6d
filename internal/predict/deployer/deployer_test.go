package deployer_test

import (
	"cmp"
	"fmt"
	"strings"
	"testing"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/predict/admission"
	"github.com/signalbox-dev/signalbox/internal/predict/deployer"
)

var apiVersions = map[string]string{
	"Deployment": "apps/v1", "Job": "batch/v1", "CustomResourceDefinition": "apiextensions.k8s.io/v1",
	"Role": "rbac.authorization.k8s.io/v1", "ClusterRole": "rbac.authorization.k8s.io/v1",
	"RoleBinding": "rbac.authorization.k8s.io/v1", "PriorityClass": "scheduling.k8s.io/v1", "Signal": "rail.example/v1",
	"ValidatingWebhookConfiguration": "admissionregistration.k8s.io/v1",
}

// object is written from "Kind/name", its annotations, and any other fields.
func object(ref, annotations string, fields ...string) string {
	kind, name, _ := strings.Cut(ref, "/")
	return fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {name: %s, annotations: {%s}}, %s}\n---\n",
		cmp.Or(apiVersions[kind], "v1"), kind, name, annotations, strings.Join(fields, ", "))
}

var signals = object("CustomResourceDefinition/signals", "", "spec: {group: rail.example, names: {kind: Signal}}")

func parse(t *testing.T, text string) []manifest.Object {
	t.Helper()
	objects, err := manifest.Parse("test.yaml", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return objects
}

// decision is a change, and what the deployer should make of it. An empty base or head is none.
type decision struct {
	spec, base, head string
	adjust           func(*deployer.Change)
	want             string
}

func decide(t *testing.T, tool deployer.Tool, cases map[string]decision) {
	t.Helper()
	for name, tc := range cases {
		t.Run(name, func(t *testing.T) {
			if got := describe(tc.change(t, tool)); got != tc.want {
				t.Errorf("\n got %s\nwant %s", got, tc.want)
			}
		})
	}
}

func (d decision) change(t *testing.T, tool deployer.Tool) deployer.Change {
	t.Helper()
	release := func(objects string) *deployer.Release {
		if objects == "" {
			return nil
		}
		declaration := parse(t, "{apiVersion: v1, kind: Declaration, metadata: {name: a}, spec: {"+d.spec+"}}")[0]
		settings := deployer.Settings{Tool: tool, Declaration: declaration.Content}
		settings.Helm = deployer.Helm{Release: "shop/a", Version: objects}
		return &deployer.Release{Settings: settings, Objects: parse(t, objects), Namespace: "shop"}
	}
	change := deployer.Change{Base: release(d.base), Head: release(d.head)}
	if d.adjust != nil {
		d.adjust(&change)
	}
	return change
}

// describe spells a plan. A stage that waits ends in "…"; a step has "!" if it is forced, "~" if it is
// applied server-side and "?" if it is in doubt.
func describe(change deployer.Change) string {
	sync := deployer.Plan(change)
	var parts []string
	mark := func(is bool, text string) string { return map[bool]string{true: text}[is] }
	for _, objection := range sync.Objections {
		words := fmt.Sprintln(objection.Result, objection.Rule, objection.Resource, objection.Scope)
		parts = append(parts, strings.TrimSpace(words))
	}
	for _, stage := range sync.Stages {
		var steps []string
		for _, step := range stage.Steps {
			sent := step.Sent
			if sent == nil {
				sent = &change.Head.Objects[step.Object]
			}
			steps = append(steps, string(step.Verb)+mark(step.Force, "!")+mark(step.Apply == admission.ServerSide, "~")+
				mark(step.Doubt != "", "?")+" "+sent.Name())
		}
		parts = append(parts, stage.Name+": "+strings.Join(steps, ", ")+mark(stage.Waits, "…"))
	}
	if sync.User.Name != "" {
		parts = append(parts, "as "+sync.User.Name)
	}
	return strings.Join(parts, "; ")
}

// neighbour has another environment hold the ConfigMap b, before or after the change.
func neighbour(before, after bool, order admission.Order) func(*deployer.Change) {
	return func(change *deployer.Change) {
		key := admission.Key{GroupKind: admission.ConfigMapKind, Namespace: "shop", Name: "b"}
		held := map[bool]*manifest.Object{true: {}}
		change.Neighbours = []admission.Neighbour{
			{Key: key, Environment: "other", Order: order, Before: held[before], After: held[after], Pruned: !after},
		}
	}
}

var a, b = object("ConfigMap/a", ""), object("ConfigMap/b", "")

func TestAnEnvironmentWithNoDeployerGetsOnlyWhatIsCertain(t *testing.T) {
	decide(t, "", map[string]decision{
		"one stage, whatever the hooks": {
			head: object("Job/first", "helm.sh/hook: pre-install") + a + object("Namespace/shop", ""),
			want: "apply: patch shop, patch a, patch first",
		},
		"nothing is pruned":  {base: a + b, head: a, want: "apply: patch a"},
		"nothing is deleted": {base: a, want: ""},
	})
}
