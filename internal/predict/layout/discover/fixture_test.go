package discover_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/files/tree"
	"github.com/signalbox-dev/signalbox/internal/predict/finding"
	"github.com/signalbox-dev/signalbox/internal/predict/layout"
	"github.com/signalbox-dev/signalbox/internal/predict/layout/discover"
	"github.com/signalbox-dev/signalbox/internal/predict/render"
	"github.com/signalbox-dev/signalbox/internal/predict/render/appset"
	"github.com/signalbox-dev/signalbox/internal/predict/render/helm"
	"github.com/signalbox-dev/signalbox/internal/predict/render/jsonnet"
	"github.com/signalbox-dev/signalbox/internal/predict/render/kustomize"
	"github.com/signalbox-dev/signalbox/internal/predict/render/resourceset"
)

const ownURL = "https://git.example/shop/fleet"

func engines() render.Engines {
	return render.Engines{helm.Engine(), kustomize.Engine(), jsonnet.Engine(), appset.Engine(), resourceset.Engine()}
}

// files is a repository, by path.
type files map[string]string

// archive reads files from the txtar format.
func archive(text string) files {
	found := files{}
	for _, file := range txtar.Parse([]byte(text)).Files {
		found[file.Name] = string(file.Data)
	}
	return found
}

func (f files) with(others ...files) files {
	joined := maps.Clone(f)
	for _, other := range others {
		maps.Copy(joined, other)
	}
	return joined
}

// probe is a chart whose ConfigMap/probe shows what it was rendered with.
func probe(dir string) files {
	return files{
		dir + "/Chart.yaml":  "apiVersion: v2\nname: probe\nversion: 1.2.3\n",
		dir + "/values.yaml": "a: chart\nb: chart\nc: chart\nd: chart\n",
		dir + "/templates/probe.yaml": `apiVersion: v1
kind: ConfigMap
metadata: {name: probe}
data:
  values: {{ toJson .Values | quote }}
  release: {{ .Release.Namespace }}/{{ .Release.Name }}
  version: {{ .Chart.Version | quote }}
  kube: {{ .Capabilities.KubeVersion.Minor | quote }}
`,
	}
}

func object(apiVersion, kind, metadata, rest string) string {
	return fmt.Sprintf("---\napiVersion: %s\nkind: %s\nmetadata: {%s}\n%s\n", apiVersion, kind, metadata, rest)
}

func configMap(name string) string { return object("v1", "ConfigMap", "name: "+name, "") }

func deployment(name, image string) string {
	return object("apps/v1", "Deployment", "name: "+name, fmt.Sprintf(`spec:
  replicas: 1
  selector: {matchLabels: {app: %[1]s}}
  template:
    metadata: {labels: {app: %[1]s}}
    spec: {containers: [{name: main, image: %[2]q}]}`, name, image))
}

const imagePath = "spec|template|spec|containers|0|image"

// remotes serves sources by their names in messages.
func remotes(byName map[string]files) func(*layout.Repository) {
	return func(repo *layout.Repository) {
		sources := render.SourcesFunc(func(_ context.Context, source render.Source) (render.Fetched, error) {
			whole := source
			whole.Path = ""
			found, ok := byName[whole.String()]
			if !ok {
				return render.Fetched{}, errors.New("cannot be reached")
			}
			fetched := render.Fetched{Files: tree.Of(found), Dir: source.Dir(), Digest: "sha256:0123456789abcdef" + whole.String()}
			if found["probe/Chart.yaml"] != "" && source.Path == "" {
				fetched.Dir = "probe"
			}
			return fetched, nil
		})
		repo.Sources = func(string) render.Sources { return sources }
	}
}

func revisions(byName map[string]files) func(*layout.Repository) {
	return func(repo *layout.Repository) {
		repo.Revision = func(_ context.Context, name string) (*tree.Tree, error) {
			if found, ok := byName[name]; ok {
				return tree.Of(found), nil
			}
			return nil, fs.ErrNotExist
		}
	}
}

func repository(content files, options ...func(*layout.Repository)) layout.Repository {
	repo := layout.Repository{
		Files: tree.Of(content), Name: "fleet", App: "fleet", URL: ownURL, Branch: "main", Runner: engines(),
		Cluster: func(string) layout.Cluster { return layout.Cluster{KubeVersion: "1.33"} },
	}
	for _, option := range options {
		option(&repo)
	}
	return repo
}

// result makes assertions on what was found.
type result struct {
	*testing.T
	layout.Found
}

func find(t *testing.T, content files, options ...func(*layout.Repository)) result {
	t.Helper()
	found, err := discover.All(t.Context(), repository(content, options...))
	if err != nil {
		t.Fatal(err)
	}
	return result{t, found}
}

func (r result) names() []string {
	var names []string
	for _, environment := range r.Environments {
		names = append(names, environment.Name)
	}
	return names
}

func (r result) are(names ...string) result {
	r.Helper()
	if got := r.names(); !slices.Equal(got, names) {
		for _, environment := range r.Environments {
			r.Logf("%s: %v", environment.Name, environment.Err)
		}
		r.Fatalf("found %q, want %q", got, names)
	}
	return r
}

func (r result) notes(text string) result {
	r.Helper()
	if !strings.Contains(strings.Join(r.Notes, "\n"), text) {
		r.Errorf("the notes %q lack %q", r.Notes, text)
	}
	return r
}

type environment struct {
	t *testing.T
	layout.Environment
}

func (r result) named(name string) environment {
	r.Helper()
	index := slices.Index(r.names(), name)
	if index < 0 {
		r.Fatalf("no environment is named %s among %q", name, r.names())
	}
	return environment{r.T, r.Environments[index]}
}

func (r result) env(name string) environment {
	r.Helper()
	found := r.named(name)
	if err := found.Failure(); err != nil {
		r.Fatalf("%s: %v", name, err)
	}
	return found
}

func (r result) fails(name string, parts ...string) result {
	r.Helper()
	found := r.named(name)
	for _, part := range parts {
		if err := found.Failure(); err == nil || !strings.Contains(err.Error(), part) {
			r.Errorf("%s: the error is %v, want one with %q", name, err, part)
		}
	}
	return r
}

func refs(objects []manifest.Object) string {
	var names []string
	for _, object := range objects {
		names = append(names, object.Ref())
	}
	return strings.Join(names, " ")
}

func (e environment) sends(want string) environment {
	e.t.Helper()
	return e.is("objects", refs(e.Objects), want)
}

func (e environment) is(what string, got, want any) environment {
	e.t.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		e.t.Errorf("%s: %s = %v, want %v", e.Name, what, got, want)
	}
	return e
}

func (e environment) object(ref string) manifest.Object {
	e.t.Helper()
	index := slices.IndexFunc(e.Objects, func(o manifest.Object) bool { return o.Ref() == ref })
	if index < 0 {
		e.t.Fatalf("%s has no %s among %s", e.Name, ref, refs(e.Objects))
	}
	return e.Objects[index]
}

// has compares a field, whose path has | between its steps, with a value of the same JSON.
func (e environment) has(ref, path string, want any) environment {
	e.t.Helper()
	var value any = e.object(ref).Content
	for step := range strings.SplitSeq(path, "|") {
		fields, _ := value.(map[string]any)
		items, _ := value.([]any)
		value = fields[step]
		if index, err := strconv.Atoi(step); err == nil && index < len(items) {
			value = items[index]
		}
	}
	got, _ := json.Marshal(value)
	wanted, _ := json.Marshal(want)
	return e.is(ref+" "+path, string(got), string(wanted))
}

func (e environment) values(want string) environment {
	e.t.Helper()
	return e.is("values", manifest.String(e.object("ConfigMap/probe").Content, "data", "values"), want)
}

// warns compares the rules of the warnings, each with a ? if it is undecided.
func (e environment) warns(want ...string) environment {
	e.t.Helper()
	var rules []string
	for _, warning := range e.Warnings {
		if rules = append(rules, warning.Rule); warning.Result == finding.Undecided {
			rules[len(rules)-1] += "?"
		}
	}
	return e.is("warnings", rules, want)
}

// opposed compares the results and rules of the objections, and looks for a text in their messages.
func (e environment) opposed(want, text string) environment {
	e.t.Helper()
	var got []string
	var messages string
	for _, objection := range e.Objections {
		got, messages = append(got, string(objection.Result)+" "+objection.Rule), messages+objection.Resource+" "+objection.Message
	}
	if !strings.Contains(messages, text) {
		e.t.Errorf("%s: the objections %q lack %q", e.Name, messages, text)
	}
	return e.is("objections", strings.Join(got, ", "), want)
}

func (e environment) reads(names ...string) environment {
	e.t.Helper()
	for _, name := range names {
		if !slices.Contains(e.Reads.Files(), name) {
			e.t.Errorf("%s did not read %s, only %q", e.Name, name, e.Reads.Files())
		}
	}
	return e
}
