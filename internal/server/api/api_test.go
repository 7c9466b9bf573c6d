package api_test

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/santhosh-tekuri/jsonschema/v6"
	"sigs.k8s.io/yaml"

	"github.com/signalbox-dev/signalbox/internal/access/apply"
	. "github.com/signalbox-dev/signalbox/internal/access/apply/applytest" //nolint:revive // The tests' own vocabulary.
	"github.com/signalbox-dev/signalbox/internal/access/identity"
	"github.com/signalbox-dev/signalbox/internal/platform/store"
	"github.com/signalbox-dev/signalbox/internal/platform/store/storetest"
	"github.com/signalbox-dev/signalbox/internal/resource"
	"github.com/signalbox-dev/signalbox/internal/server/api"
)

type apiRig struct {
	*testing.T
	service *apply.Service
	server  *api.Server
}

func newAPIRig(t *testing.T, s *store.Store) apiRig { return newAPIRigWith(t, s, apply.Options{}) }

func newAPIRigWith(t *testing.T, s *store.Store, options apply.Options) apiRig {
	service := apply.New(s, options)
	tokens := identity.NewTokens(service, s)
	server := api.New(service, identity.NewAuthenticator(service, "root", tokens), nil)
	server.AddTokens(tokens)
	return apiRig{t, service, server}
}

// send makes a request such as "GET /v0/whoami".
func (r apiRig) send(authorization, line, body string) (int, string) {
	method, target, _ := strings.Cut(line, " ")
	request, reply := httptest.NewRequest(method, target, strings.NewReader(body)), httptest.NewRecorder()
	request.Header.Set("Authorization", authorization)
	r.server.ServeHTTP(reply, request)
	return reply.Code, strings.TrimSpace(reply.Body.String())
}

func (r apiRig) ok(line, body string) string {
	r.Helper()
	status, reply := r.send("Bearer root", line, body)
	if status != http.StatusOK {
		r.Fatalf("%s: %d %s", line, status, reply)
	}
	return reply
}

func (r apiRig) expect(line, body string, want ...string) {
	r.Helper()
	var reply resource.Results
	if err := json.Unmarshal([]byte(r.ok(line, body)), &reply); err != nil || len(reply.Results) != len(want) {
		r.Fatalf("%s: got %+v, %v; want %q", line, reply, err, want)
	}
	for i, result := range reply.Results {
		if got := result.Status + " " + result.Error; !strings.HasPrefix(got, want[i]) {
			r.Errorf("%s: document %d: got %q, want %q", line, i, got, want[i])
		}
	}
}

func TestApplyAnswersWithAResultPerDocument(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		r := newAPIRig(t, s)
		role, binding := SampleYAML(t, "Role", "default", "base"), SampleYAML(t, "RoleBinding", "default", "b")
		both := role + "---\n" + binding
		r.expect("POST /v0/apply?dryRun=true", both, "dry-run", "failed refs: ")
		r.expect("POST /v0/apply?dryRun=true&cumulative=true", both, "dry-run", "dry-run")
		r.expect("POST /v0/apply?cumulative=true", binding+"---\n---\n"+both+"---\n"+role, "failed refs: ", "created", "created", "unchanged")
		r.expect("DELETE /v0/apply?dryRun=true", both, "dry-run", "dry-run")
		r.expect("DELETE /v0/apply", both+"---\n"+role, "deleted", "deleted", "failed not found: default/base")
		r.expect("POST /v0/apply", "# nothing\n")

		const want = `{"results":[{"apiVersion":"signalbox.dev/v1alpha1","kind":"Role","namespace":"default","name":"json","status":"created"}]}`
		if got := r.ok("POST /v0/apply", `{"apiVersion": "signalbox.dev/v1alpha1", "kind": "Role", "metadata": {"name": "json"}}`); got != want {
			t.Errorf("got %s", got)
		}
	})
}

func TestABodyThatDoesNotDecodeAppliesNothing(t *testing.T) {
	r := newAPIRig(t, storetest.SQLite(t))
	Base(t, r.service, "default")
	for line, name := range map[string]string{"POST /v0/apply": "new", "DELETE /v0/apply": "base"} {
		role := SampleYAML(t, "Role", "default", name)
		got := r.ok(line, role+"---\n"+role+"extra: 1\n")
		if !strings.HasPrefix(got, `{"results":[{"name":"","status":"failed","error":"decode: document 1: request: line 10: unknown field \"extra\"`) {
			t.Errorf("got %s", got)
		}
	}
	refusals := Events(t, r.service, resource.AuditQuery{Subject: "admin"})
	if Get[resource.Role](t, r.service, "new") != nil || Get[resource.Role](t, r.service, "base") == nil || len(refusals) != 2 {
		t.Errorf("the audit log has %+v", refusals)
	}
}

func TestBadRequestsGetTheirStatusAndCause(t *testing.T) {
	r := newAPIRig(t, storetest.SQLite(t))
	role := SampleYAML(t, "Role", "default", "r")
	for _, tc := range []struct {
		authorization, line, body string
		status                    int
		cause                     string
	}{
		{"", "POST /v0/apply", role, 401, "there is no token"},
		{"", "GET /v0/nothing", "", 401, "there is no token"},
		{"Basic root", "POST /v0/apply", role, 401, "there is no token"},
		{"Bearer roo", "POST /v0/apply", role, 401, "not one that this server accepts"},
		{"Bearer root", "POST /v0/apply?dryrun=true", role, 400, "unknown query parameter"},
		{"Bearer root", "POST /v0/apply?dryRun=All", role, 400, "true or false"},
		{"Bearer root", "POST /v0/apply?dryRun", role, 400, "true or false"},
		{"Bearer root", "POST /v0/apply?dryRun=false&dryRun=true", role, 400, "more than once"},
		{"Bearer root", "POST /v0/apply?dryRun=true;x", role, 400, "cannot be read"},
		{"Bearer root", "POST /v0/apply", role + strings.Repeat("\n", resource.MaxRequestBytes), 413, "16 MiB"},
		{"bearer root", "GET /v0/roles/r", "", 404, "not found: default/r"},
		{"Bearer root", "GET /v0/roles?labelSelector=a%3D%3D%3D", "", 400, "label selector"},
		{"Bearer root", "GET /v0/roles?limit=-1", "", 400, "limit"},
		{"Bearer root", "GET /v0/audit?continue=x", "", 400, "continue token"},
		{"Bearer root", "GET /v0/audit?outcome=denied", "", 400, "unknown outcome"},
		{"Bearer root", "POST /v0/accessreviews", `{"verb": "fly", "kind": "Role"}`, 400, "unknown verb"},
		{"Bearer root", "POST /v0/serviceaccounts/ci/token", `{"ttl": "1h"}`, 400, "unknown field"},
	} {
		if status, reply := r.send(tc.authorization, tc.line, tc.body); status != tc.status || !strings.Contains(reply, tc.cause) {
			t.Errorf("%s: got %d %s", tc.line, status, reply)
		}
	}
	if got := r.ok("GET /v0/roles", ""); got != `{"items":[]}` {
		t.Errorf("a bad request wrote: %s", got)
	}
}

func TestSchemasAcceptEveryKindAndCatchTypos(t *testing.T) {
	r := newAPIRig(t, storetest.SQLite(t))
	Base(t, r.service, "default")
	compile := func(name string) *jsonschema.Schema {
		_, text := r.send("", "GET /schemas/"+name+".json", "")
		document, err := jsonschema.UnmarshalJSON(strings.NewReader(text))
		compiler := jsonschema.NewCompiler()
		if err != nil || compiler.AddResource(name, document) != nil {
			t.Fatalf("%s: %v", name, err)
		}
		return compiler.MustCompile(name)
	}
	all := compile("signalbox")
	for _, kind := range resource.Kinds() {
		if kind.ServerMade {
			continue
		}
		sample := Sample(t, kind.Name, "default", "sample")
		Put(t, r.service, sample)
		stored := r.ok("GET /v0/"+kind.Plural+"/"+sample.Head().Metadata.Name, "")
		cases := map[string]bool{stored: true, strings.Replace(stored, `"generation"`, `"generaton"`, 1): false}
		cases[SampleYAML(t, kind.Name, "default", "sample")] = true
		for _, schema := range []*jsonschema.Schema{all, compile(strings.ToLower(kind.Name))} {
			for text, valid := range cases {
				var value any
				if err := yaml.Unmarshal([]byte(text), &value); err != nil {
					t.Fatal(err)
				}
				if err := schema.Validate(value); (err == nil) != valid {
					t.Errorf("%s\nwant valid %t, got %v", text, valid, err)
				}
			}
		}
	}
	if _, text := r.send("", "GET /schemas/role.json", ""); !strings.Contains(text, "Leave it out to allow every name.") {
		t.Error("the schema lacks the fields' comments")
	}
}

func TestTheOpenAPIDocumentIsValid(t *testing.T) {
	_, text := newAPIRig(t, storetest.SQLite(t)).send("", "GET /openapi.json", "")
	document, err := openapi3.NewLoader().LoadFromData([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	if err := document.Validate(t.Context()); err != nil {
		t.Fatal(err)
	}
	list := document.Paths.Value("/v0/projects").Get.Responses.Status(http.StatusOK).Value.Content.Get("application/json").Schema.Value
	if item := list.Properties["items"].Value.Items.Ref; item != "#/components/schemas/Project" || document.Paths.Value("/v0/apply").Delete == nil {
		t.Errorf("projects are listed as %q", item)
	}
}
