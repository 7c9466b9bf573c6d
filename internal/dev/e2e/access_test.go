package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"

	"github.com/signalbox-dev/signalbox/internal/access/apply/applytest"
	"github.com/signalbox-dev/signalbox/internal/dev/registrytest"
	"github.com/signalbox-dev/signalbox/internal/resource"
	"github.com/signalbox-dev/signalbox/internal/sim/oidctest"
)

// applyAs applies one document, given without its apiVersion.
func applyAs(t *testing.T, s *Server, token, document string) resource.Result {
	t.Helper()
	status, body := s.Do(http.MethodPost, "/v0/apply", token, "apiVersion: "+resource.APIVersion+"\n"+document)
	var reply resource.Results
	if err := json.Unmarshal([]byte(body), &reply); err != nil || len(reply.Results) != 1 {
		t.Fatalf("%d %s", status, body)
	}
	return reply.Results[0]
}

// tokenWithRules gives an account, and any further subjects, a role. It returns a token of the account's.
func tokenWithRules(t *testing.T, s *Server, name, rules, subjects string) string {
	t.Helper()
	for _, document := range []string{
		"kind: ServiceAccount", "kind: Role\nspec: {rules: [" + rules + "]}",
		fmt.Sprintf("kind: RoleBinding\nspec: {roleRef: {name: %s}, subjects: [{kind: ServiceAccount, name: %[1]s}, %s]}", name, subjects),
	} {
		if result := applyAs(t, s, AdminToken, document+"\nmetadata: {name: "+name+"}"); result.Error != "" {
			t.Fatal(result.Error)
		}
	}
	return strings.TrimSpace(s.Client(AdminToken, "").Run(t, "token", "create", name).Stdout)
}

// The routes come from the server's own description, so one that is added later is tried too.
func TestEveryRouteWantsATokenAndAGrant(t *testing.T) {
	s := Start(t, Options{})
	_, text := s.Get("/openapi.json")
	document, err := openapi3.NewLoader().LoadFromData([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	if err := document.Validate(t.Context()); err != nil {
		t.Error(err)
	}
	nobody := tokenWithRules(t, s, "nobody", "", "")
	// These answer about the caller, per document, or about an ID that is known only to those allowed.
	open := []string{"/v0/whoami", "/v0/accessreviews", "/v0/apply", "/v0/tokens/{id}", "/v0/checks/{id}"}
	parameter := regexp.MustCompile(`\{\w+\}`)
	for path, item := range document.Paths.Map() {
		for method, operation := range item.Operations() {
			target := parameter.ReplaceAllString(path, "web")
			if operation.Parameters.GetByInAndName("query", "repository") != nil {
				target += "?repository=acme/web"
			}
			if status, _ := s.Do(method, target, "", ""); status != http.StatusUnauthorized {
				t.Errorf("%s %s without a token: %d", method, path, status)
			}
			if status, body := s.Do(method, target, nobody, ""); status != http.StatusForbidden && !slices.Contains(open, path) {
				t.Errorf("%s %s without a grant: %d %s", method, path, status, body)
			}
		}
	}
	for _, kind := range resource.Kinds() {
		for _, verb := range slices.DeleteFunc(slices.Clone(kind.Verbs), func(verb string) bool { return verb == resource.VerbImpersonate }) {
			others := slices.DeleteFunc(resource.Verbs(), func(other string) bool { return other == verb })
			for verbs, forbidden := range map[string]bool{strings.Join(others, ","): true, verb: false} {
				applyAs(t, s, AdminToken, fmt.Sprintf("kind: Role\nmetadata: {name: nobody}\nspec: {rules: [{verbs: [%s], kinds: [%s]}]}", verbs, kind.Name))
				status, body := s.Do(http.MethodPost, "/v0/"+kind.Plural+"/absent/"+verb, nobody, "")
				if want := map[bool]string{true: "forbidden: ", false: "not found: "}[forbidden]; !strings.Contains(body, want) {
					t.Errorf("%s %s with the verbs %s: %d %s", verb, kind.Name, verbs, status, body)
				}
			}
		}
	}
}

func TestARequestAndItsApprovalsSurviveKills(t *testing.T) {
	onBothDatabases(t, func(t *testing.T, database string) {
		s := Start(t, Options{Database: database})
		const approve = "{verbs: [approve], kinds: [Approval]}"
		reviewers := []string{tokenWithRules(t, s, "first", approve, ""), tokenWithRules(t, s, "second", approve, "")}
		applyAs(t, s, AdminToken, "kind: ApprovalPolicy\nmetadata: {name: two}\nspec: {kinds: [Role], requiredApprovals: 2}")
		staged := applyAs(t, s, AdminToken, "kind: Role\nmetadata: {name: wanted}")
		for _, token := range reviewers {
			s.Kill()
			s.Restart()
			if result := s.Client(token, "").Run(t, "approvals", "approve", staged.Approval); result.Code != 0 {
				t.Fatalf("%+v", result)
			}
		}
		s.Kill()
		s.Restart()
		admin := s.Client(AdminToken, "")
		if result := admin.Run(t, "get", "role", "wanted"); result.Code != 0 {
			t.Errorf("%+v", result)
		}
		if log := admin.Run(t, "audit", "role", "wanted").Stdout; !regexp.MustCompile(`^TIME.*\n.* replay .* created .*\n.* api .* staged .*\n$`).MatchString(log) {
			t.Errorf("the audit log:\n%s", log)
		}
	})
}

func TestAWorkflowAppliesWithNoSecret(t *testing.T) {
	issuer := oidctest.Start(t)
	s := Start(t, Options{Config: "access: {oidcIssuer: '" + issuer.URL + "'}"})
	tokenWithRules(t, s, "ci", "{verbs: [create], kinds: [Release]}", "{kind: GitHubActions, name: acme/web, ref: refs/heads/main}")
	job := s.Client("", applytest.SampleYAML(t, resource.KindRelease, "default", "web"))
	job.Env = append(job.Env, "ACTIONS_ID_TOKEN_REQUEST_URL="+issuer.URL+"/token?api-version=2.0", "ACTIONS_ID_TOKEN_REQUEST_TOKEN="+oidctest.RunnerCredential)
	if result := job.Run(t, "apply", "-f", "-"); result.Code != 0 {
		t.Fatalf("%+v", result)
	}
	if log := s.Client(AdminToken, "").Run(t, "audit", "release", "--verb", "create").Stdout; !strings.Contains(log, "githubactions:acme/web") {
		t.Errorf("the audit log:\n%s", log)
	}
	job.Env = append(job.Env, "SIGNALBOX_OIDC_AUDIENCE=another")
	if result := job.Run(t, "whoami"); result.Code != 1 || !strings.Contains(result.Stderr, `with the audience "signalbox"`) {
		t.Errorf("%+v", result)
	}
}

func TestAReleasesImageMustExistWhereThatIsSwitchedOn(t *testing.T) {
	registry := registrytest.InMemory(t)
	digest := registry.Release("1.0.0")
	s := Start(t, Options{Config: "registries: {validateImages: true}", Env: []string{"DOCKER_CONFIG=" + t.TempDir()}})
	for id, want := range map[string]string{"1.0.0": "created ", digest: "created ", "2.0.0": "failed registries: image "} {
		result := applyAs(t, s, AdminToken, fmt.Sprintf("kind: Release\nconfig: {targetName: web, revisions: {app: {type: image, id: %q, source: %q}}}", id, registry.Open()))
		if !strings.HasPrefix(result.Status+" "+result.Error, want) {
			t.Errorf("%s: %+v", id, result)
		}
	}
}
