package snapshot_test

import (
	"encoding/json"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/signalbox-dev/signalbox/internal/dev/testenv"
	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/predict/admission"
	"github.com/signalbox-dev/signalbox/internal/predict/admission/snapshot"
)

const applied = `
{apiVersion: v1, kind: Namespace, metadata: {name: shop}}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: web, namespace: shop}}
---
{apiVersion: v1, kind: ResourceQuota, metadata: {name: q, namespace: shop}, spec: {hard: {pods: 4}}}
---
{apiVersion: v1, kind: Service, metadata: {name: gate, namespace: shop}, spec: {type: NodePort, ports: [{port: 80}]}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: argocd-cm, namespace: shop}, data: {oidc.config: swordfish}}
---
{apiVersion: v1, kind: Secret, metadata: {name: limit, namespace: shop}, stringData: {password: swordfish}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: unrelated, namespace: shop}, data: {password: swordfish}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: limit, namespace: shop}, data: {max: "1"}}
---
{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicy, metadata: {name: ports}, spec: {paramKind: {apiVersion: v1, kind: ConfigMap},
  matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [services]}]},
  validations: [{expression: "size(object.spec.ports) <= int(params.data.max)", message: too many ports}]}}
---
{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicyBinding, metadata: {name: ports},
  spec: {policyName: ports, validationActions: [Deny], paramRef: {name: limit, namespace: shop, parameterNotFoundAction: Deny}}}
`

const twoPorts = `{apiVersion: v1, kind: Service, metadata: {name: a, namespace: shop}, spec: {ports: [{name: a, port: 1}, {name: b, port: 2}]}}`

func TestSnapshotOfARealCluster(t *testing.T) {
	server := startAPIServer(t)
	if err := server.run(t, applied, "apply", "-f", "-"); err != nil {
		t.Fatal(err)
	}

	t.Run("holds the policies and what they read", func(t *testing.T) {
		bundled, err := snapshot.Read(t.Context(), server.kubeconfig, "")
		if err != nil {
			t.Fatal(err)
		}
		for ref, want := range map[string]bool{
			"ValidatingAdmissionPolicy/ports": true, "ValidatingAdmissionPolicyBinding/ports": true, "ConfigMap/limit": true,
			"Namespace/shop": true, "ClusterRoleBinding/cluster-admin": true, "ConfigMap/unrelated": false, "Secret/limit": false,
		} {
			if slices.ContainsFunc(bundled.Objects, func(object manifest.Object) bool { return object.Ref() == ref }) != want {
				t.Errorf("%s is in the snapshot: %t", ref, !want)
			}
		}
		if gates, err := admission.ParseGates(admission.RunsIn(bundled.Objects).FeatureGates); err != nil || len(gates) == 0 {
			t.Errorf("the feature gates are %v: %v", gates, err)
		}
		if !strings.HasPrefix(bundled.KubeVersion, "v1.") {
			t.Errorf("the version is %q", bundled.KubeVersion)
		}
	})

	t.Run("says what it listed, also through a broker", func(t *testing.T) {
		status := []string{"patch", "quota", "q", "-n", "shop", "--subresource=status", "--patch", `{"status":{"used":{"pods":"3"}}}`}
		if err := server.run(t, "", status...); err != nil {
			t.Fatal(err)
		}
		live, err := snapshot.Read(t.Context(), server.kubeconfig, "")
		if err != nil {
			t.Fatal(err)
		}
		served := map[string]map[string]any{}
		for _, object := range admission.SelectForBundle(live.Objects) {
			served[object.Ref()] = object.Content
		}
		if manifest.String(served["ResourceQuota/q"], "status", "used", "pods") != "3" ||
			served["Service/gate"] == nil || served["Service/kubernetes"] != nil || served["ClusterRole/admin"] == nil {
			t.Errorf("got %v and the rest of %v", served["ResourceQuota/q"], slices.Collect(maps.Keys(served)))
		}
		listing := admission.ListingOf(admission.SelectForBundle(live.Objects))
		account := admission.Key{GroupKind: admission.ServiceAccountKind, Namespace: "shop", Name: "web"}
		if !listing.IsComplete(account.GroupKind) || !listing.Names(account) || listing.IsComplete(admission.SecretKind) {
			t.Errorf("the listing is %+v", listing)
		}
	})

	t.Run("only reads, and never a Secret", func(t *testing.T) {
		log, err := os.ReadFile(filepath.Join(server.dir, "audit.log"))
		if err != nil {
			t.Fatal(err)
		}
		ours := 0
		for line := range strings.Lines(string(log)) {
			var event struct{ Verb, UserAgent, RequestURI string }
			if json.Unmarshal([]byte(line), &event) != nil || strings.HasPrefix(event.UserAgent, "kubectl") {
				continue
			}
			if ours++; event.Verb != "get" && event.Verb != "list" || strings.Contains(event.RequestURI, "secrets") {
				t.Errorf("it sent %s %s", event.Verb, event.RequestURI)
			}
		}
		if ours == 0 {
			t.Error("the audit log has none of its requests")
		}
	})

	t.Run("fails if a kind may not be read", func(t *testing.T) {
		if _, err := snapshot.Read(t.Context(), server.kubeconfig, "nobody"); err == nil || !strings.Contains(err.Error(), "needs to list them") {
			t.Errorf("got %v", err)
		}
	})

	t.Run("makes eval refuse what the cluster refuses", func(t *testing.T) {
		testenv.Eventually(t, "the cluster to enforce the policy", func() bool {
			err := server.run(t, twoPorts, "create", "--dry-run=server", "-f", "-")
			return err != nil && strings.Contains(err.Error(), "too many ports")
		})
		binary := testenv.Binary(t)
		text, err := exec.CommandContext(t.Context(), binary, "snapshot", "--kubeconfig", server.kubeconfig, "--context", "admin").Output()
		if err != nil || strings.Contains(string(text), "swordfish") {
			t.Fatalf("snapshot: %v\n%s", err, text)
		}
		eval := exec.CommandContext(t.Context(), binary, "eval", server.write(t, "service.yaml", twoPorts), "--policies", server.write(t, "snapshot.yaml", string(text)))
		if output, _ := eval.CombinedOutput(); eval.ProcessState.ExitCode() != 1 || !strings.Contains(string(output), "too many ports") {
			t.Errorf("eval exited %d:\n%s", eval.ProcessState.ExitCode(), output)
		}
	})

	t.Run("holds Gatekeeper's objects and its inventory", func(t *testing.T) { testGatekeepersKinds(t, server) })
}
