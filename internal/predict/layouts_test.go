package predict_test

import (
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/files/tree"
	"github.com/signalbox-dev/signalbox/internal/predict"
	"github.com/signalbox-dev/signalbox/internal/predict/bundle"
	"github.com/signalbox-dev/signalbox/internal/predict/layout"
	"github.com/signalbox-dev/signalbox/internal/predict/render"
	"github.com/signalbox-dev/signalbox/internal/predict/render/appset"
	"github.com/signalbox-dev/signalbox/internal/predict/render/helm"
	"github.com/signalbox-dev/signalbox/internal/predict/render/kustomize"
	"github.com/signalbox-dev/signalbox/internal/predict/report"
	"github.com/signalbox-dev/signalbox/internal/predict/results"
)

const fleetURL = "https://git.example/shop/fleet"

func labelled(name, labels string) string {
	return fmt.Sprintf("apiVersion: v1\nkind: ConfigMap\nmetadata: {name: %s, labels: {%s}}\n", name, labels)
}

func argoApplication(name, source string) string {
	return fmt.Sprintf("---\napiVersion: argoproj.io/v1alpha1\nkind: Application\nmetadata: {name: %[1]s}\n"+
		"spec: {project: default, destination: {name: in-cluster, namespace: %[1]s}, source: {repoURL: '%[2]s', %[3]s}}\n", name, fleetURL, source)
}

func fluxRelease(fields string) string {
	return "apiVersion: helm.toolkit.fluxcd.io/v2\nkind: HelmRelease\nmetadata: {name: release, namespace: flux-system}\n" +
		"spec: {interval: 5m, chart: {spec: {chart: chart, reconcileStrategy: Revision, sourceRef: {kind: GitRepository, name: flux-system}}}, " + fields + "}"
}

func fluxKustomization(fields string) string {
	return "apiVersion: kustomize.toolkit.fluxcd.io/v1\nkind: Kustomization\nmetadata: {name: flux}\nspec: {interval: 5m, prune: true, path: flux, components: [../part], " +
		"sourceRef: {kind: GitRepository, name: flux-system}, postBuild: {substituteFrom: [{kind: ConfigMap, name: vars}]}, " + fields + "}"
}

// fleet has an environment of each layout. A base, a component and a chart are shared among them.
func fleet(edits ...files) *tree.Tree {
	all := files{
		"base/kustomization.yaml": "resources: [a.yaml]\nconfigMapGenerator: [{name: hashed, files: [cache.conf]}]", "base/a.yaml": labelled("a", ""), "base/cache.conf": "",
		"part/kustomization.yaml": "kind: Component\nresources: [b.yaml]", "part/b.yaml": labelled("b", ""),
		"overlays/bare/kustomization.yaml": "resources: [../../base]", "overlays/argo/kustomization.yaml": "resources: [../../base]\ncomponents: [../../part]",
		"chart/Chart.yaml": chart, "chart/templates/a.yaml": template, "lone/Chart.yaml": chart, "lone/templates/a.yaml": template, "lone/values-a.yaml": "",
		"plain/a.yaml": labelled("a", ""), "teams/red/a.yaml": labelled("a", ""),
		"root.yaml":      argoApplication("root", "path: apps"),
		"apps/helm.yaml": argoApplication("helm", "path: chart, helm: {valueFiles: [/optional.yaml, '/more/*.yaml'], ignoreMissingValueFiles: true}"),
		"apps/argo.yaml": argoApplication("argo", "path: overlays/argo"),
		"apps/set.yaml": "apiVersion: argoproj.io/v1alpha1\nkind: ApplicationSet\nmetadata: {name: set}\nspec:\n" +
			"  generators: [{git: {repoURL: '" + fleetURL + "', revision: HEAD, directories: [{path: 'teams/*'}]}}]\n" +
			"  template: {metadata: {name: '{{path.basename}}'}, spec: {project: default, destination: {name: in-cluster, namespace: '{{path.basename}}'}, source: {repoURL: '" + fleetURL + "', path: '{{path}}'}}}",
		"clusters/prod/flux.yaml": fluxKustomization("targetNamespace: flux-system"),
		"clusters/prod/vars.yaml": labelled("vars", "") + "data: {RESULT: x}", "flux/release.yaml": fluxRelease("values: {labels: {note: '${RESULT}'}}"),
	}
	for _, edit := range edits {
		maps.Copy(all, edit)
	}
	maps.DeleteFunc(all, func(_, content string) bool { return content == absent })
	return tree.Of(all)
}

func fleetValidator() predict.Validator {
	return predict.Validator{Runner: render.Engines{helm.Engine(), kustomize.Engine(), appset.Engine()}, Judges: judges{}}
}

func TestAChangeChecksExactlyTheEnvironmentsThatUseIt(t *testing.T) {
	const denied = "labels: {result: deny}"
	hook := "apiVersion: v1\nkind: Pod\nmetadata: {name: a, labels: {result: deny}, annotations: {helm.sh/hook: test}}"
	remote := files{"apps/helm.yaml": argoApplication("helm", "path: chart, plugin: {name: x}")}
	bare := func(labels string) files {
		return files{"overlays/argo/kustomization.yaml": "resources: [../../base]\npatches: [a.yaml]", "overlays/argo/a.yaml": labelled("a", labels)}
	}
	project := func(description string) string {
		return "{apiVersion: argoproj.io/v1alpha1, kind: AppProject, metadata: {name: default}, spec: {sourceRepos: ['*'], description: " + description +
			", destinations: [{name: '*', namespace: '*'}], clusterResourceWhitelist: [{group: '*', kind: '*'}]}}"
	}
	beside := func(name, content string) files {
		return files{"apps/helm.yaml": absent, "apps/set.yaml": absent, "apps/project.yaml": project("a"), name: content}
	}
	outside := func(labels string) files {
		return files{"overlays/argo/kustomization.yaml": "resources: [../../more/a.txt]", "more/a.txt": labelled("a", labels)}
	}
	restricted := outside("a: b")
	restricted["argocd-cm.yaml"] = labelled("argocd-cm", "") + "data: {kustomize.buildOptions: --enable-helm}"
	unset := func(labels string) files {
		return files{"flux/c.yaml": labelled("c", labels) + "data: {a: '${UNSET}'}"}
	}
	strict := unset("a: b")
	strict["clusters/prod/flux-system/version.txt"] = "ghcr.io/fluxcd/kustomize-controller:v1.9.4"
	for name, tc := range map[string]struct {
		base, head files
		want       string
	}{
		"nothing that is read":        {nil, files{"README.md": "x", "base/notes.txt": "x", "base/unlisted.yaml": labelled("a", "result: deny")}, "skipped"},
		"a shared base":               {nil, files{"base/a.yaml": labelled("a", "result: deny")}, "deny; argo deny [new labels]; overlays/bare warn [new labels]"},
		"a generator's file":          {nil, files{"base/cache.conf": "x"}, "pass; argo pass; overlays/bare pass"},
		"a shared component":          {nil, files{"part/b.yaml": labelled("b", "a: b")}, "pass; argo pass; flux pass"},
		"a shared chart":              {nil, files{"chart/values.yaml": "# x"}, "pass; helm pass; release pass"},
		"an absent optional file":     {nil, files{"optional.yaml": denied}, "deny; helm deny [new labels]"},
		"a new match of a glob":       {nil, files{"more/a.yaml": denied}, "deny; helm deny [new labels]"},
		"a generated Application":     {nil, files{"teams/blue/a.yaml": labelled("a", "")}, "pass; blue pass"},
		"a variable":                  {nil, files{"clusters/prod/vars.yaml": labelled("vars", "") + "data: {RESULT: z}"}, "pass; flux pass; release pass"},
		"a lone chart's values":       {nil, files{"lone/values-b.yaml": denied}, "warn; lone@b warn [new labels]"},
		"another release's values":    {files{"lone/values-b.yaml": ""}, files{"lone/values-a.yaml": "# x", "lone/README.md": "x"}, "pass; lone@a pass"},
		"a file that a template gets": {files{"lone/templates/b.yaml": labelled("b", `a: "{{ .Files.Get "tag" }}"`)}, files{"lone/tag": "x"}, "pass; lone@a pass"},
		"values that nothing names":   {nil, files{"lone/values.prod.yaml": "a: b"}, "warn; lone/values.prod.yaml warn [render]"},
		"a removed input":             {nil, files{"clusters/prod/vars.yaml": absent}, "deny; flux deny [new Deployer] [new render]; release pass"},
		"a plain manifest":            {nil, files{"plain/b.yaml": labelled("b", "result: warn")}, "warn; plain warn [new labels]"},

		"a removed Application": {files{"overlays/argo/kustomization.yaml": "resources: [../../base]\nlabels: [{pairs: {result: deny}}]"},
			files{"apps/argo.yaml": absent}, "pass; argo pass removed; root pass"},
		"a retargeted Application": {nil, files{"apps/argo.yaml": argoApplication("argo", "path: overlays/bare")}, "pass; argo pass; root pass"},
		"a moved Application":      {nil, files{"apps/argo.yaml": absent, "argo.yaml": argoApplication("argo", "path: overlays/argo")}, "pass; root pass"},
		"a namesake elsewhere":     {nil, files{"other/argo.yaml": argoApplication("argo", "path: overlays/argo")}, "pass; other/argo pass"},
		"a parent that fails":      {nil, files{"flux/stray.yaml": "a: b", "flux/kustomization.yaml": "resources: [release.yaml, stray.yaml]"}, "error; flux error [render]"},

		"a project beside a dead Application": {beside("apps/argo.yaml", argoApplication("argo", "path: gone")), files{"apps/project.yaml": project("b")}, "pass; root pass"},
		"a project beside a broken one":       {beside("part/b.yaml", "["), files{"apps/project.yaml": project("b")}, "warn; argo warn [render]; root pass"},
		"a project beside one out of reach":   {beside("apps/argo.yaml", strings.Replace(argoApplication("argo", "path: a"), fleetURL, "https://git.example/other/place", 1)), files{"apps/project.yaml": project("b")}, "error; argo error [render]; root pass"},
		"a project beside a denied one":       {beside("part/b.yaml", labelled("b", "result: deny")), files{"apps/project.yaml": project("b")}, "warn; argo warn [existing labels]; root pass"},
		"an edit to the denied one":           {beside("part/b.yaml", labelled("b", "result: deny")), files{"part/c.yaml": labelled("c", ""), "part/kustomization.yaml": "kind: Component\nresources: [b.yaml, c.yaml]"}, "deny; argo deny [existing labels]; flux deny [existing labels]"},
		"a project that shuts the denied one out": {
			beside("part/b.yaml", labelled("b", "result: deny")), files{"apps/project.yaml": strings.Replace(project("a"), "namespace: '*'", "namespace: root", 1)}, "deny; argo deny [new Deployer] [existing labels]; root pass",
		},

		"a HelmRelease of Flux 1": {nil, files{"old/web.yaml": "{apiVersion: helm.fluxcd.io/v1, kind: HelmRelease, metadata: {name: web}, spec: {chart: {name: web}}}"}, "pass; old pass"},
		"a file of git-crypt":     {nil, files{"old/secret.yaml": "\x00GITCRYPT\x00\xc2\xde"}, "warn; old/secret.yaml warn [render]"},

		"a new bare patch":               {nil, bare("a: b"), "deny; argo deny [new render]"},
		"a bare patch that the base has": {bare("a: b"), bare("a: c"), "warn; argo warn [existing render]"},
		"a fault in an old bare patch":   {bare("a: b"), bare("result: deny"), "deny; argo deny [new labels] [existing render]"},

		"a new file from outside":            {nil, outside("a: b"), "error; argo error [new render]"},
		"a fault in an old one":              {outside("a: b"), outside("result: deny"), "deny; argo deny [new labels] [existing render]"},
		"an old one":                         {outside("a: b"), outside("a: c"), "warn; argo warn [existing render]"},
		"an old one that Argo CD refuses":    {restricted, outside("a: c"), "error; argo error [render]"},
		"a new unset variable":               {nil, unset("a: b"), "error; flux error [new render]"},
		"an old unset variable":              {unset("a: b"), unset("a: c"), "warn; flux warn [existing render]"},
		"a fault beside it":                  {unset("a: b"), unset("result: deny"), "deny; flux deny [new labels] [existing render]"},
		"an old one under a Flux that minds": {strict, unset("a: c"), "error; flux error [render]"},

		"a declaration alone":  {nil, files{"clusters/prod/flux.yaml": fluxKustomization("targetNamespace: flux-system, wait: true")}, "pass; flux pass"},
		"a misspelt field":     {nil, files{"clusters/prod/flux.yaml": fluxKustomization("targetNamespace: flux-system, wiat: true")}, "deny; flux deny [new Deployer]"},
		"a mistyped version":   {nil, files{"root.yaml": strings.Replace(argoApplication("root", "path: apps"), "v1alpha1", "v1", 1)}, "deny; root deny [new Deployer]"},
		"no namespace in Flux": {nil, files{"clusters/prod/flux.yaml": fluxKustomization("wait: true")}, "deny; flux deny [new Deployer]"},
		"no namespace in Argo CD": {nil, files{"twin.yaml": strings.Replace(argoApplication("twin", "path: teams/red"), ", namespace: twin", "", 1)},
			"deny; twin deny [new Deployer]"},

		"the files of a plugin":       {remote, files{"chart/notes.txt": "x"}, "warn; helm warn [render]"},
		"a plugin that is left alone": {remote, files{"plain/a.yaml": labelled("a", "a: b")}, "pass; plain pass"},

		"an immutable field": {nil, files{"flux/release.yaml": fluxRelease("values: {labels: {fixed: a}}")}, "deny; flux pass; release deny [new labels update]"},
		"a new release name": {nil, files{"flux/release.yaml": fluxRelease("releaseName: new, values: {labels: {fixed: a}}")}, "pass; flux pass; release pass"},
		"a hook never run":   {nil, files{"teams/red/hook.yaml": hook}, "warn; red warn [new labels]"},
		"two owners": {nil, files{"twin.yaml": strings.Replace(argoApplication("twin", "path: teams/red"), "namespace: twin", "namespace: red", 1)},
			"warn; twin warn [new ownership]"},
		"an exclusion of its own":                      {nil, files{".signalbox.yaml": "exclude: [plain]", "plain/a.yaml": labelled("a", "result: deny")}, "warn; plain warn [new labels]"},
		"broken settings":                              {nil, files{".signalbox.yaml": "exclud: [plain]"}, "error; .signalbox.yaml error [layout]"},
		"a broken manifest that looks like a template": {nil, files{"plain/a.yaml": labelled("a", "a: {{ b }}")}, "warn; plain warn [render]"},
		"an exclusion on the base":                     {files{".signalbox.yaml": "exclude: [plain]"}, files{"plain/a.yaml": labelled("a", "result: deny")}, "skipped"},
	} {
		report := fleetValidator().Check(t.Context(), predict.Request{Change: predict.Change{URL: fleetURL, Base: fleet(tc.base), Head: fleet(tc.base, tc.head)}})
		if got := summary(report.Report); got != tc.want {
			t.Errorf("%s:\n got %s\nwant %s", name, got, tc.want)
		}
	}
}

func TestASkippedChangeNamesTheYAMLThatItEdits(t *testing.T) {
	head := fleet(files{"README.md": "x", ".github/ci.yaml": "a: b", "base/unlisted.yaml": labelled("a", "")})
	report := fleetValidator().Check(t.Context(), predict.Request{Change: predict.Change{URL: fleetURL, Base: fleet(), Head: head}})
	if len(report.Notes) != 1 || !strings.HasSuffix(report.Notes[0], "checked: base/unlisted.yaml.") {
		t.Errorf("%s with the notes %q", summary(report.Report), report.Notes)
	}
}

func TestAnObjectionPointsAtItsField(t *testing.T) {
	head := fleet(files{"clusters/prod/flux.yaml": fluxKustomization("targetNamespace: flux-system,\n  wait: true,\n  froce: true")})
	report := fleetValidator().Check(t.Context(), predict.Request{Change: predict.Change{URL: fleetURL, Base: fleet(), Head: head}})
	if got := report.Environments[0].Findings[0]; got.File != "clusters/prod/flux.yaml" || got.Line != 6 || got.Resource != "Kustomization/flux" {
		t.Errorf("got %+v", got)
	}
}

func TestANamespaceThatTheClusterHasIsNotCreated(t *testing.T) {
	app := strings.Replace(argoApplication("web", "path: dir"), "spec: {", "spec: {syncPolicy: {syncOptions: [CreateNamespace=true]}, ", 1)
	for held, want := range map[string]int{"web": 1, "other": 2} {
		report := fleetValidator().Check(t.Context(), predict.Request{Change: predict.Change{URL: fleetURL, Head: tree.Of(files{"app.yaml": app, "dir/a.yaml": labelled("a", "")})},
			Clusters: predict.Alike{Load: func(context.Context, string) (bundle.Bundle, error) {
				objects, err := manifest.Parse("", []byte("{apiVersion: v1, kind: Namespace, metadata: {name: "+held+"}}"))
				return bundle.Bundle{Objects: objects}, err
			}},
		})
		if got := report.Environments[0].Resources; len(got) != want {
			t.Errorf("with the Namespace %s on the cluster, it sent %v", held, got)
		}
	}
}

func fleetEdits() *rapid.Generator[files] {
	manifests := func(name string) []string {
		return []string{absent, labelled(name, ""), labelled(name, "result: deny"), labelled(name, "result: warn"), "apiVersion: v1\nkind: [\nmetadata:"}
	}
	values := []string{absent, "", "labels: {result: deny}", "labels: {result: warn}", "["}
	choices := map[string][]string{
		"base/a.yaml": manifests("a"), "part/b.yaml": manifests("b"), "plain/a.yaml": manifests("a"), "teams/red/a.yaml": manifests("a"),
		"teams/blue/a.yaml": manifests("a"), "flux/c.yaml": manifests("c"), "base/cache.conf": {absent, "", "x"},
		"chart/values.yaml": values, "optional.yaml": values, "more/a.yaml": values, "lone/values-a.yaml": values, "lone/values.yaml": values,
		"overlays/bare/kustomization.yaml": {absent, "resources: [../../base]\ncomponents: [../../part]", "resources: ['https://files.example/a', ../../base]"},
		"apps/argo.yaml":                   {absent, argoApplication("argo", "path: overlays/bare"), argoApplication("argo", "path: lone"), argoApplication("argo", "path: plain, plugin: {}")},
		"root.yaml":                        {absent, argoApplication("root", "path: apps, directory: {exclude: 'h*'}")},
		"flux/release.yaml":                {absent, fluxRelease("values: {labels: {result: '${RESULT}'}}"), fluxRelease("valuesFrom: [{kind: ConfigMap, name: vars}]")},
		"clusters/prod/vars.yaml":          {labelled("vars", ""), labelled("vars", "") + "data: {RESULT: deny}", labelled("vars", "") + "data: {RESULT: warn}"},
		".sourceignore":                    {absent, "c.yaml", "part/"},
	}
	return rapid.Custom(func(t *rapid.T) files {
		edit := files{}
		for _, name := range rapid.SliceOfN(rapid.SampledFrom(slices.Sorted(maps.Keys(choices))), 1, 4).Draw(t, "files") {
			edit[name] = rapid.SampledFrom(choices[name]).Draw(t, name)
		}
		return edit
	})
}

// output is what the cluster would be sent, or why that is not known.
func output(environment layout.Environment) string {
	text := fmt.Sprint(environment.Err)
	for _, object := range environment.Objects {
		text += fmt.Sprint(object.Content)
	}
	return text
}

func findingsByName(report report.Report) map[string][]string {
	all := map[string][]string{}
	for _, environment := range report.Environments {
		all[environment.Name] = []string{string(environment.Verdict)}
		for _, finding := range environment.Findings {
			all[environment.Name] = append(all[environment.Name], fmt.Sprint(finding.Result, finding.Policy, finding.Resource, finding.Message))
		}
	}
	return all
}

func TestCheckingWhatChangedFindsWhatCheckingAllFindsWhereOutputDiffers(t *testing.T) {
	// The shared cache is that of a warm server, and must change no result either.
	cold, warm := fleetValidator(), fleetValidator()
	warm.Runner = render.Cached(warm.Runner, results.NewMemory())
	rapid.Check(t, func(t *rapid.T) {
		first, second := fleetEdits().Draw(t, "base"), fleetEdits().Draw(t, "head")
		base, head := predict.Request{Change: predict.Change{URL: fleetURL, Head: fleet(first)}}, predict.Request{Change: predict.Change{URL: fleetURL, Head: fleet(first, second)}}
		before, baseErr := warm.Environments(t.Context(), base)
		after, headErr := warm.Environments(t.Context(), head)
		if baseErr != nil || headErr != nil {
			t.Fatal(baseErr, headErr)
		}
		all := findingsByName(cold.Check(t.Context(), head).Report)
		head.Base = base.Head
		changed := findingsByName(warm.Check(t.Context(), head).Report)
		for _, environment := range after.Environments {
			got, checked := changed[environment.Name]
			same := slices.ContainsFunc(before.Environments, func(old layout.Environment) bool {
				return old.Name == environment.Name && output(old) == output(environment)
			})
			// Files that a deployer stops naming are found by --all, but this change does not send them anywhere.
			abandoned := environment.Inferred && !slices.ContainsFunc(environment.Reads.Files(), func(name string) bool {
				was, _ := base.Head.ReadFile(name)
				is, _ := head.Head.ReadFile(name)
				return string(was) != string(is)
			}) && !slices.ContainsFunc(before.Environments, func(old layout.Environment) bool { return old.Name == environment.Name })
			if (checked || !same && !abandoned) && !reflect.DeepEqual(got, all[environment.Name]) {
				t.Fatalf("%s (checked: %t) has %q, want %q", environment.Name, checked, got, all[environment.Name])
			}
		}
	})
}

func TestALoneChartThatNeedsAnInputIsUndecidedUnlessTheChangeBreaksIt(t *testing.T) {
	chart := func(value string) *tree.Tree {
		return tree.Of(files{"web/Chart.yaml": "apiVersion: v2\nname: web\nversion: 1.0.0", "web/templates/a.yaml": labelled("a", "a: "+value)})
	}
	needs := chart(`{{ required "set it" .Values.a }}`)
	for want, base := range map[report.Verdict]*tree.Tree{report.Warn: chart("{{ .Values.b.c }}"), report.Error: chart("b")} {
		if got := fleetValidator().Check(t.Context(), predict.Request{Change: predict.Change{Base: base, Head: needs}}); got.Verdict != want {
			t.Errorf("got %s, want %s", summary(got.Report), want)
		}
	}
}
