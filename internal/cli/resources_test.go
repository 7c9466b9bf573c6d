package cli_test

import (
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/signalbox-dev/signalbox/internal/access/apply"
	"github.com/signalbox-dev/signalbox/internal/access/apply/applytest"
	"github.com/signalbox-dev/signalbox/internal/access/approval"
	"github.com/signalbox-dev/signalbox/internal/access/identity"
	"github.com/signalbox-dev/signalbox/internal/cli"
	"github.com/signalbox-dev/signalbox/internal/platform/queue/queuetest"
	"github.com/signalbox-dev/signalbox/internal/platform/store/storetest"
	"github.com/signalbox-dev/signalbox/internal/resource"
	"github.com/signalbox-dev/signalbox/internal/server/api"
)

// resourcesRig runs commands as the administrator, in an empty directory, against an API of its own.
type resourcesRig struct {
	*testing.T
	service *apply.Service
	stdin   string
}

func newResourcesRig(t *testing.T) *resourcesRig {
	s := storetest.SQLite(t)
	service := apply.New(s, apply.Options{})
	tokens := identity.NewTokens(service, s)
	routes := api.New(service, identity.NewAuthenticator(service, "root-token", tokens), nil)
	routes.AddTokens(tokens)
	routes.AddApprovals(approval.New(service, queuetest.New(t, s), approval.Options{}))
	server := httptest.NewServer(routes)
	t.Cleanup(server.Close)
	t.Chdir(t.TempDir())
	t.Setenv("SIGNALBOX_SERVER", server.URL)
	t.Setenv("SIGNALBOX_TOKEN", "root-token")
	t.Setenv("SIGNALBOX_NAMESPACE", "")
	t.Setenv("ACTIONS_ID_TOKEN_REQUEST_URL", "")
	return &resourcesRig{T: t, service: service}
}

// run wants an exit code, and standard output followed by standard error to match a pattern. It returns the former.
func (r *resourcesRig) run(line string, exit int, pattern string) string {
	r.Helper()
	var out, err strings.Builder
	got := cli.Run(r.Context(), strings.Fields(line), cli.Streams{In: strings.NewReader(r.stdin), Out: &out, Err: &err}, cli.Engines{})
	if got != exit || !regexp.MustCompile("(?s)"+pattern).MatchString(out.String()+err.String()) {
		r.Fatalf("%s: exit %d, want %d and %s\n%s%s", line, got, exit, pattern, &out, &err)
	}
	return strings.TrimSpace(out.String())
}

func (r *resourcesRig) write(name string, documents ...string) {
	text := "apiVersion: " + resource.APIVersion + "\n" + strings.Join(documents, "\n---\napiVersion: "+resource.APIVersion+"\n")
	if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
		r.Fatal(err)
	}
}

func (r *resourcesRig) as(name string, rules ...resource.Rule) string {
	applytest.Account(r, r.service, "default", name, rules...)
	return " --token " + r.run("token create "+name, 0, `^sbx_\w+\n$`)
}

func TestApplyGetAndDeleteFeelLikeKubectl(t *testing.T) {
	r := newResourcesRig(t)
	r.write("a.yaml", "kind: Role\nmetadata: {name: reader, labels: {team: web}}", "kind: Role\nmetadata: {name: other}")
	r.write("b.yml", "kind: RoleBinding\nmetadata: {name: b}\nspec: {roleRef: {name: reader}, subjects: [{kind: User, name: author}]}")
	r.run("apply -f b.yml", 1, `^✗ RoleBinding/b failed: refs: Role default/reader does not exist.*1 of 1 failed`)
	r.run("apply -f . --dry-run", 0, `✓ RoleBinding/b dry-run \(dry run\)\n$`)
	r.run("apply -f . --dry-run=server", 0, `✓ RoleBinding/b dry-run \(dry run\)\n$`)
	r.run("get roles", 0, `^No roles found in default namespace`)
	r.run("apply -f a.yaml -f b.yml", 0, `^✓ Role/reader created\n✓ Role/other created\n✓ RoleBinding/b created\n$`)
	r.run("apply -f a.yaml -n team -o json", 0, `"namespace": "team",\s+"name": "other",\s+"status": "created"`)
	r.run("get rolebindings", 0, `^NAME +ROLE +SUBJECTS +READY +REASON +AGE\nb +reader +user:author +True +ReferencesResolved +\d+\w+\n$`)
	r.run("get Role -A -l team=web", 0, `^NAMESPACE +NAME[^\n]*\ndefault +reader [^\n]*\nteam +reader [^\n]*\n$`)
	r.run("get roles -o name", 0, `^role/other\nrole/reader\n$`)
	r.run("get role/reader -o json", 0, `^\{\n  "apiVersion": "signalbox.dev/v1alpha1",\n  "kind": "Role"`)

	r.stdin = r.run("get roles -o yaml", 0, `kind: List`)
	r.run("apply -f -", 0, `^✓ Role/other unchanged\n✓ Role/reader unchanged\n$`)
	r.run("apply -f - -n team", 2, `is not in the namespace team`)
	r.stdin = strings.Replace(r.stdin, "team: web", "team: db", 1)
	r.run("apply -f -", 0, `Role/reader configured`)
	r.stdin = strings.Replace(r.stdin, "team: db", "team: stale", 1)
	r.run("apply -f -", 1, `✗ Role/reader failed: conflict: `)

	r.run("delete role reader", 0, `^✓ Role/reader deleted\n$`)
	r.run("get rolebinding b -o wide", 0, `False +ReferencePending.*admin +waiting for Role default/reader`)
	r.run("delete -f a.yaml", 1, `^✗ Role/reader failed: not found: default/reader\n✓ Role/other deleted\n`)
	r.run("get role other", 1, `not found: default/other`)
	r.run("audit role reader -n default --limit 2", 0, `^TIME[^\n]*\n[^\n]*delete[^\n]*refused[^\n]*\n[^\n]*deleted[^\n]*\nThere are older`)
}

func TestResourceCommandsSayWhatIsWrongAndSendNothing(t *testing.T) {
	r := newResourcesRig(t)
	r.write("good.yaml", "kind: Role\nmetadata: {name: good}")
	r.write("typo.yaml", "kind: Role\nmetadata:\n  nme: typo")
	r.run("apply -f good.yaml -f typo.yaml", 1, `typo.yaml: line 4: unknown field "metadata.nme".*nothing was sent`)
	r.run("apply -f good.yaml -f absent.yaml", 1, `absent.yaml: no such file`)
	r.run("apply -f -", 1, `there is no resource in -`)
	r.run("apply -f good.yaml --token wrong", 1, `unauthenticated`)
	for _, line := range []string{
		"apply", "apply good.yaml", "delete", "delete role", "delete role a -f good.yaml", "get", "get nothing", "get roles -o xml", "get roles -l a===",
		"get role a -A", "can-i fly role", "can-i get nothing", "token", "token create ci --duration 0s", "token revoke ../x", "approvals approve",
		"audit --since soon", "get roles --server localhost", "schema nothing",
	} {
		r.run(line, 2, `^signalbox: `)
	}
	r.run("get roles", 0, `^No roles`)
	if help := r.run("apply --help", 0, `--token`); strings.Contains(help, "root-token") {
		t.Error("the help shows the token")
	}
	proxy := httptest.NewServer(http.RedirectHandler("/login", http.StatusFound))
	r.run("apply -f good.yaml --server "+proxy.URL, 1, `answered 302 Found`)
	proxy.Close()
	r.run("get roles --server "+proxy.URL, 1, `check --server`)
}

func TestADryRunMayBindTheRoleThatItWouldCreate(t *testing.T) {
	r := newResourcesRig(t)
	lead := r.as("lead", applytest.Rule("apply", "Role,RoleBinding"), applytest.Rule("get", "Project"))
	binding := "kind: RoleBinding\nmetadata: {name: b}\nspec: {roleRef: {name: new}, subjects: [{kind: User, name: author}]}"
	r.write("held.yaml", "kind: Role\nmetadata: {name: new}\nspec: {rules: [{verbs: [get], kinds: [Project]}]}", binding)
	r.run("apply -f held.yaml --dry-run"+lead, 0, `RoleBinding/b dry-run`)
	r.write("more.yaml", "kind: Role\nmetadata: {name: new}\nspec: {rules: [{verbs: [delete], kinds: [Project]}]}", binding)
	r.run("apply -f more.yaml --dry-run"+lead, 1, `2 of 2 failed`)
}

func TestGetSaysWhatAPolicyWaitsForAndCallsNoRunReady(t *testing.T) {
	r := newResourcesRig(t)
	applytest.Base(t, r.service, "default")
	for _, kind := range []string{resource.KindReleasePolicy, resource.KindReleaseRun} {
		applytest.Put(t, r.service, applytest.Sample(t, kind, "default", "web"))
	}
	_, err := apply.SetStatus(t.Context(), r.service, "test", "default", "web", func(tx *apply.Tx, policy *resource.ReleasePolicy) error {
		policy.Status.SetCondition(resource.Condition{Type: resource.Ready, Status: resource.True, Reason: "ChangesNotGreen", Message: "#2 is failing ci"}, tx.Now)
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	r.run("get releasepolicies -o wide", 0, `ChangesNotGreen.*#2 is failing ci`)
	r.run("get releaseruns", 0, `^NAME +PROJECT +STATE +VERSION +CHANGES +ACTOR +AGE\n`)
}

func TestTokensAndCanI(t *testing.T) {
	r := newResourcesRig(t)
	ci := r.as("ci", applytest.Rule("create", "ReleaseRun", "web"), applytest.Rule("use", "Repository", "acme/*"))
	r.run("whoami"+ci, 0, `^serviceaccount:default/ci\n$`)
	r.run("can-i create releaseruns web"+ci, 0, `^yes\n$`)
	r.run("can-i use repository acme/web"+ci, 0, `^yes\n$`)
	r.run("can-i create releaseruns"+ci, 1, `^no\n$`)
	r.run("can-i create releaserun/web -n other"+ci, 1, `^no\n$`)
	r.run("can-i create releaserun web --as ci", 0, `^yes\n$`)
	r.run("can-i delete project --as serviceaccount:default/ci", 1, `^no\n$`)
	r.run("can-i delete project --as admin"+ci, 1, `^signalbox: forbidden`)
	r.run("get projects"+ci, 1, `forbidden: serviceaccount:default/ci may not list Project in namespace default`)
	id := strings.Fields(r.run("token list ci", 0, `^ID +CREATOR +CREATED +EXPIRES\n\w{12} +admin`))[4]
	r.run("token revoke "+id, 0, `revoked`)
	r.run("whoami"+ci, 1, `revoked`)
	r.run("token revoke "+id, 1, `not found`)
}

func TestApprovalsFromTheCommandLine(t *testing.T) {
	r := newResourcesRig(t)
	author, reviewer := r.as("author", applytest.Rule("apply", "ServiceAccount")), r.as("reviewer", applytest.Rule("approve", "Approval"))
	r.write("policy.yaml", "kind: ApprovalPolicy\nmetadata: {name: accounts}\nspec: {kinds: [ServiceAccount], requiredApprovals: 2}")
	r.run("apply -f policy.yaml", 0, `created`)
	stage := func(description string) string {
		r.write("new.yaml", "kind: ServiceAccount\nmetadata: {name: new}\nspec: {description: "+description+"}")
		r.run("apply -f new.yaml"+author, 0, `^✓ ServiceAccount/new staged\n  it waits for approval: signalbox approvals show serviceaccount-new-\w+\n$`)
		return r.run("approvals list -o name"+reviewer, 0, `^approval/\S+\n$`)
	}
	name := stage(`"red \e[31m\u202e"`)
	r.run("approvals list"+author, 0, `Pending +create +ServiceAccount/new +serviceaccount:default/author +0/2.*your own requests only`)
	if shown := r.run("approvals show "+name+reviewer, 0, `State: +Pending: it needs 2 more approvals.*\+  description: `); strings.ContainsAny(shown, "\x1b\u202e") {
		t.Errorf("the diff steers the terminal: %q", shown)
	}
	r.run("approvals approve "+name+author, 1, `forbidden`)
	r.run("approvals approve -m fine "+name+reviewer, 0, `approved; it needs 1 more approval\n$`)
	r.run("approvals approve "+name, 0, `approved; ServiceAccount/new created\n$`)
	r.run("approvals approve "+name, 1, `already applied`)

	name = stage("two")
	r.run("approvals reject --reason risky "+name+reviewer, 0, `rejected\n$`)
	r.run("approvals show "+name+author, 0, `Rejected: rejected by serviceaccount:default/reviewer: risky`)
	r.run("approvals withdraw "+stage("three")+author, 0, `withdrawn\n$`)
	r.run("approvals list", 0, `^No requests found`)
	r.run("approvals list --all", 0, `Applied.*Rejected.*Withdrawn`)
}
