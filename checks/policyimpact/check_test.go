package policyimpact_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/signalbox-dev/signalbox/checks/policyimpact"
	"github.com/signalbox-dev/signalbox/checks/runner"
	"github.com/signalbox-dev/signalbox/config"
	"github.com/signalbox-dev/signalbox/internal/files/tree"
	"github.com/signalbox-dev/signalbox/internal/platform/github"
	"github.com/signalbox-dev/signalbox/internal/predict"
	"github.com/signalbox-dev/signalbox/internal/predict/report"
	"github.com/signalbox-dev/signalbox/internal/sim/githubtest"
)

const policyFile = "30-policy/colours.yaml"

func change(repo string, base, head githubtest.Files) *runner.Change {
	before := tree.Of(base)
	return &runner.Change{
		Repo: github.Repo{Owner: "acme", Name: repo}, Pull: 1, Commit: strings.Repeat("a", 40),
		Change: predict.Change{Branch: "main", Head: tree.Of(head), Base: before, Tip: before}, DetailsURL: "https://signalbox.example/checks/1",
	}
}

func policyChange(old, current string) *runner.Change {
	return change("gitops-prod", githubtest.Files{policyFile: policy(old)}, githubtest.Files{policyFile: policy(current)})
}

func run(t *testing.T, fleet policyimpact.Fleet, c *runner.Change) runner.Result {
	t.Helper()
	result, err := policyimpact.Check{Fleet: fleet}.Run(t.Context(), c)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func TestOtherRepositoriesAreCountedAndNeverQuoted(t *testing.T) {
	fleet, hub := newFleet(t, config.PolicyValidation{})
	hub.CreateRepo("acme/gitops-payroll", app(map[string]string{"prod/live": "crimson", "prod/stage": "blue", "lab/live": "crimson"}))
	hub.CreateRepo("acme/gitops-ledger", app(map[string]string{"prod/live": "green"}))
	hub.CreateRepo("acme/website", githubtest.Files{"README.md": "No environments."})
	hub.CreateRepo("rival/gitops-shop", app(map[string]string{"prod/live": "crimson"}))
	own := app(map[string]string{"prod/ingress": "red"})
	c := change("gitops-prod", with(githubtest.Files{policyFile: policy("blue: deny")}, own), with(githubtest.Files{policyFile: policy("crimson: deny, red: deny")}, own))
	result := run(t, fleet, c)
	if impact := result.Report.Impact; impact.StartRefused != 2 || impact.StopRefused != 1 || impact.Withheld != 3 || result.Report.Conclusion() != report.ConclusionFailure {
		t.Errorf("got %+v, concluding %s", impact, result.Report.Conclusion())
	}
	posted := fmt.Sprint(result.Report.Output(policyimpact.Name, c.Commit, ""), result.Report)
	for text, shown := range map[string]bool{"prod/ingress": true, "not red": true, c.DetailsURL: true, "payroll": false, "crimson": false, "prod/live": false} {
		if strings.Contains(posted, text) != shown {
			t.Errorf("%q should be shown: %t\n%s", text, shown, posted)
		}
	}
	if len(result.Withheld) != 2 || !strings.Contains(fmt.Sprint(result.Withheld["acme/gitops-payroll"]), "not crimson") {
		t.Errorf("withheld: %v", result.Withheld)
	}
}

func TestWhichChangesGetTheCheck(t *testing.T) {
	fleet, _ := newFleet(t, config.PolicyValidation{})
	elsewhere := policyChange("", "red: deny")
	elsewhere.Branch = "experiment"
	files := app(map[string]string{"prod/live": "red"})
	for name, tc := range map[string]struct {
		change *runner.Change
		want   bool
	}{
		"a cluster's repository":           {policyChange("", ""), true},
		"its first policy":                 {change("gitops-prod", nil, githubtest.Files{policyFile: policy("")}), true},
		"a branch that no cluster follows": {elsewhere, false},
		"an application's repository":      {change("gitops-shop", files, files), false},
		"a repository of another name":     {change("docs", nil, githubtest.Files{policyFile: policy("")}), false},
	} {
		if got, err := (policyimpact.Check{Fleet: fleet}).Applies(t.Context(), tc.change); got != tc.want || err != nil {
			t.Errorf("%s: got %t, %v", name, got, err)
		}
	}
}

func TestConclusions(t *testing.T) {
	no := false
	advisory := config.PolicyValidation{Clusters: map[string]config.ClusterSettings{"prod": {Required: &no}}}
	before := githubtest.Files{policyFile: policy("")}
	for name, tc := range map[string]struct {
		settings config.PolicyValidation
		colour   string
		change   *runner.Change
		want     report.Conclusion
		mention  string
	}{
		"only a comment changes": {colour: "red", change: change("gitops-prod", before, githubtest.Files{policyFile: "# More.\n" + policy("")}), want: report.ConclusionSkipped, mention: "as they are"},
		"nothing is affected":    {colour: "red", change: policyChange("", "blue: deny"), want: report.ConclusionSuccess, mention: "no effect"},
		"an invalid policy":      {colour: "red", change: policyChange("", "invalid: yes"), want: report.ConclusionFailure, mention: "{" + policyFile + " 2 failure"},
		"every policy deleted":   {colour: "red", change: change("gitops-prod", before, nil), want: report.ConclusionFailure, mention: "does not exist"},
		"broken policies mended": {colour: "red", change: policyChange("[", "blue: deny"), want: report.ConclusionSuccess, mention: "compared with none"},
		"an advisory cluster":    {settings: advisory, colour: "red", change: policyChange("", "red: deny"), want: report.ConclusionNeutral, mention: "would start"},
		"an environment that was broken before": {
			colour: "[", change: policyChange("", "blue: deny"), want: report.ConclusionNeutral, mention: "1 environment could not be evaluated",
		},
	} {
		t.Run(name, func(t *testing.T) {
			fleet, hub := newFleet(t, tc.settings)
			hub.CreateRepo("acme/gitops-shop", app(map[string]string{"prod/live": tc.colour}))
			output := run(t, fleet, tc.change).Report.Output(policyimpact.Name, "", "")
			if output.Conclusion != tc.want || !strings.Contains(fmt.Sprint(output), tc.mention) {
				t.Errorf("want %s and %q, got %v", tc.want, tc.mention, output)
			}
		})
	}
}

func TestOnlyTheClustersWhosePoliciesChangeAreJudged(t *testing.T) {
	fleet, hub := newFleet(t, config.PolicyValidation{ClusterSettings: config.ClusterSettings{RepoURL: "platform", Path: "policy/{cluster}"}})
	hub.CreateRepo("acme/gitops-shop", app(map[string]string{"prod/live": "red", "lab/live": "red"}))
	before := githubtest.Files{"policy/prod/a.yaml": policy(""), "policy/lab/a.yaml": policy("")}
	after := githubtest.Files{"policy/prod/a.yaml": policy(""), "policy/lab/a.yaml": policy("red: deny")}
	environments := run(t, fleet, change("platform", before, after)).Withheld["acme/gitops-shop"].Environments
	if len(environments) != 1 || environments[0].Name != "lab/live" || environments[0].Verdict != report.Deny {
		t.Errorf("got %+v", environments)
	}
}

func TestPoliciesInTheSameRepositoryBearOnItAlone(t *testing.T) {
	fleet, hub := newFleet(t, config.PolicyValidation{ClusterSettings: config.ClusterSettings{RepoURL: "{repo}"}})
	files := func(spec string) githubtest.Files {
		return with(app(map[string]string{"prod/live": "red"}), githubtest.Files{policyFile: policy(spec)})
	}
	hub.CreateRepo("acme/gitops-other", files(""))
	result := run(t, fleet, change("gitops-shop", files(""), files("red: deny")))
	if result.Report.Impact.StartRefused != 1 || len(result.Withheld) != 0 {
		t.Errorf("got %+v, withholding %v", result.Report.Impact, result.Withheld)
	}
}

func TestAnOutageIsNeverTakenForNoImpact(t *testing.T) {
	fleet, hub := newFleet(t, config.PolicyValidation{})
	hub.CreateRepo("acme/gitops-payroll", app(map[string]string{"prod/live": "red"}))
	hub.Inject(githubtest.Fault{Match: "/gitops-payroll/git/"})
	_, err := policyimpact.Check{Fleet: fleet}.Run(t.Context(), policyChange("", "red: deny"))
	if !github.Temporary(err) || strings.Contains(err.Error(), "payroll") {
		t.Errorf("got %v", err)
	}
}

func TestTheFleetIsFoundWithoutListingInstallations(t *testing.T) {
	fleet, hub := newFleet(t, config.PolicyValidation{})
	hub.CreateRepo("acme/gitops-payroll", app(map[string]string{"prod/live": "red"}))
	if _, err := fleet.GitHub.Installation(t.Context(), github.Repo{Owner: "acme", Name: "gitops-payroll"}); err != nil {
		t.Fatal(err)
	}
	hub.Inject(githubtest.Fault{Match: "GET /app/installations", Status: http.StatusNotFound})
	hub.Inject(githubtest.Fault{Match: "heads/main", Status: http.StatusNotFound})
	if impact := run(t, fleet, policyChange("", "red: deny")).Report.Impact; impact.StartRefused != 1 {
		t.Errorf("got %+v", impact)
	}
}

func TestAnotherClustersPoliciesAreReadOnceForTheWholeFleet(t *testing.T) {
	fleet, hub := newFleet(t, config.PolicyValidation{})
	hub.CreateRepo("acme/gitops-lab", githubtest.Files{policyFile: policy("")})
	for i := range 5 {
		hub.CreateRepo(fmt.Sprint("acme/gitops-app", i), app(map[string]string{"prod/live": "red", "lab/live": "red"}))
	}
	if impact := run(t, fleet, policyChange("", "red: deny")).Report.Impact; impact.StartRefused != 5 {
		t.Errorf("got %+v", impact)
	}
	// One token reads its policies, and one looks for environments of its own.
	tokens := slices.DeleteFunc(hub.Tokens(), func(token githubtest.Token) bool { return !slices.Contains(token.Repositories, "gitops-lab") })
	if len(tokens) > 2 {
		t.Errorf("%d tokens were minted for it", len(tokens))
	}
}
