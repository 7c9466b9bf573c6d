package resource_test

import (
	"bytes"
	"errors"
	"strings"
	"testing"

	"github.com/signalbox-dev/signalbox/internal/resource"
)

const (
	header      = "apiVersion: signalbox.dev/v1alpha1\n"
	goodAccount = header + "kind: ServiceAccount\nmetadata:\n  name: ci\n"
	roleStart   = header + "kind: Role\nmetadata: {name: r}\nspec:\n  rules:\n    - {verbs: [get], kinds: [Project]}\n    - verbs: [get]\n"
)

var undecodable = map[string]struct{ text, want string }{
	"unknown field":           {goodAccount + "spec:\n  disabld: true", `document 0: f: line 6: unknown field "spec.disabld" in a ServiceAccount; the fields there are description, disabled`},
	"in a later document":     {goodAccount + "---\n# note\n" + roleStart + "      kind: [Project]", `document 1: f: line 14: unknown field "spec.rules[1].kind"`},
	"wrong case":              {goodAccount + "Spec: {}", `line 5: unknown field "Spec"`},
	"with CRLF and a BOM":     {"\ufeff" + strings.ReplaceAll(goodAccount+"  nme: x\n", "\n", "\r\n"), `line 5: unknown field "metadata.nme"`},
	"in JSON":                 {"{\"apiVersion\": \"signalbox.dev/v1alpha1\",\n \"kind\": \"Role\",\n \"rules\": []}", `line 3: unknown field "rules"`},
	"in a list":               {"apiVersion: v1\nkind: List\nitems:\n- " + header + "  kind: Role\n  rules: []", `line 6: unknown field "rules"`},
	"a spec on a release":     {header + "kind: Release\nspec: {}", `line 3: unknown field "spec"`},
	"in a revision":           {header + "kind: Release\nconfig:\n  revisions:\n    app:\n      id: a\n      sorce: b", `line 7: `},
	"text for a list":         {roleStart + "      kinds: Project", "line 8: spec.rules[1].kinds is a string, but must be a list"},
	"a number for text":       {goodAccount + "  labels:\n    a.io/b: 12", "line 6: metadata.labels.a.io/b is a number, but must be a string"},
	"a word read as boolean":  {header + "kind: Role\nmetadata: {name: no}", "line 3: metadata.name is a boolean"},
	"a bad duration":          {header + "kind: ApprovalPolicy\nspec:\n  kinds: [Role]\n  expiresAfter: soon", `line 5: spec.expiresAfter: "soon" is not a duration`},
	"names left blank":        {roleStart + "      kinds: [Project]\n      names:\n", "line 9: spec.rules[1].names has no value"},
	"a ref left blank":        {header + "kind: RoleBinding\nspec:\n  subjects:\n  - {kind: GitHubActions, name: a/b, ref: ''}", "line 5: spec.subjects[0].ref has no value"},
	"approvers left blank":    {header + "kind: ApprovalPolicy\nspec:\n  approvers:\n  # - {kind: Admin}", "line 4: spec.approvers has no value"},
	"changes left blank":      {header + "kind: ReleaseRun\nspec:\n  changes:", "line 4: spec.changes has no value"},
	"tracks left blank":       {header + "kind: Promotion\nspec:\n  tracks:", "line 4: spec.tracks has no value"},
	"in an array":             {"[\n{\"apiVersion\": \"signalbox.dev/v1alpha1\", \"kind\": \"Role\",\n \"rules\": []}]", `line 3: unknown field "rules"`},
	"a repeated key":          {goodAccount + "  name: other", `line 5: key "name" already set`},
	"bad YAML":                {goodAccount + "---\na: [\n", "document 1: f: line 6"},
	"unknown kind":            {header + "kind: Projekt", `line 2: unknown kind "Projekt"`},
	"a plural":                {header + "kind: projects", "write it as Project"},
	"another API":             {"apiVersion: v1\nkind: ServiceAccount", `line 1: unknown apiVersion "v1"`},
	"no object":               {"- a\n", "give it an apiVersion and a kind"},
	"one text aliased hugely": {goodAccount + "status: [&a " + strings.Repeat("x", 100_000) + strings.Repeat(", *a", 50_000) + "]", "excessive aliasing"},
	"too many":                {strings.Repeat(`{"apiVersion":"signalbox.dev/v1alpha1","kind":"Role"}`, resource.MaxDocuments+1), "more than 20000"},
}

func TestDecodeSaysWhereAndWhatIsWrong(t *testing.T) {
	for name, tc := range undecodable {
		objects, err := resource.Decode("f", []byte(tc.text))
		if objects != nil || !errors.Is(err, resource.ErrInvalid) || !strings.HasPrefix(err.Error(), "decode: document ") || !strings.Contains(err.Error(), tc.want) {
			t.Errorf("%s: got %v\nwant %s", name, err, tc.want)
		}
	}
}

var sameAccount = []string{
	goodAccount,
	"\ufeff" + strings.ReplaceAll(goodAccount, "\n", "\r\n"),
	"---\n# nothing\n---\n" + goodAccount + "...\n---\n",
	goodAccount + "spec:\nstatus: {anything: [at, all]}",
	header + "kind: ServiceAccount\nstatus: &m {name: ci}\nmetadata: {<<: *m}",
	`{"apiVersion": "signalbox.dev/v1alpha1", "kind": "ServiceAccount", "metadata": {"name": "ci", "creationTimestamp": null}}`,
	`[{"apiVersion": "signalbox.dev/v1alpha1", "kind": "ServiceAccount", "metadata": {"name": "ci"}}]`,
	`{"apiVersion": "v1", "kind": "List", "items": [{"apiVersion": "signalbox.dev/v1alpha1", "kind": "ServiceAccount", "metadata": {"name": "ci"}}]}`,
}

func TestDecodeReadsFilesAsPeopleSaveThem(t *testing.T) {
	const want = `{"apiVersion":"signalbox.dev/v1alpha1","kind":"ServiceAccount","metadata":{"name":"ci"}}`
	for _, text := range sameAccount {
		objects, err := resource.Decode("f", []byte(text))
		if err != nil || len(objects) != 1 || string(resource.Encode(objects[0])) != want {
			t.Errorf("%q: got %v, %v", text, objects, err)
		}
	}
}

// Whatever decodes must bear defaulting and validation, and be stored without loss.
func FuzzDecode(f *testing.F) {
	for _, text := range sameAccount {
		f.Add(text)
	}
	for _, tc := range undecodable {
		f.Add(tc.text[:min(len(tc.text), 1000)])
	}
	for _, kind := range resource.Kinds() {
		f.Add(header + "kind: " + kind.Name + "\nspec: {}")
		f.Add(header + "kind: " + kind.Name + "\nmetadata: {generateName: a-}")
	}
	f.Fuzz(func(t *testing.T, text string) {
		objects, _ := resource.Decode("f", []byte(text))
		for _, object := range objects {
			resource.Identify(object)
			resource.SetDefaults(object)
			resource.IndexTermsOf(object)
			if resource.Validate(object, nil) != nil {
				continue
			}
			again := resource.Clone(object)
			resource.SetDefaults(again)
			if !bytes.Equal(resource.Encode(object), resource.Encode(again)) {
				t.Errorf("%s became %s", resource.Encode(object), resource.Encode(again))
			}
		}
	})
}
