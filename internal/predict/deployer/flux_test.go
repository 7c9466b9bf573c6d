package deployer_test

import (
	"testing"

	"github.com/signalbox-dev/signalbox/internal/predict/admission"
	"github.com/signalbox-dev/signalbox/internal/predict/deployer"
)

func TestAKustomizationsDecisions(t *testing.T) {
	const flux = "kustomize.toolkit.fluxcd.io/"
	decide(t, deployer.Kustomization, map[string]decision{
		"three stages": {
			head: object("ValidatingWebhookConfiguration/hook", "") + object("Signal/s", "") + a +
				object("PriorityClass/high", "") + object("Namespace/shop", "") + signals,
			want: "definitions: patch~ signals, patch~ shop; classes: patch~ high; resources: patch~ a, patch~ s, patch~ hook",
		},
		"force":                  {spec: "force: true", head: a, want: "resources: patch!~ a"},
		"only if not present":    {head: object("ConfigMap/a", flux+"ssa: IfNotPresent"), want: "resources: ensure~ a"},
		"pruning comes last":     {spec: "prune: true, wait: true", base: a + b, head: a, want: "resources: patch~ a; prune: delete b; health checks: …"},
		"no pruning":             {base: a + b, head: a, want: "resources: patch~ a"},
		"an object that is kept": {spec: "prune: true", base: a + object("ConfigMap/b", flux+"prune: disabled"), head: a, want: "resources: patch~ a"},
		"a skipped object stays": {
			spec: "prune: true", base: a + b, head: a, want: "resources: patch~ a",
			adjust: func(c *deployer.Change) { c.Head.Skipped = append(c.Head.Skipped, c.Base.Objects[1].Content) },
		},
		"a move is no deletion": {
			spec: "prune: true", base: a + b, head: a, adjust: neighbour(false, true, admission.Earlier), want: "resources: patch~ a",
		},
		"but for one to a dependent": {
			spec: "prune: true", base: a + b, head: a, adjust: neighbour(false, true, admission.Later),
			want: "resources: patch~ a; prune: delete b",
		},
		"a removed one mirrors prune": {spec: "prune: true", base: a, want: "delete: delete a"},
		"or orphans":                  {spec: "prune: true, deletionPolicy: Orphan", base: a, want: ""},
		"dependencies": {
			head: a, want: "undecided dependsOn Declaration/a; deny dependsOn Declaration/a; resources: patch~ a",
			adjust: func(c *deployer.Change) { c.Absent = []deployer.Absence{{}, {Why: "this change removes"}} },
		},
	})
}

func TestAHelmReleasesDecisions(t *testing.T) {
	const installed, upgraded = "record: create sh.helm.release.v1.a.v1; ", "record: create sh.helm.release.v1.a.v2; "
	const clientSide = "install: {serverSideApply: false}"
	on := func(name, events, more string) string {
		return object("Job/"+name, "helm.sh/hook: '"+events+"', "+more)
	}
	inCRDs := func(c *deployer.Change) { c.Head.Helm.CRDs = []string{"signals"} }
	decide(t, deployer.HelmRelease, map[string]decision{
		"hooks by weight, one at a time": {
			head: a + on("z", "pre-install", "helm.sh/hook-weight: '-1'") + on("later", "pre-upgrade", "") +
				on("x", "pre-install", "helm.sh/hook-delete-policy: hook-succeeded"),
			want: installed + "pre-install hook Job/z: recreate~ z…; pre-install hook Job/x: patch~ x…; " +
				"pre-install clean-up: delete x; install: patch~ a…; other hooks: try~? later",
		},
		"an upgrade deletes what is left": {
			base: a + b + object("Secret/s", "helm.sh/resource-policy: keep"), head: a, want: upgraded + "upgrade: patch~ a, delete b…",
		},
		"nothing changes":  {base: a, head: a, want: ""},
		"kinds come first": {head: signals + object("Signal/s", ""), want: "build: resolve s; " + installed + "install: patch~ signals, patch~ s…"},
		"crds are applied": {base: a, head: signals + a, adjust: inCRDs, want: "crds: patch~ signals; " + upgraded + "upgrade: patch~ a…"},
		"or only created":  {spec: clientSide, base: a, head: signals + a, adjust: inCRDs, want: "crds: ensure signals; " + upgraded + "upgrade: patch a…"},
		"or replaced": {
			spec: clientSide + ", upgrade: {crds: CreateReplace, force: true, disableWait: true}", base: a, head: signals + a,
			adjust: inCRDs, want: "crds: replace signals; " + upgraded + "upgrade: replace a",
		},
		"or skipped": {spec: "upgrade: {crds: Skip}", base: a, head: signals + a, adjust: inCRDs, want: upgraded + "upgrade: patch~ a…"},
		"a new name uninstalls": {
			base: a, head: a, adjust: func(c *deployer.Change) { c.Base.Helm.Release = "shop/old" },
			want: "uninstall: delete a; " + installed + "install: patch~ a…",
		},
		"an edit with no new version": {
			base: a, head: a, adjust: func(c *deployer.Change) { c.Head.Helm.ByVersion, c.Head.Helm.Digest = true, "new" },
			want: "warn chart-version Declaration/a",
		},
		"another's object is taken": {head: b, adjust: neighbour(true, true, ""), want: installed + "install: patch~ b…"},
		"unless that is off": {
			spec: "install: {disableTakeOwnership: true}", head: b, adjust: neighbour(true, true, ""),
			want: "deny ownership ConfigMap/b; " + installed + "install: patch~ b…",
		},
		"too large a record": {
			head: a, adjust: func(c *deployer.Change) { c.Head.Helm.RecordBytes = 1<<20 + 1 },
			want: "deny size Declaration/a; " + installed + "install: patch~ a…",
		},
	})
}
