package bundle_test

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/signalbox-dev/signalbox/internal/predict/bundle"
	"github.com/signalbox-dev/signalbox/internal/predict/render"
	"github.com/signalbox-dev/signalbox/internal/predict/render/helm"
	"github.com/signalbox-dev/signalbox/internal/predict/render/kustomize"
)

const (
	password = "correct-horse-battery"
	secret   = "apiVersion: v1\nkind: Secret\nmetadata: {name: db}\nstringData: {password: " + password + "}\n"
	chart    = "apiVersion: v2\nname: policies\nversion: 1.0.0\n"
	linkTo   = "-> "
)

type files = map[string]string

func policy(name string) string {
	return "apiVersion: kyverno.io/v1\nkind: ClusterPolicy\nmetadata:\n  name: " + name + "\nspec:\n  validationFailureAction: Audit\n  webhookTimeoutSeconds: 10\n"
}

func engines() render.Runner { return render.Engines{helm.Engine(), kustomize.Engine()} }

// checkout makes the working directory a repository with these files and symlinks.
func checkout(t testing.TB, contents files) {
	t.Helper()
	t.Chdir(t.TempDir())
	contents["outside.yaml"], contents[".git/HEAD"] = "", ""
	for name, content := range contents {
		if name == "outside.yaml" {
			content = policy("outside")
		} else {
			name = filepath.Join("repo", name)
		}
		err := os.MkdirAll(filepath.Dir(name), 0o750)
		if target, isLink := strings.CutPrefix(content, linkTo); isLink {
			err = errors.Join(err, os.Symlink(target, name))
		} else {
			err = errors.Join(err, os.WriteFile(name, []byte(content), 0o600))
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	t.Chdir("repo")
}

func names(b bundle.Bundle) string {
	var all []string
	for _, object := range b.Objects {
		all = append(all, object.Name())
	}
	return strings.Join(all, " ")
}

func TestLocalReads(t *testing.T) {
	overlay := "resources: [../base]\ncomponents: [../strict]\nnamePrefix: prod-\n"
	for name, tc := range map[string]struct {
		files      files
		paths      []string
		want, note string
	}{
		"every manifest below a directory": {
			files: files{"p/a.yaml": policy("a") + "---\n" + secret, "p/deep/b.YML": policy("b"), "p/README.md": "{", "p/empty.yaml": "# later\n"},
			want:  "a b",
		},
		"a file, whatever its name": {files: files{"p": policy("a")}, want: "a"},
		"parameters of any kind in a path of their own": {
			files: files{"p/a.yaml": policy("a"), "limits.yaml": "{apiVersion: example.com/v1, kind: Limits, metadata: {name: l}}"},
			paths: []string{"p", "limits.yaml"}, want: "a l",
		},
		"one path twice": {files: files{"p/a.yaml": policy("a"), "p/copy.yaml": policy("a")}, paths: []string{"p", "p/a.yaml"}, want: "a"},
		"symlinks, each target once": {
			files: files{"p/a.yaml": linkTo + "../lib/a.yaml", "p/lib": linkTo + "../lib", "p/self": linkTo + ".", "p/x.md": linkTo + "gone", "lib/a.yaml": policy("a"), "lib/b.yaml": policy("b")},
			want:  "a b",
		},
		"a mounted ConfigMap":     {files: files{"p/..2026/a.yaml": policy("a"), "p/..data": linkTo + "..2026", "p/a.yaml": linkTo + "..data/a.yaml"}, want: "a"},
		"another tool's settings": {files: files{"p/a.yaml": policy("a"), "p/renovate.json": `{"extends": []}`}, want: "a", note: "p/renovate.json"},
		"a hidden test suite":     {files: files{"p/a.yaml": policy("a"), "p/.test/a.yaml": "kind: ClusterPolicy"}, want: "a", note: "p/.test"},
		"an unknown kind with no rules": {
			files: files{"p/a.yaml": policy("a"), "p/b.yaml": "{apiVersion: kyverno.io/v2, kind: UpdateRequest, metadata: {name: b}}"},
			want:  "a b", note: "UpdateRequest/b",
		},
		"a policy with no binding": {files: files{"p/a.yaml": nativePolicy}, want: "a", note: "no binding names them: ValidatingAdmissionPolicy/a."},
		"a binding in another path": {
			files: files{"p/a.yaml": nativePolicy, "b.yaml": "{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicyBinding, metadata: {name: b}, spec: {policyName: a}}"},
			paths: []string{"p", "b.yaml"}, want: "a b",
		},
		"other operators' policies": {
			files: files{"p/a.yaml": policy("a"), "p/b.yaml": withRules("example.com/v1", "Policy"), "p/c.yaml": "{apiVersion: nvidia.com/v1, kind: ClusterPolicy, metadata: {name: c}}"},
			want:  "a b c",
		},
		"something that installs more": {
			files: files{"p/a.yaml": policy("a"), "p/more.yaml": "{apiVersion: argoproj.io/v1alpha1, kind: Application, metadata: {name: more}}"},
			want:  "a more", note: "Application/more",
		},
		"a kustomization with a base beside it": {
			files: files{"p/kustomization.yaml": "resources: [../base]\n", "p/unlisted.yaml": policy("no"), "base/kustomization.yaml": "resources: [a.yaml]\n", "base/a.yaml": policy("a")},
			want:  "a",
		},
		"a kustomization named by its file": {
			files: files{"p/kustomization.yaml": "resources: [a.yaml]\nnamePrefix: x-\n", "p/a.yaml": policy("a")}, paths: []string{"p/kustomization.yaml"}, want: "x-a",
		},
		"an overlay, and not its base or component": {
			files: files{
				"p/base/kustomization.yaml": "resources: [a.yaml]\n", "p/base/a.yaml": policy("a"), "p/prod/kustomization.yaml": overlay, "p/z.yaml": policy("z"),
				"p/strict/kustomization.yaml": "apiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component\npatches: [{path: a.yaml}]\n", "p/strict/a.yaml": policy("a"),
			},
			want: "prod-a z",
		},
		"a chart that asks for its engine": {
			files: files{
				"p/Chart.yaml": chart, "p/values.yaml": "name: a\n",
				"p/templates/a.yaml": "{{ if .Capabilities.APIVersions.Has \"kyverno.io/v1/ClusterPolicy\" }}\n" + policy("{{ .Values.name }}") + "{{ end }}",
			},
			want: "a",
		},
	} {
		t.Run(name, func(t *testing.T) {
			checkout(t, tc.files)
			if tc.paths == nil {
				tc.paths = []string{"p"}
			}
			got, err := bundle.Local{Runner: engines()}.Load(t.Context(), tc.paths...)
			notes := strings.Join(got.Notes, " ")
			if err != nil || names(got) != tc.want || !strings.Contains(notes, tc.note) || tc.note == "" && notes != "" {
				t.Errorf("got %q with notes %q and error %v; want %q and a note on %q", names(got), notes, err, tc.want, tc.note)
			}
		})
	}
}

const nativePolicy = "{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicy, metadata: {name: a}}"

func withRules(apiVersion, kind string) string {
	return fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {name: b}, spec: {rules: []}}", apiVersion, kind)
}

func TestLocalRefuses(t *testing.T) {
	for name, tc := range map[string]struct {
		files files
		want  string
		is    error
	}{
		"a missing path":                {files{}, "p: file does not exist", fs.ErrNotExist},
		"a directory with no manifests": {files{"p/README.md": ""}, "p: no policies", bundle.ErrEmpty},
		"only Secrets and workloads":    {files{"p/a.yaml": secret + "---\n{apiVersion: v1, kind: Pod, metadata: {name: a}}"}, "p: no policies", bundle.ErrEmpty},
		"a file that does not parse":    {files{"p/a.yaml": policy("a"), "p/b.yaml": policy("b") + "  rules: [\n"}, "p/b.yaml: line", nil},
		"a policy with no kind":         {files{"p/a.yaml": policy("a"), "p/b.yaml": "spec: {rules: []}"}, "p/b.yaml:1", nil},
		"a mistyped kind":               {files{"p/a.yaml": policy("a"), "p/b.yaml": withRules("kyverno.io/v1", "ClusterPolcy")}, "p/b.yaml:1: ClusterPolcy/b is written as a policy", nil},
		"a mistyped constraint":         {files{"p/a.yaml": policy("a"), "p/b.yaml": "apiVersion: constraint.gatekeeper.sh/v1beta1\nkind: Owned\nmetadata: {name: b}\nspec: {match: {}}"}, "Owned/b is written as a policy", nil},
		"a mistyped group":              {files{"p/a.yaml": policy("a"), "p/b.yaml": withRules("kyverno.oi/v1", "ClusterPolicy")}, "kyverno.oi/v1 has no policy kind", nil},
		"another group's kind":          {files{"p/a.yaml": policy("a"), "p/b.yaml": withRules("kyverno.io/v1", "ValidatingPolicy")}, "correct its apiVersion or kind", nil},
		"prose":                         {files{"p/a.yaml": policy("a"), "p/b.yaml": "to be written"}, "p/b.yaml:1", nil},
		"policies in a bare list":       {files{"p/a.yaml": policy("a"), "p/b.yaml": "- kind: ClusterPolicy"}, "p/b.yaml:1", nil},
		"two versions of a policy":      {files{"p/a.yaml": policy("a"), "p/b.yaml": policy("a") + "  background: false\n"}, "in p/a.yaml:1 and p/b.yaml:1", nil},
		"a link that leads nowhere":     {files{"p/a.yaml": policy("a"), "p/b.yaml": linkTo + "gone.yaml"}, "p/b.yaml", fs.ErrNotExist},
		"a link out of the repository":  {files{"p/a.yaml": linkTo + "../../outside.yaml"}, "outside the repository", nil},
		"a broken kustomization":        {files{"p/kustomization.yaml": "resources: [gone.yaml]\n"}, "p does not build with Kustomize", nil},
	} {
		t.Run(name, func(t *testing.T) {
			checkout(t, tc.files)
			_, err := bundle.Local{Runner: engines()}.Load(t.Context(), "p")
			if err == nil || !strings.Contains(err.Error(), tc.want) || tc.is != nil && !errors.Is(err, tc.is) {
				t.Errorf("got %v, want %q", err, tc.want)
			}
		})
	}
}

func TestAnEmptyPathIsNotCoveredByAnother(t *testing.T) {
	checkout(t, files{"p/a.yaml": policy("a"), "typo/README.md": ""})
	if _, err := (bundle.Local{}).Load(t.Context(), "p", "typo"); !errors.Is(err, bundle.ErrEmpty) {
		t.Errorf("got %v", err)
	}
}

func TestALaterPathReplacesAnEarlierOnesPolicy(t *testing.T) {
	checkout(t, files{"snapshot.yaml": policy("a") + "---\n" + policy("b"), "p/a.yaml": policy("a") + "  background: false\n"})
	got, err := bundle.Local{}.Load(t.Context(), "snapshot.yaml", "./p/")
	if err != nil || names(got) != "b a" || got.Objects[1].Position() != "p/a.yaml:1" {
		t.Errorf("got %v, %v", got.Objects, err)
	}
}

func TestFilesAsPeopleSaveThemGiveTheCleanResult(t *testing.T) {
	clean := policy("a") + "---\n" + policy("b")
	const head = `{"apiVersion": "kyverno.io/v1", "kind": "ClusterPolicy", "metadata": {"name": "%s"}, "spec": %s}`
	const spec = `{"validationFailureAction": "Audit", "webhookTimeoutSeconds": 10}`
	variants := files{
		"crlf/a.yaml":    strings.ReplaceAll(clean, "\n", "\r\n"),
		"bom/a.yml":      "\ufeff" + clean,
		"padded/a.yaml":  "---\n# nothing\n---\n" + clean + "---\n...\n",
		"anchors/a.yaml": "apiVersion: v1\nkind: List\nitems:\n- " + fmt.Sprintf(head, "a", "&s "+spec) + "\n- " + fmt.Sprintf(head, "b", "{<<: *s}"),
		"json/a.json":    fmt.Sprintf(head, "a", spec) + "\n" + fmt.Sprintf(head, "b", spec),
		"clean/a.yaml":   clean,
	}
	checkout(t, variants)
	want, _ := bundle.Local{}.Load(t.Context(), "clean")
	for _, dir := range []string{"crlf", "bom", "padded", "anchors", "json"} {
		if got, err := (bundle.Local{}).Load(t.Context(), dir); err != nil || len(got.Objects) != 2 || !got.JudgesLike(want) {
			t.Errorf("%s: %v\n%s", dir, err, cmp.Diff(want.Objects, got.Objects))
		}
	}
}

func BenchmarkLocalLoad(b *testing.B) {
	contents := files{}
	for i := range 200 {
		contents[fmt.Sprintf("p/%d.yaml", i)] = policy(fmt.Sprint("policy-", i)) + "  rules:\n" + strings.Repeat("    - {name: rule, validate: {message: A message.}}\n", 20)
	}
	checkout(b, contents)
	for b.Loop() {
		if _, err := (bundle.Local{}).Load(b.Context(), "p"); err != nil {
			b.Fatal(err)
		}
	}
}
