package githubtest

import (
	"maps"
	"slices"
)

// Protection is what a branch demands.
type Protection struct {
	// Checks maps each required check to the App that must report it, or to zero.
	Checks    map[string]int64
	Approvals int
	// Classic shows the demands as classic branch protection, and not as a ruleset.
	Classic    bool
	MergeQueue bool
	// NoBypass refuses the App's pushes.
	NoBypass bool
	// Rules are more rules. Classic protection takes those that it has a switch for.
	Rules []Rule
}

// Rule is a rule of a ruleset, as the REST API words it.
type Rule struct {
	Type       string
	Parameters map[string]any
}

// PullRequestRule asks for a pull request, and for nothing more than some parameters say.
func PullRequestRule(parameters map[string]any) Rule {
	all := object{
		"required_approving_review_count": 0, "dismiss_stale_reviews_on_push": false, "require_code_owner_review": false,
		"require_last_push_approval": false, "required_review_thread_resolution": false,
	}
	maps.Copy(all, parameters)
	return Rule{"pull_request", all}
}

func (p Protection) rulesetRules() (rules []Rule) {
	if p.Classic {
		return nil
	}
	if p.Approvals > 0 {
		rules = append(rules, PullRequestRule(object{"required_approving_review_count": p.Approvals}))
	}
	if len(p.Checks) > 0 {
		checks := p.requiredChecks("integration_id")
		for _, check := range checks {
			maps.DeleteFunc(check, func(_ string, value any) bool { return value == nil })
		}
		parameters := object{"required_status_checks": checks, "strict_required_status_checks_policy": true}
		rules = append(rules, Rule{"required_status_checks", parameters})
	}
	return append(rules, p.Rules...)
}

func (p Protection) refUpdateRule() any {
	if !p.Classic {
		return nil
	}
	has := func(kind string) bool {
		return slices.ContainsFunc(p.Rules, func(r Rule) bool { return r.Type == kind })
	}
	return object{
		"requiresSignatures": has("required_signatures"), "requiresLinearHistory": has("required_linear_history"),
		"requiresConversationResolution": slices.ContainsFunc(p.Rules, func(r Rule) bool {
			return r.Parameters["required_review_thread_resolution"] == true
		}),
	}
}

type protections struct{ byBranch map[string]Protection }

// Protect replaces a branch's protection.
func (r *Repo) Protect(branch string, protection Protection) {
	defer r.server.lock()()
	state := stateOf[protections](r)
	if state.byBranch == nil {
		state.byBranch = map[string]Protection{}
	}
	state.byBranch[branch] = protection
}

func (r *Repo) protection(branch string) Protection { return stateOf[protections](r).byBranch[branch] }

// requiredChecks lists the checks with each one's App under a given key.
func (p Protection) requiredChecks(appKey string) []object {
	checks := []object{}
	for _, name := range slices.Sorted(maps.Keys(p.Checks)) {
		check := object{"context": name, appKey: nil}
		if p.Checks[name] != 0 {
			check[appKey] = p.Checks[name]
		}
		checks = append(checks, check)
	}
	return checks
}

func init() {
	extend(func(s *Server) {
		s.route("GET /repos/{owner}/{repo}/branches/{branch...}", "contents:read", getBranch)
		s.route("GET /repos/{owner}/{repo}/rules/branches/{branch...}", "metadata:read", func(r *request) reply {
			return paged(r, r.repo.protection(r.PathValue("branch")).rulesetRules(), func(rule Rule) object {
				fields := object{"type": rule.Type, "ruleset_id": 1}
				if rule.Parameters != nil {
					fields["parameters"] = rule.Parameters
				}
				return fields
			})
		})
	})
}

func getBranch(r *request) reply {
	name := r.PathValue("branch")
	head, address := r.repo.refs["refs/heads/"+name], r.repo.apiURL("branches/%s", name)
	if head == "" {
		return notFound()
	}
	protection := r.repo.protection(name)
	required := object{"enforcement_level": "off", "contexts": []string{}, "checks": []object{}}
	if protection.Classic && len(protection.Checks) > 0 {
		required = object{
			"enforcement_level": "everyone", "contexts": slices.Sorted(maps.Keys(protection.Checks)),
			"checks": protection.requiredChecks("app_id"),
		}
	}
	return ok(object{
		"name": name, "commit": r.repo.commitJSON(r.repo.commit(head)),
		"_links":    object{"self": address, "html": r.repo.webURL() + "/tree/" + name},
		"protected": protection.Classic, "protection_url": address + "/protection",
		"protection": object{"enabled": protection.Classic, "required_status_checks": required},
	})
}

// AddCheckRunOf is AddCheckRun for any App, ours included.
func (r *Repo) AddCheckRunOf(app int64, commit, name, conclusion string) {
	defer r.server.lock()()
	r.addCheckRun(&CheckRun{AppID: app, Name: name, HeadSHA: commit, Status: "in_progress", Conclusion: conclusion})
}
