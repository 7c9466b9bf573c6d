package applytest

import (
	"fmt"
	"strings"
	"testing"

	"github.com/signalbox-dev/signalbox/internal/access/apply"
	"github.com/signalbox-dev/signalbox/internal/resource"
)

// sampleBodies refer to what Base applies. NAME stands for the sample's name.
var sampleBodies = map[string]string{
	resource.KindProject: `spec: {repository: acme/web, mode: release-gated,
  requiredChecks: [ci], targetName: NAME}`,
	resource.KindReleasePolicy: `spec: {projectRef: {name: base}, serviceAccountName: base}`,
	resource.KindReleaseRun:    `spec: {projectRef: {name: base}}`,
	resource.KindRelease: `config: {targetName: NAME,
  revisions: {app: {id: abc123, type: git, source: github.com/acme/web}}}`,
	resource.KindRollback:       `spec: {toReleaseRef: {target: NAME}, reason: errors rose}`,
	resource.KindRollbackPolicy: `spec: {targetName: NAME}`,
	resource.KindTrackSet:       `spec: {repository: registry.invalid/acme/NAME, suspend: true}`,
	resource.KindPromotion:      `spec: {trackSetRef: {name: base}, tracks: [latest]}`,
	resource.KindSchedule: `spec: {cron: "0 6 * * *", suspend: true,
  dispatch: {repository: acme/web, eventType: NAME}}`,
	resource.KindServiceAccount: `spec: {description: NAME}`,
	resource.KindRole:           `spec: {}`,
	resource.KindRoleBinding:    `spec: {roleRef: {name: base}, subjects: [{kind: User, name: NAME}]}`,
	resource.KindApprovalPolicy: `spec: {kinds: [Schedule], names: [held-NAME], expiresAfter: 2d}`,
	resource.KindApproval:       `spec: {verb: create, scope: Role/NAME, target: {kind: Role, name: NAME}, object: {}}`,
}

// SampleYAML returns a valid document of a kind, which refers to nothing but what Base applies.
func SampleYAML(t testing.TB, kind, namespace, name string) string {
	t.Helper()
	body, known := sampleBodies[kind]
	if !known {
		t.Fatalf("there is no sample of a %s; add one to applytest", kind)
	}
	header := fmt.Sprintf("apiVersion: %s\nkind: %s\n", resource.APIVersion, kind)
	metadata := fmt.Sprintf("metadata: {namespace: %s, name: %s}\n", namespace, name)
	return header + metadata + strings.ReplaceAll(body, "NAME", name) + "\n"
}

// Sample is SampleYAML, decoded and with its defaults.
func Sample(t testing.TB, kind, namespace, name string) resource.Object {
	t.Helper()
	object := Decode(t, SampleYAML(t, kind, namespace, name))[0]
	resource.SetDefaults(object)
	return object
}

// Base applies the resources named "base" that samples refer to.
func Base(t testing.TB, service *apply.Service, namespace string) {
	t.Helper()
	kinds := []string{resource.KindProject, resource.KindServiceAccount, resource.KindRole, resource.KindTrackSet}
	for _, kind := range kinds {
		Put(t, service, Sample(t, kind, namespace, "base"))
	}
}

// Put applies an object as the server itself, which never waits for approval.
func Put(t testing.TB, service *apply.Service, object resource.Object) {
	t.Helper()
	input := apply.Input{Subject: resource.System("test"), Source: apply.SourceServer, Object: object}
	if _, err := service.Apply(t.Context(), input); err != nil {
		t.Fatalf("apply %s: %v", resource.RefOf(object), err)
	}
}

// Events returns the newest page of the audit events that a query selects.
func Events(t testing.TB, service *apply.Service, query resource.AuditQuery) []resource.AuditEvent {
	t.Helper()
	page, err := service.As(resource.Admin(), apply.SourceAPI).Audit(t.Context(), query)
	if err != nil {
		t.Fatal(err)
	}
	return page.Items
}
