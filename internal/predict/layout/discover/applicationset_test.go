package discover_test

import (
	"strings"
	"testing"

	"github.com/signalbox-dev/signalbox/internal/predict/finding"
)

// applicationSet makes a set whose Applications all render the directory dir, and have this name.
func applicationSet(name, fields string) string {
	return object("argoproj.io/v1alpha1", "ApplicationSet", "name: set", "spec:\n  template:\n    metadata: {name: '"+name+"'}\n"+
		"    spec: {project: default, destination: {"+here+", namespace: shop}, source: "+source("path: dir")+"}\n  "+strings.ReplaceAll(fields, "\n", "\n  "))
}

func git(fields string) string { return "{git: " + source("revision: HEAD, "+fields) + "}" }

const (
	goSyntax  = "goTemplate: true\n"
	inventory = `clusters:
  east: {server: "https://east.example", labels: {tier: prod}, annotations: {owner: a}}
  West_1: {labels: {tier: test}}`
)

func TestGenerators(t *testing.T) {
	repo := files{
		"dir/a.yaml": configMap("a"), "apps/one/a.yaml": configMap("a"), "apps/Two_2/deep/a.yaml": configMap("a"), "apps/old/a.yaml": configMap("a"),
		"apps/.hidden/a.txt": "", "envs/a/config.json": `{"env": {"name": "a", "size": 1}}`, "envs/b/deep/config.json": `[{"env": {"name": "b"}}, {"env": {"name": "c"}}]`,
		".signalbox.yaml": inventory + "\nexclude: [apps/one/a.yaml, apps/Two_2/deep/a.yaml, apps/old/a.yaml]",
	}
	const colours = "{list: {elements: [{colour: red, size: s}, {colour: blue, size: s}]}}"
	for name, tc := range map[string]struct{ name, fields, want string }{
		"a list":                        {"{{ colour }}", "generators: [" + colours + "]", "blue red"},
		"an unknown flat key stays":     {"{{colour}}-{{other}}", "generators: [" + colours + "]", "blue-{{other}} red-{{other}}"},
		"a list's values":               {"{{values.a}}", "generators: [{list: {elements: [{values: {a: b}}]}}]", "b"},
		"a missing key in Go's syntax":  {"{{ .a.b }}-{{ .c }}", goSyntax + "generators: [{list: {elements: [{a: {b: 1}}]}}]", "1-<no value>"},
		"Sprig and Argo CD's functions": {`{{ .a | upper | normalize }}.{{ slugify 5 false .a }}`, goSyntax + "generators: [{list: {elements: [{a: ab cd_ef}]}}]", "ab-cd-ef.ab-cd"},
		"a selector":                    {"{{colour}}", "generators: [{list: {elements: [{colour: a/b}, {colour: c}]}, selector: {matchExpressions: [{key: colour, operator: NotIn, values: [a/b]}]}}]", "c"},
		"directories, where an exclusion wins in any order": {
			"{{path[0]}}-{{path.basenameNormalized}}", "generators: [" + git("directories: [{path: apps/old, exclude: true}, {path: 'apps/*'}]") + "]", "apps-one apps-two-2"},
		"directories in Go's syntax": {
			"{{ .values.v }}", goSyntax + "generators: [" + git(`directories: [{path: 'apps/*/**'}], pathParamPrefix: p, values: {v: '{{ index .p.path.segments 2 }}'}`) + "]", "deep"},
		"files, greedily":      {"{{env.name}}-{{path.basename}}-{{path.filename}}", "generators: [" + git("files: [{path: 'envs/*/config.json'}]") + "]", "a-a-config.json b-deep-config.json c-deep-config.json"},
		"files, less excluded": {"{{.env.name}}{{.env.size}}", goSyntax + "generators: [" + git("files: [{path: 'envs/**.json'}, {path: 'envs/b/*', exclude: true}]") + "]", "a1"},
		"all clusters":         {"{{nameNormalized}}", "generators: [{clusters: {}}]", "east in-cluster west-1"},
		"a label misses the local cluster": {
			"{{name}}-{{metadata.annotations.owner}}-{{values.v}}", "generators: [{clusters: {selector: {matchLabels: {tier: prod}}, values: {v: '{{metadata.labels.tier}}'}}}]", "east-a-prod"},
		"clusters as one list": {"n{{ len .clusters }}", goSyntax + "generators: [{clusters: {flatList: true}}]", "n3"},
		"a matrix whose second uses the first": {
			"{{.env}}-{{.path.basename}}", goSyntax + "generators: [{matrix: {generators: [{list: {elements: [{env: b}]}}, " + git("directories: [{path: 'envs/{{.env}}/*'}]") + "]}}]", "b-deep"},
		"a matrix leaves the second its own values": {
			"{{.values.v}}", goSyntax + "generators: [{matrix: {generators: [{list: {elements: [{env: b}]}}, {clusters: {selector: {matchLabels: {tier: prod}}, values: {v: '{{.name}}'}}}]}}]", "east"},
		"elementsYaml": {
			"{{.name}}", goSyntax + "generators: [{matrix: {generators: [" + git("files: [{path: envs/a/config.json}]") + ", {list: {elements: [], elementsYaml: '[{{ toJson .env }}]'}}]}}]", "a"},
		"a merge overrides and drops what it cannot match": {
			"{{colour}}-{{size}}", "generators: [{merge: {mergeKeys: [colour], generators: [" + colours + ", {list: {elements: [{colour: red, size: l}, {colour: green}]}}]}}]", "blue-s red-l"},
		"a matrix in a merge": {
			"{{colour}}-{{n}}", "generators: [{merge: {mergeKeys: [colour], generators: [{matrix: {generators: [" + colours + ", {list: {elements: [{'n': a}]}}]}}, {list: {elements: [{colour: red, 'n': b}]}}]}}]", "blue-a red-b"},
		"a generator's template": {"x", "generators: [{list: {elements: [{a: b}], template: {metadata: {name: 'own-{{a}}'}, spec: {project: '', source: {path: ''}}}}}]", "own-b"},
		"a child's template is ignored": {
			"{{colour}}", "generators: [{matrix: {generators: [" + colours + ", {list: {elements: [{a: b}], template: {metadata: {name: x}, spec: {}}}}]}}]", "blue red"},
	} {
		t.Run(name, func(t *testing.T) {
			found := find(t, repo.with(files{"set.yaml": applicationSet(tc.name, tc.fields)}))
			if got := strings.Join(found.names(), " "); got != tc.want {
				t.Fatalf("generated %s (%v), want %s", got, found.Environments, tc.want)
			}
			found.env(found.names()[0]).sends("ConfigMap/a")
		})
	}
}

func TestASetThatCannotBeGeneratedIsNamed(t *testing.T) {
	const list = "{list: {elements: [{a: b}]}}"
	nest := func(inner string) string { return "{matrix: {generators: [" + list + ", " + inner + "]}}" }
	many := "{list: {elements: [" + strings.Repeat("{}, ", 101) + "]}}"
	for fields, want := range map[string]string{
		"generators: [{scmProvider: {github: {organization: shop}}}]":                       "scmProvider generator needs a live service",
		"generators: [{pullRequest: {}}]":                                                   "pullRequest generator needs a live service",
		"generators: [" + nest("{plugin: {}}") + "]":                                        "plugin generator needs a live service",
		"generators: [{clusters: {selector: {matchLabels: {tier: prod}}}}]":                 "list the clusters",
		"generators: [{lists: {}}]":                                                         "not a kind of generator",
		"generators: [{list: {elements: [{a: 1}]}}]":                                        "a is not a string",
		"generators: [{matrix: {generators: [" + list + "]}}]":                              "exactly two",
		"generators: [" + nest(nest(nest(list))) + "]":                                      "only one level",
		"generators: [" + nest("{list: {elements: [{a: c}]}}") + "]":                        "both generators",
		"generators: [{matrix: {generators: [" + many + ", " + many + "]}}]":                "more than 10000",
		"generators: [{merge: {mergeKeys: [z], generators: [" + many + ", " + list + "]}}]": "twice",
		goSyntax + "goTemplateOptions: [missingkey=error]\ngenerators: [" + list + "]":      `no entry for key "missing"`,
		goSyntax + "generators: [" + list + "]\ntemplatePatch: '{{ env \"HOME\" }}'":        `"env" not defined`,
	} {
		found := find(t, files{"set.yaml": applicationSet("{{.missing}}", fields), "dir/a.yaml": configMap("a")})
		found.are("set").fails("set", want, "ApplicationSet/set in set.yaml").named("set").reads("dir/a.yaml")
	}
}

func TestTheOtherGeneratorsOfASetAreStillChecked(t *testing.T) {
	repo := files{"dir/a.yaml": configMap("a")}
	find(t, repo.with(files{"set.yaml": applicationSet("{{a}}", "generators: [{pullRequest: {}}, {list: {elements: [{a: web}]}}]")})).
		are("set", "web").undecided("set", "pullRequest").env("web")
	find(t, repo.with(files{"set.yaml": applicationSet("web", "generators: [{list: {elements: [{a: b}, {a: c}]}}]")})).fails("set", "second Application")
	find(t, files{"set.yaml": applicationSet("web", "generators: [{list: {elements: []}}]")}).are().notes("generates no Application")
}

func TestClustersComeFromSecretsOrAreUndecided(t *testing.T) {
	repo := files{"dir/a.yaml": configMap("a"), "set.yaml": strings.Replace(applicationSet("{{name}}", "generators: [{clusters: {}}]"),
		"namespace: shop", "server: '{{server}}'", 1)}
	find(t, repo).are("in-cluster").env("in-cluster").warns("clusters?")
	secret := object("v1", "Secret", "name: s, labels: {argocd.argoproj.io/secret-type: cluster}", "stringData: {name: east, server: 'https://10.0.0.1'}")
	east := find(t, repo.with(files{"secret.yaml": secret})).are("east", "in-cluster").env("east").warns()
	east.is("cluster", east.Cluster, "east")
}

func TestTemplatePatchCannotChangeTheProject(t *testing.T) {
	patch := `templatePatch: '{spec: {project: other, source: {path: chart, helm: {skipTests: {{ .skip }}, parameters: [{name: a, value: $ARGOCD_APP_PROJECT_NAME}]}}}}'`
	repo := probe("chart").with(files{"set.yaml": applicationSet("web", goSyntax+"generators: [{list: {elements: [{skip: true}]}}]\n"+patch)})
	find(t, repo).env("web").values(`{"a":"default","b":"chart","c":"chart","d":"chart"}`)
}

func TestWhatAGitGeneratorExcludesIsNoEnvironment(t *testing.T) {
	set := strings.Replace(applicationSet("{{path.basename}}", "generators: ["+git("directories: [{path: 'apps/*'}, {path: apps/old, exclude: true}]")+"]"),
		"path: dir", "path: '{{path}}'", 1)
	find(t, files{"set.yaml": set, "apps/web/a.yaml": configMap("a"), "apps/old/a.yaml": configMap("b")}).are("web").env("web").sends("ConfigMap/a")
}

func TestStrictFileGlobsStayInOneDirectory(t *testing.T) {
	find(t, files{
		"set.yaml": applicationSet("{{path.basename}}", "generators: ["+git("files: [{path: 'envs/*/c.yaml'}]")+"]"), "dir/a.yaml": configMap("a"),
		"envs/a/c.yaml": "", "envs/a/deep/c.yaml": "", ".signalbox.yaml": "argocd: {strictFileGlobs: true}",
	}).are("a")
}

func TestALabelIsRefusedUnlessItsClusterIsAGuess(t *testing.T) {
	for generator, want := range map[string]finding.Result{"{list: {elements: [{name: a}]}}": finding.Deny, "{clusters: {}}": finding.Undecided} {
		set := strings.Replace(applicationSet("web", "generators: ["+generator+"]"), "{name: 'web'}", "{name: web, labels: {tier: '{{metadata.labels.tier}}'}}", 1)
		objections := find(t, files{"dir/a.yaml": configMap("a"), "set.yaml": set}).env("web").Objections
		if len(objections) != 1 || objections[0].Rule != "label" || objections[0].Result != want {
			t.Errorf("%s: %+v", generator, objections)
		}
	}
}

func TestAGitGeneratorHidesNoDeclarationsThatItExcludes(t *testing.T) {
	set := func(dirs string) string {
		return strings.Replace(applicationSet("{{path.basename}}", "generators: ["+git("directories: ["+dirs+"]")+"]"), "path: dir", "path: '{{path}}'", 1)
	}
	find(t, files{
		"east/set.yaml": set("{path: '*'}, {path: east, exclude: true}, {path: west, exclude: true}, {path: db, exclude: true}"),
		"west/set.yaml": set("{path: db}"), "east/kustomization.yaml": "resources: [set.yaml]", "west/kustomization.yaml": "resources: [set.yaml]",
		"web/a.yaml": configMap("a"), "db/a.yaml": configMap("b"),
	}).are("db", "east", "web", "west").undeployed().env("db").sends("ConfigMap/b")
}
