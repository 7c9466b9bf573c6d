package cluster_test

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/signalbox-dev/signalbox/internal/files/tree"
	"github.com/signalbox-dev/signalbox/internal/predict"
	"github.com/signalbox-dev/signalbox/internal/predict/admission"
	"github.com/signalbox-dev/signalbox/internal/predict/bundle"
	"github.com/signalbox-dev/signalbox/internal/predict/cluster"
	"github.com/signalbox-dev/signalbox/internal/predict/finding"
	"github.com/signalbox-dev/signalbox/internal/predict/render"
	"github.com/signalbox-dev/signalbox/internal/predict/render/kustomize"
	"github.com/signalbox-dev/signalbox/internal/predict/report"
)

type repository = map[string]string

type realJudges struct{}

func (realJudges) Judge(ctx context.Context, _ string, policies bundle.Bundle) (admission.Judge, error) {
	return cluster.Compile(ctx, kubeVersion, policies.Objects)
}

func validator() predict.Validator {
	return predict.Validator{Runner: render.Engines{kustomize.Engine()}, Judges: realJudges{}}
}

// withApplications adds the Applications a and b, each of which deploys the directory of its name.
func withApplications(parts ...repository) *tree.Tree {
	all := repository{}
	for _, name := range []string{"a", "b"} {
		all[name+"/kept.yaml"] = fmt.Sprintf("{apiVersion: v1, kind: ServiceAccount, metadata: {name: %s}}", name)
		all["apps/"+name+".yaml"] = fmt.Sprintf(`{apiVersion: argoproj.io/v1alpha1, kind: Application,
  metadata: {name: %[1]s, namespace: argocd}, spec: {project: default, syncPolicy: {automated: {prune: true}},
  destination: {name: in-cluster, namespace: %[1]s}, source: {repoURL: "https://git.example/fleet", path: %[1]s}}}`, name)
	}
	for _, part := range parts {
		maps.Copy(all, part)
	}
	return tree.Of(all)
}

// brokered gives what the broker would let through of some objects.
func brokered(t *testing.T, objects ...string) predict.LoadPolicies {
	return func(context.Context, string) (bundle.Bundle, error) {
		return bundle.New(bundle.Source{}, admission.SelectForBundle(parse(t, objects...)))
	}
}

func findingsOf(checked report.Report) []finding.Finding {
	var all []finding.Finding
	for _, environment := range checked.Environments {
		all = append(all, environment.Findings...)
	}
	return all
}

func TestGatekeeperInASync(t *testing.T) {
	service := func(name string, port int) string {
		return fmt.Sprintf("{apiVersion: v1, kind: Service, metadata: {name: %s}, spec: {ports: [{port: %d}]}}", name, port)
	}
	annotated := func(object, annotations string) string {
		return strings.Replace(object, "metadata: {", "metadata: {annotations: {"+annotations+"}, ", 1)
	}
	const skip = "argocd.argoproj.io/sync-options: SkipDryRunOnMissingResource=true"
	const exclusion = `{apiVersion: config.gatekeeper.sh/v1alpha1, kind: Config,
  metadata: {name: config, namespace: gatekeeper-system}, spec: {match: [{excludedNamespaces: [b], processes: ["*"]}]}}`
	const labeller = `{apiVersion: mutations.gatekeeper.sh/v1, kind: AssignMetadata, metadata: {name: owner},
  spec: {location: metadata.labels.owner, parameters: {assign: {value: a}}}}`
	owned, rule := regoTemplate(violatedIf("not input.review.object.metadata.labels.owner")), ruleFor("Service")
	unique := regoTemplate(violatedIf(`other := data.inventory.namespace[_].v1.Service[name]; name != input.review.name
		other.spec.ports[_].port == input.review.object.spec.ports[_].port`))
	const deletes = `{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: {name: g},
  webhooks: [{name: validation.gatekeeper.sh,
    rules: [{apiGroups: ["*"], apiVersions: ["*"], operations: [DELETE], resources: ["*"]}]}]}`
	kept := regoTemplate(violatedIf(`input.review.operation == "DELETE"; input.review.object.metadata.name == "new"`))
	flux := func(name, path, more string) string {
		return fmt.Sprintf(`---
{apiVersion: kustomize.toolkit.fluxcd.io/v1, kind: Kustomization, metadata: {name: %s, namespace: flux-system},
  spec: {interval: 5m, prune: true, path: %s, sourceRef: {kind: GitRepository, name: flux-system}, %s}}
`, name, path, more)
	}
	guards := repository{"a/template.yaml": owned, "a/rule.yaml": annotated(rule, skip)}
	added := repository{"b/service.yaml": service("new", 80)}

	for _, tc := range []struct {
		name       string
		bundled    []string
		base, head repository
		// denial is the start of the policy that denies, and after a bar some of its message.
		denial string
	}{
		{name: "a template and its constraint fail the dry run",
			head: repository{"a/template.yaml": owned, "a/rule.yaml": rule}, denial: "Missing | its ConstraintTemplate comes"},
		{name: "and Flux's", denial: "Missing | its ConstraintTemplate comes",
			head: repository{"clusters/prod/all.yaml": flux("all", "f", ""), "f/template.yaml": owned, "f/rule.yaml": rule}},
		{name: "Flux brings them one after the other", head: repository{
			"clusters/prod/all.yaml": flux("first", "f", "") + flux("second", "g", "dependsOn: [{name: first}]"),
			"f/template.yaml":        owned, "g/rule.yaml": rule,
		}},
		{name: "a prune is not shown to Gatekeeper", bundled: []string{kept, rule}, base: added,
			head: repository{"b/service.yaml": ""}},
		{name: "unless its webhook asks for deletes", bundled: []string{kept, rule, deletes}, base: added,
			head: repository{"b/service.yaml": ""}, denial: "Rule/r | broken"},
		{name: "they arrive if the dry run is skipped", head: guards},
		{name: "a constraint is held to its template's schema",
			head:   repository{"a/template.yaml": owned, "a/rule.yaml": annotated(strings.Replace(rule, "[Service]", "1", 1), skip)},
			denial: "Schema | must be of type array"},
		{name: "a template goes and its constraint stays", base: guards, head: repository{"a/template.yaml": ""},
			denial: "Missing | ConstraintTemplate"},
		{name: "another environment has deployed a constraint", base: guards, head: added, denial: "Rule/r | broken"},
		{name: "its template is in the bundle", bundled: []string{owned}, base: repository{"a/rule.yaml": rule},
			head: added, denial: "Rule/r | broken"},
		{name: "a deployed mutator satisfies the bundle's constraint", bundled: []string{owned, rule},
			base: repository{"a/labeller.yaml": labeller}, head: added},
		{name: "a deployed Config exempts from deployed constraints", head: added,
			base: repository{"a/template.yaml": owned, "a/rule.yaml": annotated(rule, skip), "a/config.yaml": exclusion}},
		{name: "but not from the bundle's", bundled: []string{owned, rule}, base: repository{"a/config.yaml": exclusion},
			head: added, denial: "Rule/r | broken"},
		{name: "a deployed template does not loosen the bundle's", bundled: []string{owned, rule},
			base: repository{"a/template.yaml": regoTemplate(violatedIf("false"))}, head: added, denial: "Rule/r | broken"},
		{name: "but tightens it", bundled: []string{regoTemplate(violatedIf("false")), rule},
			base: repository{"a/template.yaml": owned}, head: added, denial: "Rule/r | broken"},
		{name: "a rival is in another environment", bundled: []string{unique, rule, syncSet("Service")},
			base: repository{"a/service.yaml": service("old", 80)}, head: added, denial: "Rule/r | broken"},
		{name: "a rival is in the same sync", bundled: []string{unique, rule, syncSet("Service")},
			head: repository{"b/1.yaml": service("one", 80), "b/2.yaml": service("two", 80)}, denial: "Rule/r | broken"},
		{name: "a rival is in the bundle", bundled: []string{unique, rule, syncSet("Service"), service("old", 80)},
			head: added, denial: "Rule/r | broken"},
		{name: "there is no rival", bundled: []string{unique, rule, syncSet("Service"), service("old", 81)}, head: added},
	} {
		t.Run(tc.name, func(t *testing.T) {
			checked := validator().Check(t.Context(), predict.Request{
				Change:   predict.Change{Base: withApplications(tc.base), Head: withApplications(tc.base, tc.head)},
				Clusters: predict.Alike{Load: brokered(t, tc.bundled...)},
			}).Report
			policy, text, _ := strings.Cut(tc.denial, " | ")
			isDenied := slices.ContainsFunc(findingsOf(checked), func(f finding.Finding) bool {
				return f.Result == finding.Deny && strings.HasPrefix(f.Policy, policy) && strings.Contains(f.Message, text)
			})
			if isDenied != (tc.denial != "") || checked.Verdict == report.Error || checked.Verdict == report.Skipped {
				t.Errorf("got %s, want the denial %q: %+v", checked.Verdict, tc.denial, findingsOf(checked))
			}
		})
	}
}

func TestTheImpactOfEachOfGatekeepersKindsIsSeen(t *testing.T) {
	const labeller = `{apiVersion: mutations.gatekeeper.sh/v1, kind: AssignMetadata, metadata: {name: owner},
  spec: {location: metadata.labels.owner, parameters: {assign: {value: a}}}}`
	const exclusion = `{apiVersion: config.gatekeeper.sh/v1alpha1, kind: Config,
  metadata: {name: config, namespace: gatekeeper-system}, spec: {match: [{excludedNamespaces: [a], processes: ["*"]}]}}`
	const expansion = `{apiVersion: expansion.gatekeeper.sh/v1beta1, kind: ExpansionTemplate, metadata: {name: pods},
  spec: {applyTo: [{groups: [apps], versions: [v1], kinds: [Deployment]}], templateSource: spec.template,
    generatedGVK: {version: v1, kind: Pod}}}`
	owned, rule := regoTemplate(violatedIf("not input.review.object.metadata.labels.owner")), ruleFor("Pod")
	generated := strings.Replace(rule, "match: {", "match: {source: Generated, ", 1)
	rival := regoTemplate(violatedIf("data.inventory.namespace[_].v1.ServiceAccount.b"))
	for name, tc := range map[string]struct{ old, changed []string }{
		"a new constraint":    {[]string{owned}, []string{owned, rule}},
		"a stricter template": {[]string{regoTemplate(violatedIf("false")), rule}, []string{owned, rule}},
		"a removed mutator":   {[]string{owned, rule, labeller}, []string{owned, rule}},
		"a removed exclusion": {[]string{owned, rule, exclusion}, []string{owned, rule}},
		"a new expansion":     {[]string{owned, generated}, []string{owned, generated, expansion}},
		"a newly synced kind": {[]string{rival, rule, syncSet("Pod")}, []string{rival, rule, syncSet("ServiceAccount")}},
	} {
		t.Run(name, func(t *testing.T) {
			checked := validator().ComparePolicies(t.Context(), predict.Request{
				Change:   predict.Change{Head: withApplications(repository{"a/web.yaml": workload("Deployment", "web", "", "")})},
				Clusters: predict.Alike{Load: brokered(t, tc.changed...)},
			}, brokered(t, tc.old...)).Report
			if checked.Verdict != report.Deny {
				t.Errorf("got %s: %+v", checked.Verdict, findingsOf(checked))
			}
		})
	}
}

func TestABundleHasOnlyTheSyncedObjectsThatATemplateCanRead(t *testing.T) {
	objects := []string{
		syncSet("Service", "Secret", "ConfigMap"), configMap("c", ""), "{apiVersion: v1, kind: Secret, metadata: {name: s}}",
		"{apiVersion: v1, kind: Service, metadata: {name: s}}", "{apiVersion: v1, kind: Pod, metadata: {name: p}}",
	}
	for body, want := range map[string]string{
		"true":                                    "SyncSet ConstraintTemplate",
		"data.inventory.namespace[_][_][_]":       "SyncSet Service ConstraintTemplate",
		"data.inventory.namespace.a.v1.Secret":    "SyncSet Service ConstraintTemplate",
		"data.inventory.namespace.a.v1.ConfigMap": "SyncSet ConfigMap Service ConstraintTemplate",
	} {
		var kinds []string
		for _, object := range admission.SelectForBundle(parse(t, append(objects, regoTemplate(violatedIf(body)))...)) {
			kinds = append(kinds, object.Kind())
		}
		if got := strings.Join(kinds, " "); got != want {
			t.Errorf("for %s the bundle has %s, want %s", body, got, want)
		}
	}
}
