package cluster_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
)

func TestFault19WhatNeedsTheOutsideIsUndecidedAndMakesNoRequest(t *testing.T) {
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { requests.Add(1) }))
	defer server.Close()
	image := strings.TrimPrefix(server.URL, "http://") + "/app:1"
	pod := fmt.Sprintf(`{apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{name: a, image: %q}]}}`, image)

	// The fallback would let the rule pass if the entry were dropped in silence.
	withContext := func(entry string) string {
		return classicPolicy("ClusterPolicy", "Pod", fmt.Sprintf(`context: [{name: found, %s}],
  validate: {failureAction: Enforce, deny: {conditions: {all: [{key: "{{ found.data.blocked || 'no' }}", operator: Equals, value: "yes"}]}}}`, entry))
	}
	withExpression := func(expression string) string {
		return celPolicy("ValidatingPolicy", fmt.Sprintf("%s, validations: [{expression: %q}]", matching("", "pods"), expression))
	}
	for _, tc := range []struct{ name, bundled, finding string }{
		{"service call", withContext(fmt.Sprintf("apiCall: {service: {url: %q}, default: {}}", server.URL)), "ClusterPolicy/p r | an HTTP call"},
		{"live list", withContext("apiCall: {urlPath: /api/v1/pods, default: {}}"), "ClusterPolicy/p r | a live list of kind Pod"},
		{"live Secret", withContext("apiCall: {urlPath: /api/v1/namespaces/default/secrets/s}") + "\n---\n{apiVersion: v1, kind: Secret, metadata: {name: s}}", "ClusterPolicy/p r | Secret default/s"},
		{"missing ConfigMap", withContext("configMap: {name: absent, namespace: default}"), "ClusterPolicy/p r | ConfigMap default/absent"},
		{"image data", withContext(fmt.Sprintf("imageRegistry: {reference: %q}", image)), "ClusterPolicy/p r | a registry"},
		{"global context", withContext("globalReference: {name: cached}"), "ClusterPolicy/p r | global context entry cached"},
		{"signatures", classicPolicy("ClusterPolicy", "Pod", `verifyImages: [{imageReferences: ["*"], failureAction: Enforce,
  attestors: [{entries: [{keyless: {subject: s, issuer: "https://issuer.example", rekor: {url: "`+server.URL+`"}}}]}]}]`), "ClusterPolicy/p r | verify the images"},
		{"mutation", classicPolicy("ClusterPolicy", "Pod", `context: [{name: found, apiCall: {urlPath: /api/v1/nodes}}],
  mutate: {patchStrategicMerge: {metadata: {labels: {a: "{{ found.kind }}"}}}}`), "ClusterPolicy/p r | a live list of kind Node"},
		{"CEL http", withExpression(fmt.Sprintf("http.Get('%s').ok == true || true", server.URL)), "ValidatingPolicy/p | an HTTP call"},
		{"CEL lookup", withExpression("size(resource.List('v1', 'pods', 'default').items) > 0 || true"), "ValidatingPolicy/p | a live list of kind Pod"},
		{"CEL image data", withExpression("image.GetMetadata(object.spec.containers[0].image).config.os == 'linux'"), "ValidatingPolicy/p | a registry"},
		{"image policy", celPolicy("ImageValidatingPolicy", matching("", "pods")+", attestors: []"), "ImageValidatingPolicy/p | verify the images"},
		{"authorizer", nativePolicy(matching("", "pods")+`, validations: [{expression: "!authorizer.group('').resource('pods').check('delete').allowed()"}]`,
			"validationActions: [Deny]"), "ValidatingAdmissionPolicy/p b | authorizer"},
		{"webhook", fmt.Sprintf(`{apiVersion: admissionregistration.k8s.io/v1, kind: MutatingWebhookConfiguration, metadata: {name: mesh}, webhooks: [{name: inject.example.com,
  clientConfig: {url: %q}, rules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]}]}`, server.URL), "MutatingWebhookConfiguration/mesh inject.example.com"},
		{"constraint", `{apiVersion: constraints.gatekeeper.sh/v1beta1, kind: RequiredLabels, metadata: {name: owner},
  spec: {match: {kinds: [{apiGroups: [""], kinds: [Pod]}], excludedNamespaces: ["kube-*"]}}}`, "RequiredLabels/owner | a ConstraintTemplate"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			expect(t, create(t, compile(t, tc.bundled), pod, configMap("unrelated", "")), "unknown yes", "undecided "+tc.finding)
		})
	}
	if requests.Load() > 0 {
		t.Errorf("the policies made %d requests", requests.Load())
	}
}

func TestAnUndecidedRuleThatCannotRefuseLeavesTheAnswerKnown(t *testing.T) {
	judge := compile(t, celPolicy("ValidatingPolicy", matching("", "configmaps")+`, validationActions: [Audit], validations: [{expression: "globalContext.Get('a', '') == 1"}]`))
	expect(t, create(t, judge, configMap("a", "")), "yes", "undecided ValidatingPolicy/p | global context entry a")
}

func TestSignaturesOfOtherImagesAreNotMentioned(t *testing.T) {
	judge := compile(t, classicPolicy("ClusterPolicy", "Pod", `verifyImages: [{imageReferences: ["signed.example/*"], failureAction: Enforce,
  attestors: [{entries: [{keyless: {subject: s, issuer: "https://issuer.example", rekor: {url: "https://log.example"}}}]}]}]`))
	expect(t, create(t, judge, workload("Deployment", "a", "", "")), "yes")
}

func TestABindingWithoutItsPolicyIsNamed(t *testing.T) {
	_, binding, _ := strings.Cut(nativePolicy("", "validationActions: [Deny]"), "---")
	expect(t, create(t, compile(t, binding), configMap("a", "")), "yes", "undecided ValidatingAdmissionPolicy/p b")
}

func TestWhatOnlyTheClusterAllocatesIsNamed(t *testing.T) {
	service := func(spec string) string {
		return fmt.Sprintf("{apiVersion: v1, kind: Service, metadata: {name: a}, spec: {selector: {a: b}, %s}}", spec)
	}
	judge := compile(t)
	expect(t, create(t, judge, service("clusterIP: 10.0.0.10, ports: [{port: 80}]")), "unknown", "undecided Schema allocation | 10.0.0.10")
	expect(t, create(t, judge, service("ipFamilies: [IPv6], ports: [{port: 80}]")), "unknown", "undecided Schema allocation | IPv6")
	expect(t, create(t, judge, service("type: NodePort, ports: [{port: 80, nodePort: 8080}]")), "yes", "warn Schema allocation | nodePort 8080")
	expect(t, create(t, judge, `{apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {priorityClassName: high, containers: [{name: a, image: a}]}}`),
		"unknown", "undecided Priority | PriorityClass high")
}
