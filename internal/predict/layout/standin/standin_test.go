package standin_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/predict/finding"
	"github.com/signalbox-dev/signalbox/internal/predict/layout"
	"github.com/signalbox-dev/signalbox/internal/predict/layout/standin"
)

func parse(t *testing.T, text string) []manifest.Object {
	t.Helper()
	objects, err := manifest.Parse("", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return objects
}

// rendered makes an environment of a text in which each ? is unknown.
func rendered(t *testing.T, text string) layout.Environment {
	t.Helper()
	in := func(v standin.Variant) []manifest.Object { return parse(t, strings.ReplaceAll(text, "?", v.Text("x"))) }
	environment := layout.Environment{Objects: in(standin.First)}
	for i, twin := range standin.Pair(environment.Objects, in(standin.Second)) {
		if twin != nil {
			standin.Fit(environment.Objects[i], twin)
			environment.StandIns = append(environment.StandIns, standin.Fields(environment.Objects[i], twin)...)
		}
	}
	return environment
}

func TestAStandInHasTheTypeOfItsField(t *testing.T) {
	for container, want := range map[string]string{
		"image: ?/web":                                      "map[image:stand-in-x/web]",
		"ports: [{containerPort: ?}]":                       "map[ports:[map[containerPort:1]]]",
		"resources: {limits: {memory: ?Gi}}":                "map[resources:map[limits:map[memory:1]]]",
		"resources: {limits: {cpu: ?}, requests: {cpu: 2}}": "map[resources:map[limits:map[cpu:2] requests:map[cpu:2]]]",
		"stdin: ?":                            "map[stdin:false]",
		"imagePullPolicy: ?":                  "map[]",
		"livenessProbe: {httpGet: {port: ?}}": "map[livenessProbe:map[httpGet:map[port:1]]]",
	} {
		environment := rendered(t, "{apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{"+container+"}]}}")
		got := fmt.Sprint(manifest.Maps(environment.Objects[0].Content, "spec", "containers")[0])
		if got != want || len(environment.StandIns) != 1 {
			t.Errorf("%s: got %s with %v, want %s", container, got, environment.StandIns, want)
		}
	}
}

func TestTextThatLooksLikeAStandInIsNone(t *testing.T) {
	environment := rendered(t, "{apiVersion: v1, kind: Pod, metadata: {name: sops-encrypted}, spec: {priority: stand-in-x}}")
	if got := manifest.Field(environment.Objects[0].Content, "spec", "priority"); got != "stand-in-x" || environment.StandIns != nil {
		t.Errorf("got %v with %v", got, environment.StandIns)
	}
}

func TestOnlyADenialThatRestsOnAStandInDependsOnIt(t *testing.T) {
	environment := rendered(t, `{apiVersion: v1, kind: Pod, metadata: {name: web, labels: {team: ?}},
  spec: {hostPID: true, containers: [{name: main, image: ?/web}]}}`)
	policies := parse(t, `
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: cel}
spec:
  variables: [{name: first, expression: "object.spec.containers[0].image"}]
  validations:
  - {expression: "variables.first.startsWith('ours/')", message: not ours}
  - {expression: "!object.spec.hostPID", messageExpression: "object.spec.containers[0].image + ' sees the host'"}
  - {expression: "'owner' in object.metadata.labels", message: no owner}
  - {expression: "object.metadata.labels.team in ['a']", message: no such team}
---
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: classic}
spec:
  rules:
  - {name: registry, validate: {pattern: {spec: {containers: [{image: ours/*}]}}}}
  - {name: host, validate: {message: "this image sees the host", pattern: {spec: {hostPID: false}}}}
`)
	const cel, classic = "ValidatingAdmissionPolicy/cel", "ClusterPolicy/classic"
	for name, tc := range map[string]struct {
		policy, rule, message, field string
		// onlyFirst says that the twin is admitted.
		onlyFirst, want bool
	}{
		"a fixed message about the image":   {policy: cel, message: "not ours", want: true},
		"a message that merely quotes it":   {policy: cel, message: "IMAGE sees the host"},
		"another label":                     {policy: cel, message: "no owner"},
		"the unknown label":                 {policy: cel, message: "no such team", want: true},
		"a pattern on the image":            {policy: classic, rule: "autogen-registry", want: true},
		"another rule of the same policy":   {policy: classic, rule: "host"},
		"the field itself":                  {policy: "Schema", field: "spec.containers[0].image", want: true},
		"another field":                     {policy: "Schema", field: "spec.hostPID"},
		"a stage that quotes the value":     {policy: "Schema", message: "IMAGE is wrong", want: true},
		"a list of faults that quotes it":   {policy: "PodSecurity", message: "hostPID in IMAGE"},
		"what another value does not bring": {policy: "PodSecurity", onlyFirst: true, want: true},
	} {
		deny := func(e layout.Environment) []finding.Finding {
			image := manifest.String(manifest.Maps(e.Objects[0].Content, "spec", "containers")[0], "image")
			if tc.onlyFirst && !standin.First.Made(image) {
				return nil
			}
			return []finding.Finding{{
				Result: finding.Deny, Policy: tc.policy, Rule: tc.rule, Resource: "Pod/web", Field: tc.field,
				Message: strings.ReplaceAll(tc.message, "IMAGE", image),
			}}
		}
		found := deny(environment)
		if got := standin.NewScale(environment, found, policies, deny).Depends(found[0]); got != tc.want {
			t.Errorf("%s: depends = %t", name, got)
		}
	}
}
