package kustomize_test

import (
	"encoding/json"
	"fmt"
	"path"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/resmap"
	"sigs.k8s.io/kustomize/kyaml/filesys"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/files/tree"
	"github.com/signalbox-dev/signalbox/internal/predict/render"
)

// plainKustomize is the library as its own command runs it.
func plainKustomize(files map[string]string) (resmap.ResMap, error) {
	disk := filesys.MakeFsInMemory()
	for name, text := range files {
		if err := disk.WriteFile("/"+name, []byte(text)); err != nil {
			return nil, err
		}
	}
	options := krusty.MakeDefaultOptions()
	options.Reorder = krusty.ReorderOptionUnspecified
	return krusty.MakeKustomizer(options).Run(disk, "/")
}

func requireSameAsKustomize(t interface{ Fatal(...any) }, files map[string]string, got render.KustomizeOutput, err error) {
	built, wantErr := plainKustomize(files)
	if (err == nil) != (wantErr == nil) {
		t.Fatal(err, ", where Kustomize says ", wantErr)
	} else if err != nil {
		return
	}
	text, _ := built.AsYaml()
	want, _ := manifest.Parse("built", text)
	if diff := cmp.Diff(contents(want), contents(got.Objects)); diff != "" {
		t.Fatal(diff)
	}
}

type drawn struct {
	*rapid.T
	files map[string]string
	names int
}

// object has in its data the file that it is written in.
func (d *drawn) object(file string) (text, name string) {
	d.names++
	name = fmt.Sprint(rapid.SampledFrom([]string{"web", "web-", "a"}).Draw(d.T, "stem"), d.names)
	kind := rapid.SampledFrom([]string{"v1 ConfigMap", "v1 Service", "v1 Namespace", "x.io/v1 Namespace", "x.io/v1 Thing", "apps/v1 Deployment"}).Draw(d.T, "kind")
	version, kind, _ := strings.Cut(kind, " ")
	return fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {name: %s}, data: {from: %s}}", version, kind, name, file), name
}

func (d *drawn) kustomization(dir, kind string, depth int) (names []string) {
	k := map[string]any{"kind": kind, "metadata": map[string]any{"name": "k"}}
	add := func(field string, entry any) { list, _ := k[field].([]any); k[field] = append(list, entry) }
	own := path.Join(dir, "kustomization.yaml")
	for i := range rapid.IntRange(0, 5).Draw(d.T, "entries") {
		entry := fmt.Sprint("e", i)
		switch form := rapid.IntRange(0, 6).Draw(d.T, "form"); {
		case form == 0 && depth < 2:
			add("resources", entry)
			names = append(names, d.kustomization(path.Join(dir, entry), "Kustomization", depth+1)...)
		case form == 1 && depth < 2:
			add("components", entry)
			names = append(names, d.kustomization(path.Join(dir, entry), "Component", depth+1)...)
		case form == 2:
			d.names++
			add("configMapGenerator", map[string]any{"name": fmt.Sprint("made", d.names), "literals": []string{"from=" + own}})
		case form == 3:
			d.names++
			file := path.Join(dir, entry+".yaml")
			d.files[file] = fmt.Sprintf("{apiVersion: builtin, kind: ConfigMapGenerator, metadata: {name: made%d}, literals: [from=%s]}", d.names, file)
			add("generators", entry+".yaml")
		default:
			file := path.Join(dir, entry+".yaml")
			d.files[file] = "# Objects\n"
			for range rapid.IntRange(0, 3).Draw(d.T, "documents") {
				text, name := d.object(file)
				if rapid.Bool().Draw(d.T, "listed") {
					text = "{apiVersion: v1, kind: List, items: [" + text + "]}"
				}
				d.files[file], names = d.files[file]+"---\n"+text+"\n---\n", append(names, name)
			}
			add("resources", entry+".yaml")
		}
	}
	for _, name := range names {
		if rapid.IntRange(0, 5).Draw(d.T, "deleted") == 0 {
			add("patches", map[string]any{"target": map[string]any{"name": name}, "patch": "{$patch: delete, kind: Any, metadata: {name: any}}"})
		}
	}
	k["namePrefix"] = rapid.SampledFrom([]string{"", "", "prod-"}).Draw(d.T, "prefix")
	if depth == 0 {
		k["sortOptions"] = rapid.SampledFrom([]json.RawMessage{
			[]byte(`null`), []byte(`{"order": "fifo"}`), []byte(`{"order": "legacy"}`), []byte(`{"order": "any"}`),
			[]byte(`{"order": "legacy", "legacySortOptions": {"orderFirst": ["Thing", "Service"], "orderLast": ["Namespace"]}}`),
		}).Draw(d.T, "order")
	}
	text, _ := json.Marshal(k)
	d.files[own] = string(text)
	return names
}

func TestObjectsComeInKustomizesOrderAndNameTheirFiles(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		d := &drawn{T: r, files: map[string]string{}}
		d.kustomization(".", "Kustomization", 0)
		got, err := build(t, tree.Of(d.files), render.KustomizeRequest{Dir: "."})
		requireSameAsKustomize(r, d.files, got, err)
		for _, object := range got.Objects {
			if from := manifest.String(object.Content, "data", "from"); from != object.File {
				r.Fatalf("%s is from %s, not from %s", object.Ref(), from, object.File)
			}
			stem := strings.ReplaceAll(object.Name(), "prod-", "")
			if lines := strings.Split(d.files[object.File], "\n"); object.Line > 0 && !strings.Contains(lines[object.Line-1], stem+"}") {
				r.Fatalf("%s is not at %s", object.Ref(), object.Position())
			}
		}
	})
}

func TestAnObjectThatReplacesADeletedNamesakeHasItsOwnFile(t *testing.T) {
	const service = "{apiVersion: v1, kind: Service, metadata: {name: web}}"
	output, err := build(t, tree.Of(map[string]string{
		"base/kustomization.yaml": "resources: [old.yaml]\npatches: [{patch: '{$patch: delete, " + service[1:] + "'}]", "base/old.yaml": service,
		"kustomization.yaml": "resources: [base, new.yaml]", "new.yaml": service,
	}), render.KustomizeRequest{Dir: "."})
	if err != nil || len(output.Objects) != 1 || output.Objects[0].Position() != "new.yaml:1" {
		t.Error(output.Objects, err)
	}
}

func TestALongListIsBuiltAsAWhole(t *testing.T) {
	declaration := func(name string) string {
		return "{apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease, metadata: {name: " + name + "}, spec: {valuesFrom: [{name: values}]}}"
	}
	for name, more := range map[string]map[string]string{
		"alone": {},
		"a subject takes its account's namespace": {
			"a.yaml": "{apiVersion: v1, kind: ServiceAccount, metadata: {name: robot, namespace: shop}}",
			"z.yaml": "{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: b}, subjects: [{kind: ServiceAccount, name: robot}]}",
		},
		"a base's rule reaches declarations": {
			"a/kustomization.yaml": "configMapGenerator: [{name: values}]\nconfigurations: [rules.yaml]",
			"a/rules.yaml":         "nameReference: [{kind: ConfigMap, fieldSpecs: [{kind: HelmRelease, path: spec/valuesFrom/name}]}]",
		},
		"twins are refused":          {"z.yaml": declaration("app-0, namespace: default")},
		"a local twin is refused":    {"z.yaml": declaration("app-0, annotations: {config.kubernetes.io/local-config: 'true'}")},
		"a broken file stays broken": {"z.yaml": "{apiVersion: argoproj.io/v1alpha1, kind: Application}"},
	} {
		t.Run(name, func(t *testing.T) {
			files := map[string]string{"a.yaml": "", "z.yaml": "", "a/kustomization.yaml": "resources: []", "kustomization.yaml": "resources:\n- a\n- a.yaml\n"}
			for i := range 120 {
				name := fmt.Sprint("app-", i)
				files[name+".yaml"] = declaration(name)
				files["kustomization.yaml"] += "- " + name + ".yaml\n"
			}
			files["kustomization.yaml"] += "- z.yaml\n"
			for name, text := range more {
				files[name] = text
			}
			got, err := build(t, tree.Of(files), render.KustomizeRequest{Dir: "."})
			requireSameAsKustomize(t, files, got, err)
			if refused := strings.Contains(name, "refused") || strings.Contains(name, "broken"); refused != (err != nil) {
				t.Error(err)
			}
		})
	}
}
