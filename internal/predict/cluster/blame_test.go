package cluster_test

import (
	"fmt"
	"testing"
)

func TestEachKindOfCELRuleNamesTheFieldThatItRead(t *testing.T) {
	const (
		image    = "spec.template.spec.containers.name=b.image"
		pinned   = `{expression: "object.%s.containers.all(c, !c.image.endsWith(':latest'))", message: replicas matter}`
		innocent = `{expression: "has(object.spec)"}`
	)
	onPods := "[" + innocent + ", " + fmt.Sprintf(pinned, "spec") + "]"
	const deployment = `{apiVersion: apps/v1, kind: Deployment, metadata: {name: a},
  spec: {selector: {matchLabels: {a: a}}, template: {metadata: {labels: {a: a}},
  spec: {containers: [{name: a, image: "a:1"}, {name: b, image: "b:latest"}]}}}}`
	const crd = `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: pools.example.com},
  spec: {group: example.com, scope: Namespaced, names: {kind: Pool, plural: pools}, versions: [{name: v1, served: true,
  storage: true, schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {zones: {
    type: array, maxItems: 5, items: {type: object, properties: {size: {type: integer}, spare: {type: integer}},
    x-kubernetes-validations: [{rule: "self.spare >= 0"}, {rule: "self.size < 9", message: too much spare}]}}}}}}}}]}}`
	const pool = `{apiVersion: example.com/v1, kind: Pool, metadata: {name: a},
  spec: {zones: [{size: 1, spare: 0}, {size: 10, spare: 0}]}}`
	const deny = "validationActions: [Deny]"
	onWorkloads := matching("apps", "deployments") + ", validations: [" + fmt.Sprintf(pinned, "spec.template.spec") + "]"
	classic := "validate: {failureAction: Enforce, cel: {expressions: " + onPods + "}}"
	for name, tc := range map[string]struct{ policy, object, want string }{
		"native":         {nativePolicy(onWorkloads, deny), deployment, image},
		"native on pods": {nativePolicy(matching("", "pods")+", validations: "+onPods, deny), deployment, image},
		"Kyverno":        {celPolicy("ValidatingPolicy", matching("", "pods")+", validations: "+onPods), deployment, image},
		"classic":        {classicPolicy("ClusterPolicy", "Pod", classic), deployment, image},
		"a CRD":          {crd, pool, "spec.zones.1.size"},
	} {
		if found := create(t, compile(t, tc.policy), tc.object).All(); len(found) != 1 || found[0].Read != tc.want {
			t.Errorf("%s: got %+v, want one finding that read %s", name, found, tc.want)
		}
	}
}
