package admission_test

import (
	"slices"
	"testing"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/predict/admission"
)

func TestOnlyWhatAPolicyCanReadIsBundle(t *testing.T) {
	objects, err := manifest.Parse("cluster.yaml", []byte(`
{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicy, metadata: {name: limits}, spec: {paramKind: {apiVersion: v1, kind: ConfigMap}}}
---
{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicyBinding, metadata: {name: limits}, spec: {policyName: limits, paramRef: {selector: {matchLabels: {limits: "yes"}}}}}
---
{apiVersion: kyverno.io/v1, kind: ClusterPolicy, metadata: {name: teams}, spec: {rules: [{context: [{configMap: {name: teams}}, {apiCall: {urlPath: /api/v1/namespaces/a/secrets/password}}]}]}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: selected, labels: {limits: "yes"}}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: teams}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: kyverno, namespace: kyverno}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: database-settings}}
---
{apiVersion: v1, kind: Secret, metadata: {name: password}}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: plain}}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: strict, annotations: {kubernetes.io/enforce-mountable-secrets: "true"}}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: shop}}
---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: teams}}
`))
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, object := range admission.SelectForBundle(objects) {
		got = append(got, object.Ref())
	}
	want := []string{
		"ValidatingAdmissionPolicy/limits", "ValidatingAdmissionPolicyBinding/limits", "ClusterPolicy/teams",
		"ConfigMap/selected", "ConfigMap/teams", "ConfigMap/kyverno", "ServiceAccount/strict", "Namespace/shop",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestAVersionIsJudgedAsTheNearestThatCanBeEmulated(t *testing.T) {
	for text, want := range map[string]int{"": admission.NewestMinor, "1.34": 34, "v1.35.2-eks-1a2b": 35, "1.20": admission.OldestMinor, "1.99": admission.NewestMinor} {
		if version, err := admission.ParseKubeVersion(text); err != nil || version.Emulated() != want {
			t.Errorf("%q gave %d, %v; want %d", text, version.Emulated(), err, want)
		}
	}
	for _, text := range []string{"34", "2.1", "1.x", "latest"} {
		if _, err := admission.ParseKubeVersion(text); err == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}

func FuzzParseKubeVersion(f *testing.F) {
	for _, seed := range []string{"1.34", "v1.34.3+k3s1", "1.", "v1.1000"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		version, err := admission.ParseKubeVersion(text)
		if err != nil {
			return
		}
		if again, err := admission.ParseKubeVersion(version.String()); err != nil || again != version {
			t.Errorf("%q gave %v, which reads back as %v, %v", text, version, again, err)
		}
	})
}
