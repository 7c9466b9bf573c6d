package manifest_test

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
)

const clean = `apiVersion: v1
kind: ConfigMap
metadata: {name: a, labels: {team: rail}}
data:
  script: |
    one
    --- two
---
apiVersion: v1
kind: Service
metadata: {name: b, labels: {team: rail}}
spec: {ports: [{port: 80}]}
`

func contents(t *testing.T, text string) []map[string]any {
	t.Helper()
	objects, err := manifest.Parse("app.yaml", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	var found []map[string]any
	for _, object := range objects {
		if object.Ambiguity != "" {
			t.Errorf("%s is ambiguous: %s", object.Ref(), object.Ambiguity)
		}
		found = append(found, object.Content)
	}
	return found
}

func TestFilesAsPeopleSaveThemGiveTheCleanResult(t *testing.T) {
	want := contents(t, clean)
	if port := manifest.Maps(want[1], "spec", "ports")[0]["port"]; len(want) != 2 || port != int64(80) {
		t.Fatalf("the clean file gave %v", want)
	}
	first, _ := json.Marshal(want[0])
	second, _ := json.Marshal(want[1])
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	if err != nil {
		t.Fatal(err)
	}
	for name, text := range map[string]string{
		"CR":              strings.ReplaceAll(clean, "\n", "\r"),
		"CRLF":            strings.ReplaceAll(clean, "\n", "\r\n"),
		"byte order mark": "\ufeff" + clean,
		"UTF-16":          utf16,
		"empty documents": "---\n---\n# nothing\n---\n" + clean + "---\nnull\n...\n",
		"marker comments": strings.Replace(clean, "\n---\n", "\n--- # the service\n", 1),
		"directive":       "%YAML 1.1\n---\n" + clean,
		"anchors":         strings.Replace(clean, "{name: b, labels: {team: rail}}", "{<<: &base {name: z, labels: {team: rail}}, name: b}", 1),
		"JSON stream":     string(first) + "\n" + string(second),
		"List":            "{apiVersion: v1, kind: List, items: [" + string(first) + ", " + string(second) + "]}",
	} {
		if got := contents(t, text); !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %v", name, got)
		}
	}
}

func TestObjectsKnowTheirLine(t *testing.T) {
	objects, err := manifest.Parse("app.yaml", []byte("# comment\n\n"+clean))
	if err != nil || objects[0].Position() != "app.yaml:3" || objects[1].Position() != "app.yaml:11" {
		t.Errorf("got %+v, %v", objects, err)
	}
}

func TestErrorsNameTheFileAndTheCauseButNoValue(t *testing.T) {
	bomb := "a: &a [x, x, x, x, x, x, x, x, x]\n"
	for c := 'b'; c <= 'k'; c++ {
		bomb += string(c) + ": &" + string(c) + " [" + strings.Repeat("*"+string(c-1)+", ", 9) + "]\n"
	}
	for text, cause := range map[string]string{
		clean + "---\npassword: swordfish\n\tb: c\n":        "line 15",
		"password: swordfish\n":                             "give it an apiVersion and a kind",
		"password: {{ swordfish }}\n":                       "unrendered {{ template }}",
		"password: !!int swordfish\n":                       "cannot decode",
		strings.Repeat("[", 300) + strings.Repeat("]", 300): "nested more than",
		bomb: "excessive aliasing",
	} {
		_, err := manifest.Parse("app.yaml", []byte(text))
		if err == nil || !strings.HasPrefix(err.Error(), "app.yaml") || !strings.Contains(err.Error(), cause) || strings.Contains(err.Error(), "swordfish") {
			t.Errorf("got %v, want an error about %q", err, cause)
		}
	}
}

func TestARepeatedKeyIsNamedAndTheLastWins(t *testing.T) {
	for _, text := range []string{"apiVersion: v1\nkind: A\nkind: B\n", `{"apiVersion": "v1", "kind": "A", "kind": "B"}`} {
		objects, err := manifest.Parse("app.yaml", []byte(text))
		if err != nil || objects[0].Kind() != "B" || !strings.Contains(objects[0].Ambiguity, `"kind"`) {
			t.Errorf("got %+v, %v", objects, err)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{clean, "\ufeff---\r\n...\r\n", `{"apiVersion":"v1","kind":"PodList","items":[{}]}{`, "a: &a [*a]", "? [a]\n: b"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		objects, err := manifest.Parse("app.yaml", data)
		if err != nil && !strings.HasPrefix(err.Error(), "app.yaml") {
			t.Errorf("the error does not name the file: %v", err)
		}
		for _, object := range objects {
			if _, err := json.Marshal(object); err != nil || object.Kind() == "" || object.APIVersion() == "" {
				t.Errorf("%+v is no object: %v", object, err)
			}
		}
	})
}

func TestWholeNumbersAreIntegersInJSONAsInYAML(t *testing.T) {
	for _, text := range []string{`{"a": [2.0, 2.5, 1e30]}`, "a: [2.0, 2.5, 1e30]"} {
		documents, err := manifest.Documents("values", []byte(text))
		if want := (map[string]any{"a": []any{int64(2), 2.5, 1e30}}); err != nil || !reflect.DeepEqual(documents[0].Value, want) {
			t.Errorf("%s gave %#v, %v", text, documents, err)
		}
	}
}
