package deployer_test

import (
	"reflect"
	"testing"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/predict/admission"
	"github.com/signalbox-dev/signalbox/internal/predict/deployer"
)

const (
	automated = "syncPolicy: {automated: {prune: true}}"
	wave      = "argocd.argoproj.io/sync-wave: "
	hook      = "argocd.argoproj.io/hook: "
	options   = "argocd.argoproj.io/sync-options: "
	deleted   = ", argocd.argoproj.io/hook-delete-policy: "
)

func withOptions(list string) string {
	return "syncPolicy: {automated: {prune: true}, syncOptions: [" + list + "]}"
}

func TestArgoCDsOrder(t *testing.T) {
	decide(t, deployer.ArgoCD, map[string]decision{
		"phases, waves, kinds and names": {
			head: object("Job/post", hook+"PostSync") + object("Deployment/web", "") + b + a +
				object("Secret/late", wave+"'1'") + object("Job/pre", "helm.sh/hook: pre-upgrade, helm.sh/hook-weight: '-2'"),
			want: "PreSync wave -2: recreate pre…; wave 0: patch a, patch b, patch web…; wave 1: patch late…; " +
				"PostSync wave 0: recreate post…",
		},
		"a CRD and a Namespace move ahead of what needs them": {
			head: object("Signal/s", wave+"'-1'") + signals + object("Namespace/shop", wave+"'5'"),
			want: "wave -1: patch shop, patch signals, patch s…",
		},
		"the dry run asks for other kinds": {head: object("Signal/s", ""), want: "dry run: resolve s; wave 0: patch s…"},
		"unless it is skipped": {
			head: object("Signal/s", options+"SkipDryRunOnMissingResource=true"), want: "wave 0: patch s…",
		},
		"hooks are cleaned up last": {
			head: object("Job/pre", hook+"PreSync"+deleted+"HookSucceeded") + a,
			want: "PreSync wave 0: patch pre…; wave 0: patch a; hook clean-up: delete pre",
		},
		"a failed hook is deleted before the retry": {
			head: object("Job/pre", hook+"PreSync"+deleted+"HookFailed"), want: "PreSync wave 0: patch! pre…",
		},
		"a hook that does not run": {head: object("Job/t", "helm.sh/hook: test"), want: "other hooks: try? t"},
		"a hook alone starts no sync": {
			spec: automated, base: a, head: a + object("Job/pre", hook+"PreSync"),
			want: "PreSync wave 0: recreate? pre…; wave 0: patch a…",
		},
	})
}

func TestHowArgoCDSends(t *testing.T) {
	annotated := func(list string) string { return object("ConfigMap/a", options+"'"+list+"'") }
	decide(t, deployer.ArgoCD, map[string]decision{
		"server-side":        {spec: withOptions("ServerSideApply=true"), head: a, want: "wave 0: patch~ a…"},
		"an object opts out": {spec: withOptions("ServerSideApply=true"), head: annotated("ServerSideApply=false"), want: "wave 0: patch a…"},
		"Force is not read from the Application": {
			spec: withOptions("Replace=true, Force=true"), head: a, want: "wave 0: replace a…",
		},
		"Force and Replace":                   {head: annotated("Force=true,Replace=true"), want: "wave 0: recreate a…"},
		"they are read from the live one too": {base: annotated("Force=true,Replace=true"), head: a, want: "wave 0: recreate a…"},
		"Force alone":                         {head: annotated("Force=true"), want: "wave 0: patch! a…"},
		"Force, server-side": {
			head: annotated("Force=true,ServerSideApply=true"), want: "deny force ConfigMap/a; wave 0: patch~ a…",
		},
		"RBAC is reconciled": {head: object("RoleBinding/r", ""), want: "wave 0: patch! r…"},
	})
}

func TestWhatArgoCDPrunes(t *testing.T) {
	waves := object("Secret/early", wave+"'-1'") + object("Secret/late", wave+"'3'")
	finalized := func(change *deployer.Change) {
		manifest.Set(change.Base.Declaration, []any{"resources-finalizer.argocd.argoproj.io"}, "metadata", "finalizers")
	}
	decide(t, deployer.ArgoCD, map[string]decision{
		"first in its wave": {spec: automated, base: a + b, head: a, want: "wave 0: delete b, patch a…"},
		"waves in reverse": {
			spec: automated, base: a + waves, head: a, want: "wave -1: delete late…; wave 0: patch a…; wave 3: delete early…",
		},
		"last":             {spec: withOptions("PruneLast=true"), base: a + b, head: a, want: "wave 0: patch a…; wave 1: delete b…"},
		"not if it is off": {spec: "syncPolicy: {automated: {}}", base: a + b, head: a, want: "wave 0: patch a…"},
		"perhaps by hand":  {base: a + b, head: a, want: "wave 0: delete? b, patch a…"},
		"not Prune=false, a CRD or a hook": {
			spec: automated, head: a, want: "wave 0: patch a…",
			base: a + object("Secret/s", options+"Prune=false") + signals + object("Job/j", hook+"Sync"),
		},
		"not what moves": {spec: automated, base: a + b, head: a, adjust: neighbour(false, true, ""), want: "wave 0: patch a…"},
		"not everything": {spec: automated, base: a, head: "---", want: "deny empty Declaration/a"},
		"a removed Application leaves its objects": {spec: automated, base: a, want: ""},
		"unless it has the finalizer":              {base: a, adjust: finalized, want: "delete: delete a"},
	})
}

func TestArgoCDsOwnRefusals(t *testing.T) {
	const source = "source: {repoURL: 'git@git.example:Rail/Shop.git'}"
	const anywhere = "sourceRepos: ['*'], destinations: [{server: '*', namespace: '*'}]"
	const sent, refused = "wave 0: patch a…", "deny project Declaration/a; wave 0: patch a…"
	const onlyNamespaced = "deny project ConfigMap/a cluster-wide; " + sent
	in := func(specs ...string) func(*deployer.Change) {
		return func(change *deployer.Change) {
			change.Head.Argo.Server = "https://prod.example"
			for _, spec := range specs {
				change.Projects = append(change.Projects, parse(t, object("AppProject/p", "", "spec: {"+spec+"}"))[0].Content)
			}
		}
	}
	impersonating := func(spec string) func(*deployer.Change) {
		return func(change *deployer.Change) {
			in(anywhere + ", clusterResourceWhitelist: [{group: '*', kind: '*'}], " + spec)(change)
			change.ArgoConfig = map[string]string{admission.ImpersonationKey: "true"}
		}
	}
	const accounts = "destinationServiceAccounts: [{server: '*', namespace: 'sh*', defaultServiceAccount: courier}]"
	from := func(repositories string) func(*deployer.Change) {
		return in("destinations: [{server: '*', namespace: '*'}], sourceRepos: [" + repositories + "]")
	}
	to := func(destinations string) func(*deployer.Change) {
		return in("sourceRepos: ['*'], destinations: [" + destinations + "]")
	}
	preset := func(spec, applied string) func(*deployer.Change) {
		return func(change *deployer.Change) {
			in(spec, applied)(change)
			change.Projects, change.PresetProjects = change.Projects[:1], change.Projects[1:]
		}
	}
	const everything = anywhere + ", clusterResourceWhitelist: [{group: '*', kind: '*'}]"
	cases := map[string]decision{
		"fields that Argo CD presets": {adjust: preset("", everything), want: "undecided project Declaration/a; " + sent},
		"a kind that it presets":      {adjust: preset(anywhere, everything), want: "undecided project ConfigMap/a cluster-wide; " + sent},
		"a field set over its preset": {adjust: preset("sourceRepos: []", "sourceRepos: []"), want: refused},

		"no cluster-wide kind by default": {adjust: in(anywhere), want: onlyNamespaced},
		"a blacklisted kind": {
			adjust: in(anywhere + ", namespaceResourceBlacklist: [{group: '', kind: 'Config*'}]"),
			want:   "deny project ConfigMap/a namespaced; " + onlyNamespaced,
		},
		"a repository by its other name":   {adjust: from("'ssh://git@git.example/rail/*'"), want: onlyNamespaced},
		"a star stops at a slash":          {adjust: from("'ssh://git@git.example/*'"), want: refused},
		"a negated repository":             {adjust: from("'*', '!git@git.example:rail/shop'"), want: refused},
		"another namespace":                {adjust: to("{server: '*', namespace: 'team-*'}"), want: refused},
		"a negated namespace":              {adjust: to("{server: '*', namespace: '*'}, {server: '*', namespace: '!shop'}"), want: refused},
		"another server":                   {adjust: to("{server: 'https://test.example', namespace: '*'}"), want: refused},
		"a name that may be the server's":  {adjust: to("{name: prod, namespace: '*'}"), want: onlyNamespaced},
		"one version permits":              {adjust: in("sourceRepos: []", anywhere), want: onlyNamespaced},
		"a removed project":                {adjust: func(c *deployer.Change) { c.ProjectAbsent = "this change removes" }, want: refused},
		"accounts, with impersonation off": {adjust: in(anywhere + ", " + accounts), want: onlyNamespaced},
		"accounts, with it on":             {adjust: impersonating(accounts), want: sent + "; as system:serviceaccount:shop:courier"},
		"no account":                       {adjust: impersonating(""), want: refused},
	}
	for name, tc := range cases {
		tc.spec, tc.head = source, a
		cases[name] = tc
	}
	const shared = "FailOnSharedResource=true"
	cases["another's object"] = decision{
		spec: withOptions(shared), head: b, adjust: neighbour(true, true, ""), want: "deny shared ConfigMap/b; wave 0: patch b…",
	}
	cases["one that the other prunes"] = decision{
		spec: withOptions(shared), head: b, adjust: neighbour(true, false, ""), want: "wave 0: patch b…",
	}
	decide(t, deployer.ArgoCD, cases)
}

func TestIgnoredFieldsKeepTheirDeployedValues(t *testing.T) {
	web := func(spec string) string { return object("Deployment/web", "", "spec: {"+spec+"}") }
	const before = "replicas: 1, items: [{name: a, size: 1}, {name: b, size: 1}], a/b: 1"
	const after = "replicas: 2, items: [{name: a, size: 2}, {name: b, size: 2}], a/b: 2, added: 2"
	for rule, want := range map[string]string{
		"jsonPointers: [/spec/replicas, /spec/a~1b, /spec/added, /spec/items/1/size, /spec/items/7]": "replicas: 1, " +
			"items: [{name: a, size: 2}, {name: b, size: 1}], a/b: 1",
		`jqPathExpressions: ['.spec.items[] | select(.name == "a") | .size', '.[', 'error']`: "replicas: 2, " +
			"items: [{name: a, size: 1}, {name: b, size: 2}], a/b: 2, added: 2",
		"name: other, jsonPointers: [/spec]": after,
	} {
		spec := withOptions("RespectIgnoreDifferences=true") + ", ignoreDifferences: [{group: apps, kind: '*', " + rule + "}]"
		change := decision{spec: spec, base: web(before), head: web(after)}.change(t, deployer.ArgoCD)
		sent := change.Head.Objects[0]
		if step := deployer.Plan(change).Stages[0].Steps[0]; step.Sent != nil {
			sent = *step.Sent
		}
		if !reflect.DeepEqual(sent.Content, parse(t, web(want))[0].Content) {
			t.Errorf("%s: sent %v", rule, sent.Content["spec"])
		}
	}
}
