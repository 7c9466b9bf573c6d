package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/signalbox-dev/signalbox/internal/dev/testenv"
	"github.com/signalbox-dev/signalbox/internal/sim/githubtest"
)

// runawayPolicy doubles each ConfigMap and Deployment forty times over, and prints the result.
var runawayPolicy = `apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: doubling}
spec:
  rules:
    - name: double
      match: {any: [{resources: {kinds: [ConfigMap, Deployment]}}]}
      validate:
        failureAction: Enforce
        deny:
          conditions:
            all:
              - {operator: Equals, value: x, key: "{{ request.object` + strings.Repeat(" | [@, @]", 40) + ` | to_string(@) }}"}
`

const runawayNamed = "ClusterPolicy/doubling was stopped at its limit"

func TestARunawayPolicyEndsACommandWithItsName(t *testing.T) {
	policies := writeFile(t, t.TempDir(), "policy.yaml", []byte(runawayPolicy))
	object := "{apiVersion: v1, kind: ConfigMap, metadata: {name: c}, data: {a: " + strings.Repeat("x", 100_000) + "}}"
	got := Command{Stdin: object}.Run(t, "eval", "-", "--policies", policies, "-o", "json")
	if got.Code != 3 || !strings.Contains(got.Stdout, runawayNamed) || !strings.Contains(got.Stdout, `"verdict": "error"`) {
		t.Errorf("got %+v", got)
	}
}

func TestRunawayRegoEndsACommandWithItsConstraintsName(t *testing.T) {
	policies := writeFile(t, t.TempDir(), "policy.yaml", []byte(`---
{apiVersion: templates.gatekeeper.sh/v1, kind: ConstraintTemplate, metadata: {name: greedy},
  spec: {crd: {spec: {names: {kind: Greedy}}}, targets: [{target: admission.k8s.gatekeeper.sh,
    rego: 'package p violation[{"msg": "x"}] { t := input.review.object.data.a; count([concat(format_int(n, 10), [t, t]) | n := numbers.range(1, 100000)[_]]) == 0 }'}]}}
---
{apiVersion: constraints.gatekeeper.sh/v1beta1, kind: Greedy, metadata: {name: copies}}`))
	object := "{apiVersion: v1, kind: ConfigMap, metadata: {name: c}, data: {a: " + strings.Repeat("x", 100_000) + "}}"
	got := Command{Stdin: object}.Run(t, "eval", "-", "--policies", policies, "-o", "json")
	if got.Code != 3 || !strings.Contains(got.Stdout, "Greedy/copies was stopped at its limit") {
		t.Errorf("got %+v", got)
	}
}

func TestASkippedPullRequestIsJudgedWhenItsBasePutsItsFileToUse(t *testing.T) {
	const application = `apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: extra, namespace: argocd}
spec:
  project: default
  destination: {name: prod-1, namespace: shop}
  source:
    repoURL: https://github.com/acme/gitops-shop.git
    path: chart
    helm: {valueFiles: [../overrides.txt]}
`
	g := startGitOps(t, githubtest.Options{}, Options{})
	g.shop.Commit("main", "Add a spare file", githubtest.Files{"overrides.txt": "tag: '1.0'\n"})
	pull := g.shop.OpenPull(githubtest.PullOptions{Files: githubtest.Files{"overrides.txt": "tag: latest\n"}})
	g.expect(pull.Head(), 1, "skipped")
	g.shop.Commit("main", "Use it", githubtest.Files{"apps/extra.yaml": application})
	g.expect(pull.Head(), 2, "failure", "pinned-images")
}

func TestACheckThatTheServerDiesOverThreeTimesIsGivenUp(t *testing.T) {
	g := startGitOps(t, githubtest.Options{}, Options{})
	// The policies are asked for only once the check is under way.
	const judging = "GET /gitops-prod-1/commits/"
	arrived, release := g.hub.Hold(judging)
	pull := g.shop.OpenPull(githubtest.PullOptions{Files: Image("1.1")})
	for range 3 {
		testenv.Eventually(t, "the check to begin", func() bool { return isClosed(arrived) })
		g.Kill()
		release()
		arrived, release = g.hub.Hold(judging)
		g.Restart()
	}
	defer release()
	g.expect(pull.Head(), 1, "failure", "died during each of 3 tries")
}

func TestAPushCostsSixRequestsAndThreeQueries(t *testing.T) {
	g := startGitOps(t, githubtest.Options{}, Options{})
	pull := g.shop.OpenPull(githubtest.PullOptions{Files: Image("latest")})
	// The first sweep may still be under way at the first pushes.
	for tag := range 5 {
		files := Image(fmt.Sprint("2.", tag))
		for i := range 8 {
			files[fmt.Sprintf("chart/templates/_%d-%d.tpl", tag, i)] = fmt.Sprintf("{{/* %d %d */}}", tag, i)
		}
		g.hub.ResetCost()
		g.expect(pull.Push(files), 1, "success")
		testenv.Eventually(t, "the tokens to be revoked", func() bool {
			return !slices.ContainsFunc(g.hub.Tokens(), func(token githubtest.Token) bool { return !token.Revoked })
		})
		if g.hub.Cost() == (githubtest.Cost{Requests: 6, Queries: 3}) {
			return
		}
	}
	t.Errorf("a push cost %+v; the routes so far: %v", g.hub.Cost(), g.hub.Requests())
}

func isClosed(channel <-chan struct{}) bool {
	select {
	case <-channel:
		return true
	default:
		return false
	}
}
