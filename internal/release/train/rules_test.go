package train

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/signalbox-dev/signalbox/internal/platform/github"
	"github.com/signalbox-dev/signalbox/internal/resource"
	"github.com/signalbox-dev/signalbox/internal/sim/githubtest"
)

type parameters = map[string]any

func (y *yard) listChanges() Changes {
	y.t.Helper()
	project, err := resource.Get[resource.Project](y.t.Context(), y.Apply, y.namespace, shop)
	y.must(err)
	changes, err := y.OpenChanges(y.t.Context(), project)
	y.must(err)
	return changes
}

// wantNeeds checks that the first open change has one need for each text.
func (y *yard) wantNeeds(want ...string) {
	y.t.Helper()
	if got := y.listChanges().Open[0].Needs; !slices.EqualFunc(got, want, strings.Contains) {
		y.t.Fatalf("the change needs %q, want %q", got, want)
	}
}

func (y *yard) rule(rules ...githubtest.Rule) {
	y.repo.Protect("main", githubtest.Protection{Rules: rules})
}

func (y *yard) push(pull *githubtest.Pull, login string, files githubtest.Files) {
	y.repo.AddCheckRun(pull.PushAs(login, files), "ci", "success")
}

func approve(pull *githubtest.Pull, logins ...string) {
	for _, login := range logins {
		pull.Review(login, githubtest.Approved)
	}
}

func TestEachRuleHoldsAChangeUntilItIsKept(t *testing.T) {
	type step struct {
		need string
		mend func(*yard, *githubtest.Pull)
	}
	approveAs := func(logins ...string) func(*yard, *githubtest.Pull) {
		return func(_ *yard, pull *githubtest.Pull) { approve(pull, logins...) }
	}
	pushAs := func(login string, files githubtest.Files) func(*yard, *githubtest.Pull) {
		return func(y *yard, pull *githubtest.Pull) { y.push(pull, login, files) }
	}
	workflow := func(run githubtest.WorkflowRun, conclusion string) func(*yard, *githubtest.Pull) {
		return func(y *yard, pull *githubtest.Pull) { y.repo.StartWorkflow(pull.Head(), run).Job("audit", conclusion) }
	}
	dropSchema := pushAs("ann", githubtest.Files{"db/schema.sql": githubtest.Deleted})
	old, grave := githubtest.Alert{Number: 1, Severity: "error"}, githubtest.Alert{Number: 2, Severity: "note", Security: "high"}
	for name, test := range map[string]struct {
		rule  githubtest.Rule
		steps []step
	}{
		"the last push": {githubtest.PullRequestRule(parameters{"require_last_push_approval": true}), []step{
			{"needs its last push approved", func(y *yard, pull *githubtest.Pull) {
				approve(pull, "bob")
				y.push(pull, "ann", githubtest.Files{"more": "x"})
			}},
			{"needs its last push approved", approveAs("Ann")},
			{"needs its last push approved", func(_ *yard, pull *githubtest.Pull) {
				pull.Review("ann", githubtest.Dismissed)
				approve(pull, "bob")
			}},
		}},
		"stale reviews": {githubtest.PullRequestRule(parameters{"required_approving_review_count": 1, "dismiss_stale_reviews_on_push": true}), []step{
			{"has 0 of 1", func(y *yard, pull *githubtest.Pull) {
				approve(pull, "bob")
				y.push(pull, "ann", githubtest.Files{"more": "x"})
			}},
			{"since its last push", approveAs("bob")},
		}},
		"threads": {githubtest.PullRequestRule(parameters{"required_review_thread_resolution": true}), []step{
			{"has 1 unresolved conversation", func(_ *yard, pull *githubtest.Pull) { pull.SetThreads(true, true) }},
		}},
		"code owners": {githubtest.PullRequestRule(parameters{"require_code_owner_review": true}), []step{
			{"a code owner of db/schema.sql, one of [@acme/dba]", pushAs("ann", githubtest.Files{".github/CODEOWNERS": "* @cat\n"})},
			{"a code owner of .github/CODEOWNERS", approveAs("cat")},
			{"a code owner of db/schema.sql", approveAs("bob")},
		}},
		"a team's reviews": {githubtest.PullRequestRule(parameters{"required_reviewers": []parameters{
			{"file_patterns": []string{"*.sql"}, "minimum_approvals": 2, "reviewer": parameters{"id": githubtest.TeamID("acme/dba"), "type": "Team"}},
			{"file_patterns": []string{"web/**"}, "minimum_approvals": 1, "reviewer": parameters{"id": 1, "type": "Team"}},
		}}), []step{
			{"has 0 of 2 approvals from team dba", approveAs("ann", "cat")},
			{"has 1 of 2 approvals from team dba", approveAs("bob")},
		}},
		"workflows": {githubtest.Rule{Type: "workflows", Parameters: parameters{
			"workflows": []parameters{{"path": ".github/workflows/audit.yml", "repository_id": 1}},
		}}, []step{
			{"has no run of the workflow", workflow(githubtest.WorkflowRun{File: "audit.yml"}, "success")},
			{"has no run of the workflow", workflow(githubtest.WorkflowRun{File: "audit.yml", Required: true}, "failure")},
			{"has not passed the workflow", workflow(githubtest.WorkflowRun{File: "audit.yml", Required: true}, "success")},
		}},
		"code scanning": {githubtest.Rule{Type: "code_scanning", Parameters: parameters{"code_scanning_tools": []parameters{
			{"tool": "CodeQL", "alerts_threshold": "errors", "security_alerts_threshold": "high_or_higher"},
		}}}, []step{
			{"has no analysis", func(y *yard, pull *githubtest.Pull) {
				y.repo.Scan("CodeQL", "main", old)
				pull.Scan("CodeQL")
				y.push(pull, "ann", githubtest.Files{"more": "x"})
			}},
			{"has no analysis", func(_ *yard, pull *githubtest.Pull) { pull.Scan("CodeQL", old, grave) }},
			{"has 1 new alert from CodeQL", func(_ *yard, pull *githubtest.Pull) {
				pull.Scan("CodeQL", old, githubtest.Alert{Number: 3, Severity: "warning"})
			}},
		}},
		"deployments": {githubtest.Rule{Type: "required_deployments", Parameters: parameters{"required_deployment_environments": []string{"staging"}}}, []step{
			{"deployed to staging", func(y *yard, pull *githubtest.Pull) {
				y.repo.SetDeploymentStatus(y.repo.Deploy(pull.Head(), "staging", nil), "failure")
			}},
			{"deployed to staging", func(y *yard, pull *githubtest.Pull) {
				y.repo.SetDeploymentStatus(y.repo.Deploy(pull.Head(), "staging", nil), "success")
			}},
		}},
		"paths": {githubtest.Rule{Type: "file_path_restriction", Parameters: parameters{"restricted_file_paths": []string{"db/**/*"}}},
			[]step{{"db/schema.sql, which is restricted", dropSchema}}},
		"extensions": {githubtest.Rule{Type: "file_extension_restriction", Parameters: parameters{"restricted_file_extensions": []string{"*.sql"}}},
			[]step{{"whose extension is restricted", dropSchema}}},
		"path lengths": {githubtest.Rule{Type: "max_file_path_length", Parameters: parameters{"max_file_path_length": 12}},
			[]step{{"over 12 characters", dropSchema}}},
	} {
		t.Run(name, func(t *testing.T) {
			y := newYard(t)
			for _, login := range []string{"ann", "bob", "cat"} {
				y.repo.SetRole(login, "write")
			}
			y.hub.SetTeam("acme", "dba", "Ann", "bob")
			base := y.repo.Commit("main", "Name owners", githubtest.Files{".github/CODEOWNERS": "\ufeff* @Cat\r\n/db/ @acme/dba\r\n"})
			pull := y.green(githubtest.PullOptions{Files: githubtest.Files{"db/schema.sql": "x"}})
			pull.SetThreads(append(slices.Repeat([]bool{true}, 100), false)...)
			y.rule(test.rule)
			y.start()
			y.wantRun(resource.False, ChangesNotGreen, test.steps[0].need)
			for _, step := range test.steps {
				y.wantNeeds(step.need)
				step.mend(y, pull)
			}
			y.start()
			y.passChecks()
			y.wantLanded("v0.1.0", base, pull)
		})
	}
}

func TestRulesAboutCommitsCoverEveryCommitThatLands(t *testing.T) {
	signed := githubtest.Rule{Type: "required_signatures"}
	pattern := func(kind, operator, text string, negate bool) githubtest.Rule {
		return githubtest.Rule{Type: kind, Parameters: parameters{"operator": operator, "pattern": text, "negate": negate}}
	}
	for name, test := range map[string]struct {
		protection      githubtest.Protection
		reason, mention string
	}{
		"signatures":         {githubtest.Protection{Rules: []githubtest.Rule{signed}}, ChangesNotGreen, "no verified signature (rule required_signatures)"},
		"classic signatures": {githubtest.Protection{Rules: []githubtest.Rule{signed}, Classic: true}, ChangesNotGreen, "no verified signature"},
		"a message": {githubtest.Protection{Rules: []githubtest.Rule{pattern("commit_message_pattern", "starts_with", "Amend", true)}},
			ChangesNotGreen, `the pattern "Amend"`},
		"an address": {githubtest.Protection{Rules: []githubtest.Rule{pattern("committer_email_pattern", "ends_with", "@example.com", false)}},
			Released, ""},
		"the train's own merge": {githubtest.Protection{Rules: []githubtest.Rule{pattern("commit_author_email_pattern", "regex", "^main", false)}},
			UnsupportedRule, "the train's merge"},
	} {
		t.Run(name, func(t *testing.T) {
			y := newYard(t)
			pull := y.change()
			y.repo.Unsign(pull.Head())
			y.push(pull, "ann", githubtest.Files{"more": "x"})
			y.repo.Protect("main", test.protection)
			if y.start(); y.last().Active() {
				y.passChecks()
			}
			if end := y.last().Status.Condition(resource.Succeeded); end.Reason != test.reason || !strings.Contains(end.Message, test.mention) {
				t.Errorf("got %s: %s", end.Reason, end.Message)
			}
		})
	}
}

func TestARuleThatIsBrokenDuringTheRunStopsIt(t *testing.T) {
	y := newYard(t)
	y.rule(githubtest.PullRequestRule(parameters{"required_review_thread_resolution": true}))
	main, pull := y.repo.Resolve("main"), y.change()
	y.start()
	pull.SetThreads(false)
	y.passChecks()
	y.wantRun(resource.False, ChangeWithdrawn, "unresolved conversation")
	y.wantUntouched(main)
}

func TestARuleThatCannotBeEnforcedStopsEveryRelease(t *testing.T) {
	for rule, want := range map[string]string{
		`{"type": "invented_next_year"}`:                                                "the rule invented_next_year, which the train cannot enforce",
		`{"type": "code_quality", "parameters": {"severity": "errors"}}`:                "the rule code_quality",
		`{"type": "pull_request", "parameters": {"require_oath": true, "off": false}}`:  "pull_request, with require_oath, which",
		`{"type": "pull_request", "parameters": {"allowed_merge_methods": ["squash"]}}`: "forbids the merge commits",
		`{"type": "required_linear_history"}`:                                           "required_linear_history, which forbids",
	} {
		y := newYard(t)
		main := y.repo.Resolve("main")
		y.change()
		harmless := `{"type": "deletion"}, {"type": "update", "parameters": {"update_allows_fetch_and_merge": true}}`
		y.hub.Inject(githubtest.Fault{Match: "/rules/branches/", Status: http.StatusOK, Body: "[" + harmless + "," + rule + "]"})
		y.enable()
		y.settle()
		y.wantReady(0, resource.False, UnsupportedRule, want)
		y.start()
		y.wantRun(resource.False, UnsupportedRule, want)
		y.wantText(y.listChanges().Refusal, want)
		y.wantUntouched(main)
	}
}

func TestARuleThatTheAppMayNotLookIntoIsNotPassedOver(t *testing.T) {
	y := newYardWithout(t)
	y.change()
	y.rule(githubtest.Rule{Type: "workflows", Parameters: parameters{"workflows": []parameters{{"path": "a.yml", "repository_id": 1}}}})
	y.start()
	y.wantRun(resource.False, ChangesNotGreen, "the rule workflows", "actions: read")
}

func TestAPlanWithoutRulesetsHasNone(t *testing.T) {
	y := newYard(t)
	y.change()
	upgrade := `{"message": "Upgrade to GitHub Pro or make this repository public to enable this feature."}`
	y.hub.Inject(githubtest.Fault{Match: "/rules/branches/", Status: http.StatusForbidden, Body: upgrade})
	y.wantNeeds()
}

func TestOpenChangesListsAllThatEachNeedsWithNoPolicy(t *testing.T) {
	y := newYard(t, "requiredApprovals: 1")
	y.repo.OpenPull(githubtest.PullOptions{Files: githubtest.Files{"same": "ours"}})
	y.green(githubtest.PullOptions{Draft: true})
	approve(y.change(), githubtest.Maintainer)
	y.repo.Commit("main", "Clash", githubtest.Files{"same": "theirs"})
	y.wantNeeds("has no result from ci", "has 0 of 1 approving reviews", "conflicts with main")
	if open := y.listChanges().Open; len(open) != 3 || open[1].Exclusion != "is a draft" || open[2].Exclusion != "" || open[2].Needs != nil {
		t.Errorf("got %+v", open)
	}
}

func TestAFileOverTheRulesSizeHoldsItsChange(t *testing.T) {
	y := newYard(t)
	y.rule(githubtest.Rule{Type: "max_file_size", Parameters: parameters{"max_file_size": 1}})
	pull := y.green(githubtest.PullOptions{Files: githubtest.Files{"dump": strings.Repeat("x", 1<<20)}})
	y.wantNeeds()
	y.push(pull, "ann", githubtest.Files{"dump": strings.Repeat("x", 1<<20+1)})
	y.wantNeeds("dump, a file of over 1 MB")
}

func TestCopilotsChangeNeedsOneMoreApprovalIfTheRuleSaysSo(t *testing.T) {
	rule := github.Rule{RuleParameters: github.RuleParameters{Approvals: 1, ExtraForCopilot: true}}
	needs := requirements{rules: github.BranchRules{Others: []github.Rule{rule}}}
	for author, want := range map[string][]string{"ann": nil, "copilot-swe-agent": {"has 1 of 2 approving reviews"}} {
		change := github.OpenChange{Author: author, Approvals: []github.Approval{{Reviewer: "bob"}}}
		if got := needs.reviewProblems(change); !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", author, got, want)
		}
	}
}

func TestCodeOwnersAreReadAsGitHubReadsThem(t *testing.T) {
	owners := parseCodeOwners(strings.Join([]string{
		"* @all", "/typo/ all", "/commas/ @a, @b", "/{{name}}/ @template # why", "/b\u00fccher/*.md @books",
		`/two\ words/ @words`, "/mail/ ann@acme.software", "/free/", "# /comment/ @nobody",
	}, "\r\n"))
	for path, want := range map[string]string{
		"typo/a": "[@all]", "commas/a": "[@all]", "{{name}}/a": "[@template]", "b\u00fccher/\u00e4.md": "[@books]",
		"b\u00f6cher/a.md": "[@all]", "two words/a": "[@words]", "mail/a": "[ann@acme.software]", "free/a": "[]",
		"comment/a": "[@all]",
	} {
		if line, err := owners.Match(spelledOut(path)); err != nil || fmt.Sprint(line.Owners) != want {
			t.Errorf("%s: got %v (%v), want %s", path, line, err, want)
		}
	}
}

func TestAPublishStatusCannotTakeThePlaceOfARulesCheckRun(t *testing.T) {
	y := newYard(t, "publish: {statusContext: audit}")
	y.repo.Protect("main", githubtest.Protection{Checks: map[string]int64{"audit": 0}})
	pull := y.change()
	y.wantNeeds()
	y.repo.AddCheckRun(pull.Head(), "audit", "failure")
	y.wantNeeds("is failing audit")
}
