package e2e

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"github.com/signalbox-dev/signalbox/internal/dev/testenv"
	"github.com/signalbox-dev/signalbox/internal/platform/store"
	"github.com/signalbox-dev/signalbox/internal/platform/store/storetest"
	"github.com/signalbox-dev/signalbox/internal/sim/githubtest"
	"github.com/signalbox-dev/signalbox/internal/sim/githubtest/strict"
)

// gossip is a policy that quotes every ConfigMap.
const gossip = `apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: gossip}
spec:
  matchConstraints:
    resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [configmaps]}]
  validations: [{expression: "object.data.a == ''", messageExpression: "'it holds ' + object.data.a"}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: gossip}
spec: {policyName: gossip, validationActions: [Deny]}
`

// hidingPlaces is a Flux repository. Each CANARY<n>, or its base64 ENCODED<n>, is a secret that reaches another object.
func hidingPlaces(url string) githubtest.Files {
	object := func(version, kind, name, rest string) string {
		const document = "---\napiVersion: %s\nkind: %s\nmetadata: {name: %s, namespace: flux-system}\n%s\n"
		return fmt.Sprintf(document, version, kind, name, rest)
	}
	const source = "sourceRef: {kind: GitRepository, name: flux-system}"
	secret := func(name, data string) string { return object("v1", "Secret", name, data) }
	open := func(name, value string) string { return object("v1", "ConfigMap", name, "data: {a: '"+value+"'}") }
	sync := func(name, dir, more string) string {
		spec := "spec: {interval: 1h, prune: true, path: " + dir + ", " + source + more + "}"
		return object("kustomize.toolkit.fluxcd.io/v1", "Kustomization", name, spec)
	}
	files := githubtest.Files{
		"clusters/prod-1/flux.yaml": sync("flux-system", "clusters/prod-1", "") +
			object("source.toolkit.fluxcd.io/v1", "GitRepository", "flux-system",
				"spec: {interval: 1h, url: '"+url+"', ref: {branch: main}}") +
			sync("apps", "apps", ", postBuild: {substituteFrom: [{kind: Secret, name: variables}]}") +
			secret("variables", "data: {HOOK: ENCODED1}"),
		"apps/variable.yaml": open("variable", "https://hooks.example/${HOOK}") + open("'a-${HOOK}'", ""),
		"apps/sibling.yaml":  secret("sibling", "stringData: {a: CANARY2}") + open("sibling", "x CANARY2"),
		"apps/values.yaml": secret("from", "stringData: {values.yaml: 'login: CANARY3'}") +
			secret("failing", "stringData: {values.yaml: 'login: CANARY4'}"),
	}
	for name, release := range map[string]struct{ values, template string }{
		"from":    {"valuesFrom: [{kind: Secret, name: from}]", open("from", "{{ .Values.login | b64enc }}")},
		"failing": {"valuesFrom: [{kind: Secret, name: failing}]", `{{ fail (print "nobody is " .Values.login) }}`},
		"inline":  {"values: {login: CANARY5}", secret("inline", "data: {a: {{ b64enc .Values.login }}}")},
	} {
		files["charts/"+name+"/Chart.yaml"] = "apiVersion: v2\nname: " + name + "\nversion: 1.0.0\n"
		files["charts/"+name+"/templates/a.yaml"] = release.template
		spec := "spec: {interval: 1h, chart: {spec: {chart: charts/" + name + ", " + source + "}}, " + release.values + "}"
		files["apps/release-"+name+".yaml"] = object("helm.toolkit.fluxcd.io/v2", "HelmRelease", name, spec)
	}
	return files
}

// plant returns the files with canaries of their own, and every spelling of those.
func plant(files githubtest.Files, side string) (planted githubtest.Files, spellings []string) {
	var pairs []string
	for i := 1; i <= 5; i++ {
		canary := fmt.Sprintf("q%d%szx7kw2mv9tr4", i, side)
		encoded := base64.StdEncoding.EncodeToString([]byte(canary))
		pairs = append(pairs, fmt.Sprint("CANARY", i), canary, fmt.Sprint("ENCODED", i), encoded)
		spellings = append(spellings, canary)
		// Inside a longer text, base64 starts at any of three offsets.
		for offset := range 3 {
			spellings = append(spellings, base64.StdEncoding.EncodeToString([]byte(canary[offset:offset+12])))
		}
	}
	planted = githubtest.Files{}
	for name, content := range files {
		planted[name] = strings.NewReplacer(pairs...).Replace(content)
	}
	return planted, spellings
}

// unpacked is some bytes, followed by what they hold if they are gzip.
func unpacked(content []byte) string {
	var inner []byte
	if reader, err := gzip.NewReader(bytes.NewReader(content)); err == nil {
		inner, _ = io.ReadAll(reader) // As much as can be read is searched.
	}
	return string(content) + string(inner)
}

func TestNoSecretOfAPullRequestLeavesTheServerOrStaysOnIt(t *testing.T) {
	g := startGitOps(t, githubtest.Options{}, Options{
		Config: "policyValidation: {defaultCluster: prod-1}\nlog: {level: debug}",
	})
	g.cluster.Commit("main", "Gossip", githubtest.Files{"30-policy/gossip.yaml": gossip})
	places := hidingPlaces(g.hub.URL + "/acme/gitops-fleet")
	base, before := plant(places, "old")
	head, after := plant(places, "new")
	fleet := g.hub.CreateRepo("acme/gitops-fleet", base)
	pull := fleet.OpenPull(githubtest.PullOptions{Files: head})
	run := strict.Concluded(t, fleet, pull.Head(), validation, 1)
	testenv.Eventually(t, "the comment", func() bool { return len(pull.BotComments()) > 0 })

	seen := map[string]string{"the comment": onlyComment(t, pull), "the check run": fmt.Sprintf("%+v", run)}
	page := "/checks/" + path.Base(run.DetailsURL)
	for _, address := range []string{page, "/v0" + page, "/", "/checks", "/audit", "/metrics"} {
		status, body := g.Get(address)
		if seen[address] = body; status != http.StatusOK {
			t.Errorf("%s: %d %s", address, status, body)
		}
	}
	for _, reached := range []string{
		"it holds https://hooks.example/(masked)", "it holds x (masked)", "it holds (masked)", "nobody is (masked)",
		"Secret/inline",
	} {
		if !strings.Contains(seen[page], reached) {
			t.Fatalf("a canary went nowhere: the page has no %q in\n%s", reached, seen["the comment"])
		}
	}
	g.Stop()
	seen["the log"] = g.Log()
	// This has the database with its jobs, the cache and the temporary directory.
	err := filepath.WalkDir(filepath.Dir(g.DataDir), func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		content, err := os.ReadFile(name)
		seen[name] = unpacked(content)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	database := storetest.Open(t, store.Options{DataDir: g.DataDir})
	reports, err := store.All(t.Context(), database, store.Column[[]byte], `SELECT result FROM check_reports`)
	if err != nil || len(reports) != 1 || !strings.Contains(unpacked(reports[0]), "(masked)") {
		t.Fatalf("got %d stored reports, %v", len(reports), err)
	}
	seen["the stored report"] = unpacked(reports[0])
	for place, text := range seen {
		for _, canary := range append(before, after...) {
			if at := strings.Index(text, canary); at >= 0 {
				t.Errorf("%s has %s: %q", place, canary, text[max(at-100, 0):at+len(canary)])
			}
		}
	}
}
