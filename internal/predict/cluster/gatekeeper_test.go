package cluster_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/predict/admission"
	"github.com/signalbox-dev/signalbox/internal/predict/cluster"
	"github.com/signalbox-dev/signalbox/internal/predict/finding"
)

// regoTemplate defines the kind Rule.
func regoTemplate(rules string) string {
	return fmt.Sprintf(`{apiVersion: templates.gatekeeper.sh/v1, kind: ConstraintTemplate, metadata: {name: rule},
  spec: {crd: {spec: {names: {kind: Rule}}}, targets: [{target: admission.k8s.gatekeeper.sh, rego: %q}]}}`,
		"package p\n"+rules)
}

func ruleFor(kind string) string {
	return fmt.Sprintf(`{apiVersion: constraints.gatekeeper.sh/v1beta1, kind: Rule, metadata: {name: r},
  spec: {match: {kinds: [{kinds: [%s]}]}}}`, kind)
}

func violatedIf(body string) string { return `violation[{"msg": "broken"}] { ` + body + " }\n" }

func syncSet(kinds ...string) string {
	return fmt.Sprintf(`{apiVersion: syncset.gatekeeper.sh/v1alpha1, kind: SyncSet, metadata: {name: s},
  spec: {gvks: [{version: v1, kind: %s}]}}`, strings.Join(kinds, "}, {version: v1, kind: "))
}

func listingOf(kinds, names string) string {
	return fmt.Sprintf(`{apiVersion: v1, kind: ConfigMap, data: {kinds: %q, names: %q},
  metadata: {name: signalbox-snapshot, labels: {signalbox.dev/snapshot: "1"}}}`, kinds, names)
}

func TestGatekeepersMessagesAreThoseOfARealCluster(t *testing.T) {
	violation := regexp.MustCompile(`(?m)(?:^|denied the request: )\[([^]]+)\] (.*)$`)
	compared := 0
	for _, recorded := range recordedCases(t) {
		if !slices.ContainsFunc(manifest.Maps(recorded.content, "cluster"), func(content map[string]any) bool {
			return content["kind"] == admission.TemplateKind.Kind
		}) {
			continue
		}
		judge, batch := recorded.prepare(t)
		outcome := judge.Judge(t.Context(), batch)
		for i, request := range manifest.Maps(recorded.content, "requests") {
			for result, text := range map[finding.Result]string{
				finding.Deny: manifest.String(request, "message"),
				finding.Warn: strings.Join(manifest.Strings(request, "warnings"), "\n"),
			} {
				for _, said := range violation.FindAllStringSubmatch(text, -1) {
					compared++
					// What is denied is not also warned of.
					if !slices.ContainsFunc(outcome.ByObject[i], func(f finding.Finding) bool {
						line, _, _ := strings.Cut(strings.TrimPrefix(f.Message, "on update: "), "\n")
						return (f.Result == result || f.Result == finding.Deny) && strings.HasSuffix(f.Policy, "/"+said[1]) &&
							line == strings.TrimSpace(said[2])
					}) {
						t.Errorf("%s, %s: the cluster said %s, and we %+v",
							recorded.Name, batch.Objects[i].Ref(), said[0], outcome.ByObject[i])
					}
				}
			}
		}
	}
	if t.Logf("compared %d messages", compared); compared == 0 {
		t.Error("no recorded case has a violation")
	}
}

func TestRegoThatNeedsTheOutsideIsUndecidedAndMakesNoRequest(t *testing.T) {
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { requests.Add(1) }))
	defer server.Close()
	get := fmt.Sprintf(`{"method": "get", "url": %q}`, server.URL)
	schema := fmt.Sprintf(`{"$ref": %q}`, server.URL)
	for _, tc := range []struct{ name, rules, answer, finding string }{
		{"a call", violatedIf("http.send(" + get + ").status_code != 200"), "unknown", "undecided Rule/r | an HTTP call"},
		{"a negated call", violatedIf("not ok") + "ok { http.send(" + get + ") }", "unknown", "undecided Rule/r | HTTP"},
		{"a call in another's place", violatedIf("f("+get+") with f as http.send") + "f(x) = x",
			"unknown", "undecided Rule/r | an HTTP call"},
		{"a provider", violatedIf(`count(external_data({"provider": "p", "keys": []}).errors) > 0`),
			"unknown", "undecided Rule/r | an external data provider"},
		{"a remote schema", violatedIf("not json.match_schema({}, " + schema + ")[0]"),
			"unknown", "undecided Rule/r | a JSON schema"},
		{"a schema of its own", violatedIf(`json.match_schema({}, {"required": ["a"]})[0] == false`), "no", "deny Rule/r"},
		{"a call that is not reached", violatedIf(`input.review.name == "b"; http.send(` + get + ")"), "yes", ""},
		{"a violation beside a call", violatedIf("true") + violatedIf("http.send("+get+")"), "no", "deny Rule/r"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			outcome := create(t, compile(t, regoTemplate(tc.rules), ruleFor("ConfigMap")), configMap("a", ""))
			expect(t, outcome, tc.answer, slices.DeleteFunc([]string{tc.finding}, func(s string) bool { return s == "" })...)
		})
	}
	if requests.Load() > 0 {
		t.Errorf("the policies made %d requests", requests.Load())
	}
}

func TestAnAnswerFromTheInventoryStandsOnlyIfUnknownObjectsCannotUpsetIt(t *testing.T) {
	const (
		services = `data.inventory.namespace["default"].v1.Service`
		held     = "{apiVersion: v1, kind: Service, metadata: {name: held}, spec: {ports: [{port: 80}]}}"
		list     = "undecided Rule/r | a live list of kind Service"
	)
	synced := syncSet("Service", "Secret")
	whole := synced + "\n---\n" + listingOf("/Service", "")
	for _, tc := range []struct{ name, rules, bundled, finding string }{
		{"a rival is known", violatedIf(services + "[_].spec.ports[_].port == 80"), synced, "deny Rule/r"},
		{"no rival is known", violatedIf(services + "[_].spec.ports[_].port == 81"), synced, list},
		{"no rival is in a snapshot", violatedIf(services + "[_].spec.ports[_].port == 81"), whole, ""},
		{"a snapshot only names some", violatedIf(services + "[_].spec.ports[_].port == 81"),
			synced + "\n---\n" + listingOf("/Service", "/Service/default/other"), list},
		{"what is required is known", violatedIf("not has") + "has { " + services + "[_] }", synced, ""},
		{"what is required is not known", violatedIf("not has") + "has { " + services + "[_].spec.x }", synced, list},
		{"what is required is not in a snapshot", violatedIf("not " + services + ".other"), whole, "deny Rule/r"},
		{"one object is known", violatedIf(services + `.held.spec.type != "ClusterIP"`), synced, ""},
		{"one object is not known", violatedIf("not " + services + ".other"), synced,
			"undecided Rule/r | Service default/other"},
		{"a count", violatedIf("count(" + services + ") < 2"), synced, list},
		{"a comprehension", violatedIf("count([s | s := " + services + "[_]]) < 2"), synced, list},
		{"the size of a set", violatedIf("count(all) < 2") + "all[name] { " + services + "[name] }", synced, list},
		{"a default", violatedIf("n == 0") + "default n = 0\nn = 1 { " + services + "[_].spec.x }", synced, list},
		{"an else", violatedIf("n == 0") + "n = 1 { " + services + "[_].spec.x } else = 0", synced, list},
		{"a status", violatedIf(services + "[_].status.x"), whole, "undecided Rule/r | status"},
		{"a Secret", violatedIf("data.inventory.namespace[_].v1.Secret[_]"),
			synced + "\n---\n{apiVersion: v1, kind: Secret, metadata: {name: s}}", "undecided Rule/r | Secrets"},
		{"a kind that is not synced", violatedIf(services + "[_]"), syncSet("Pod"), ""},
		{"no word of what is synced", violatedIf(services + "[_]"), "", "undecided Rule/r | Config or SyncSets"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			outcome := create(t, compile(t, regoTemplate(tc.rules), ruleFor("ConfigMap"), held, tc.bundled), configMap("a", ""))
			switch result, _, _ := strings.Cut(tc.finding, " "); result {
			case "":
				expect(t, outcome, "yes")
			case "deny":
				expect(t, outcome, "no", tc.finding)
			default:
				expect(t, outcome, "unknown", tc.finding)
			}
		})
	}
}

func TestAMutatorThatAsksAProviderLeavesOnlyItsFieldUndecided(t *testing.T) {
	const mutator = `{apiVersion: mutations.gatekeeper.sh/v1, kind: Assign, metadata: {name: digest},
  spec: {applyTo: [{groups: [""], versions: [v1], kinds: [Pod]}], location: "spec.containers[name: *].image",
    parameters: {assign: {externalData: {provider: p}}}}}`
	const pod = "{apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{name: a, image: a}]}}"
	const asks = "undecided Assign/digest | an external data provider"
	judge := func(body string) admission.Judge {
		return compile(t, mutator, regoTemplate(violatedIf(body)), ruleFor("Pod"))
	}
	expect(t, create(t, judge(`input.review.object.spec.containers[_].image == "a"`), pod, configMap("a", "")),
		"unknown yes", asks, "undecided Rule/r | provider")
	expect(t, create(t, judge("not input.review.object.metadata.labels"), pod), "no", asks, "deny Rule/r")
}

func TestAGatekeeperPolicyThatIsNotValidIsNamed(t *testing.T) {
	broken, sound := regoTemplate(violatedIf("unsafe")), regoTemplate(violatedIf("true"))
	for want, bundled := range map[string][]string{
		"var unsafe is unsafe":     {broken, ruleFor("ConfigMap")},
		"no rule named violation":  {regoTemplate("deny { true }"), ruleFor("ConfigMap")},
		"bad import":               {regoTemplate("import rego.v1\nviolation contains {} if true"), ruleFor("ConfigMap")},
		"data.secrets":             {regoTemplate(violatedIf("data.secrets.a")), ruleFor("ConfigMap")},
		"unknown fields: [spec.ma": {sound, strings.Replace(ruleFor("ConfigMap"), "match", "mach", 1)},
	} {
		_, err := cluster.Compile(t.Context(), kubeVersion, parse(t, bundled...))
		if err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "test.yaml") {
			t.Errorf("got %v, want the file and %q", err, want)
		}
	}
	expect(t, create(t, compile(t, broken), configMap("a", "")), "yes", "warn ConstraintTemplate/rule | cannot compile")
	expect(t, create(t, compile(t, broken, ruleFor("ConfigMap"), listingOf("", "")), configMap("a", "")), "unknown",
		"undecided ConstraintTemplate/rule | the cluster holds it", "undecided Rule/r | a ConstraintTemplate")
	expect(t, create(t, compile(t), broken, ruleFor("ConfigMap")), "yes no",
		"warn Gatekeeper | cannot compile", "deny Gatekeeper | never creates the kind Rule")
}

func TestTheIgnoreLabelIsUndecidedUnlessTheClusterShowsWhoMayHaveIt(t *testing.T) {
	const ignored = "admission.gatekeeper.sh/ignore: 'yes'"
	judge := compile(t, regoTemplate(violatedIf("true")), ruleFor("ConfigMap"), namespace("exempt", ignored),
		namespace("shop", ""))
	expect(t, create(t, judge, namespace("exempt", ignored), namespace("shop", ignored)), "yes unknown",
		"undecided Gatekeeper check-ignore-label | --exempt-namespace", "warn Rule/r namespaceSelector")
	expect(t, create(t, compile(t), namespace("shop", ignored)), "yes")
}

func TestASnapshotThatDidNotLookForMutatorsSaysSo(t *testing.T) {
	const webhook = `{apiVersion: admissionregistration.k8s.io/v1, kind: MutatingWebhookConfiguration, metadata: {name: g},
  webhooks: [{name: mutation.gatekeeper.sh,
    rules: [{apiGroups: ["*"], apiVersions: ["*"], operations: [CREATE], resources: ["*"]}]}]}`
	expect(t, create(t, compile(t, webhook, listingOf("/Namespace", "")), configMap("a", "")),
		"unknown", "undecided Gatekeeper | take a new one")
	current := listingOf("/Namespace\nmutations.gatekeeper.sh/Assign", "")
	expect(t, create(t, compile(t, webhook, current), configMap("a", "")), "yes")
}

func TestRunawayRegoEndsWithItsContext(t *testing.T) {
	endless := violatedIf("n := numbers.range(1, 2000); n[_] + n[_] + n[_] < 0")
	judge := compile(t, regoTemplate(endless), ruleFor("ConfigMap"))
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	outcome := judge.Judge(ctx, admission.Batch{Objects: parse(t, configMap("a", ""))})
	if answers(outcome) != "unknown" || !slices.ContainsFunc(outcome.All(), func(f finding.Finding) bool {
		return f.Result == finding.Error
	}) {
		t.Errorf("got %+v, want an error", outcome)
	}
}
