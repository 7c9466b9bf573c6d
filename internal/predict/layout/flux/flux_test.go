package flux

import (
	"fmt"
	"strings"
	"testing"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/files/tree"
	"github.com/signalbox-dev/signalbox/internal/predict/layout/gitops"
	"github.com/signalbox-dev/signalbox/internal/predict/layout/standin"
	"github.com/signalbox-dev/signalbox/internal/predict/render"
)

// reading returns a reconciler whose cluster holds the ConfigMaps first and second.
func reading(t *testing.T, variant standin.Variant) *reconciler {
	t.Helper()
	objects, err := manifest.Parse("", []byte(`
{apiVersion: v1, kind: ConfigMap, metadata: {name: first}, data: {A: first, B: first, count: "2000000"}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: second}, data: {B: second, bad: "a,b"}}`))
	if err != nil {
		t.Fatal(err)
	}
	site := &gitops.Site{Commit: &gitops.Commit{}, Variant: variant}
	site.Inventory = func(_ gitops.Need, matches func(manifest.Object) bool, _ string) (found []gitops.Held, _ error) {
		for _, object := range objects {
			if matches(object) {
				found = append(found, gitops.Held{Object: object})
			}
		}
		return found, nil
	}
	return &reconciler{Site: site, controllers: &Controllers{}, namespace: "shop"}
}

func decode[T any](t *testing.T, text string) (spec T) {
	t.Helper()
	content, err := manifest.Mapping("", []byte(strings.ReplaceAll(text, "@", "kind: ConfigMap, name: ")))
	if err == nil {
		err = manifest.Decode(content, &spec)
	}
	if err != nil {
		t.Fatal(err)
	}
	return spec
}

func TestWhichVariablesAreSubstituted(t *testing.T) {
	for _, tc := range []struct {
		spec    string
		variant standin.Variant
		want    string
	}{
		{"{}", standin.First, "none"},
		{"substituteStrategy: Always", standin.First, "A= B= strict"},
		{"substituteFrom: [{@first}, {@second}]", standin.First, "A=first B=second strict"},
		{"{substituteFrom: [{@first}], substitute: {A: \"in\\nline\"}}", standin.First, "A=inline B=first strict"},
		{"substituteFrom: [{@first}, {@live}]", standin.First, "A=first B=first unknown, defaults kept"},
		{"substituteFrom: [{@first}, {@live}, {@second}]", standin.Second, "A=stand-by-a B=second unknown"},
		{"substituteFrom: [{@first}, {@live, optional: true}]", standin.Second, "A=first B=first unknown, defaults kept"},
	} {
		v, err := reading(t, tc.variant).variables(decode[postBuild](t, tc.spec))
		got := "none"
		if s := v.substitution; s != nil {
			got = fmt.Sprintf("A=%s B=%s ", s.Variables["A"], s.Variables["B"]) + map[[3]bool]string{
				{true, false, false}: "strict", {false, true, false}: "unknown", {false, true, true}: "unknown, defaults kept",
			}[[3]bool{s.Strict, s.Unknown != "", s.KeepDefaults}]
		}
		if err != nil || got != tc.want {
			t.Errorf("%s: got %q, %v; want %q", tc.spec, got, err, tc.want)
		}
	}
}

func TestHowAReleasesValuesAreMerged(t *testing.T) {
	chart := gitops.Place{Dir: ".", Files: tree.Of(map[string]string{"values.yaml": "replicas: 3"})}
	for spec, want := range map[string]string{
		"{valuesFrom: [{@first, valuesKey: A, targetPath: a}], values: {a: inline}}":        `{"a":"inline"} []`,
		"{valuesFrom: [{@first, valuesKey: A, targetPath: a.b}], values: {a: {b: inline}}}": `{"a":{"b":"first"}} []`,
		"valuesFrom: [{@first, valuesKey: count, targetPath: a}]":                           `{"a":2000000} [{ a=2000000}]`,
		"valuesFrom: [{@first, optional: true}, {@live, optional: true}]":                   `{} []`,
		"valuesFrom: [{@live, valuesKey: a, targetPath: a}]":                                `{"a":"stand-in-a"} []`,
		"valuesFrom: [{@live, valuesKey: a, targetPath: replicas}]":                         `{"replicas":3} [{ replicas=3}]`,
		"valuesFrom: [{@first}]":                                 "has no key values.yaml",
		"valuesFrom: [{@first, valuesKey: A}]":                   "holds no map of values under A",
		"valuesFrom: [{@second, valuesKey: bad, targetPath: a}]": "cannot be set at its targetPath",
	} {
		var request render.HelmRequest
		err := reading(t, standin.First).addValues(t.Context(), decode[releaseSpec](t, spec), chart, &request)
		got := fmt.Sprint(err)
		if err == nil {
			got = fmt.Sprintf("%s %v", request.Values[0].Data, request.Parameters)
		}
		if !strings.Contains(got, want) {
			t.Errorf("%s: got %s, want %s", spec, got, want)
		}
	}
}

func TestWhatASourceLeavesOut(t *testing.T) {
	for name, tc := range map[string]struct{ file, rules, own, want string }{
		"the defaults":          {"none", "", "", "a/x.yaml b/x.yaml"},
		"a comment is no rule":  {".sourceignore", "# a", "", "a/x.yaml b/x.yaml"},
		"a rule at the root":    {".sourceignore", "b/", "", "a/.sops.yaml a/x.yaml"},
		"a rule below it":       {"b/.sourceignore", "x.yaml", "", "a/.sops.yaml a/x.yaml"},
		"the source's own wins": {".sourceignore", "x.yaml", "!b/x.yaml", "a/.sops.yaml b/x.yaml"},
	} {
		all := tree.Of(map[string]string{"a/x.yaml": "", "a/.sops.yaml": "", "b/x.yaml": "", tc.file: tc.rules})
		files, err := withoutIgnored(all, tc.own, sourceSpec{})
		if err != nil {
			t.Fatal(err)
		}
		if kept, _ := files.Glob("*/*.yaml"); strings.Join(kept, " ") != tc.want {
			t.Errorf("%s: kept %q, want %s", name, kept, tc.want)
		}
	}
}

func TestWhatAVersionOfFluxImplies(t *testing.T) {
	for version, want := range map[string][2]bool{
		"2.x": {false, false}, "2.9.1": {false, false}, "2.8.x": {true, false}, "v2.7.5": {true, true},
		">=2.4 <2.8": {true, true}, ">=2.4": {false, false}, "": {false, false},
	} {
		var instance Instance
		var c Controllers
		instance.Distribution.Version = version
		if c.Install(instance); [2]bool{c.LenientSubstitution, c.Helm3Defaults} != want {
			t.Errorf("%q: lenient %t, Helm 3 %t", version, c.LenientSubstitution, c.Helm3Defaults)
		}
	}
}
