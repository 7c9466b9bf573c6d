package githubtest

import (
	"fmt"
	"slices"
	"strings"
)

func queryRoot(r *request) object {
	return object{"repository": resolver(func(arguments object) any {
		name := fmt.Sprintf("%s/%s", arguments["owner"], arguments["name"])
		repo := r.server.repos[strings.ToLower(name)]
		if !r.token.covers(repo) {
			return queryError{"NOT_FOUND", "Could not resolve to a Repository with the name '" + name + "'."}
		}
		return repo.node(r.token)
	})}
}

// guarded is a field that a token reads only with all of some permissions.
func guarded(token *Token, resolve resolver, needs ...string) resolver {
	return func(arguments object) any {
		if slices.ContainsFunc(needs, func(need string) bool { return !token.may(need) }) {
			return queryError{"FORBIDDEN", "Resource not accessible by integration"}
		}
		return resolve(arguments)
	}
}

func (r *Repo) node(token *Token) object {
	return object{
		"mergeQueue": resolver(func(arguments object) any {
			if !r.protection(fmt.Sprint(arguments["branch"])).MergeQueue {
				return nil
			}
			return object{"id": nodeID("MQ", r.id)}
		}),
		"ref": guarded(token, func(arguments object) any {
			ref := fmt.Sprint(arguments["qualifiedName"])
			if r.refs[ref] == "" {
				return nil
			}
			rules := r.protection(strings.TrimPrefix(ref, "refs/heads/")).ruleParameters()
			return object{"rules": listOf(rules, func(parameters object) object { return object{"parameters": parameters} })}
		}, "contents:read"),
		"pullRequests": guarded(token, func(arguments object) any {
			pulls := slices.DeleteFunc(slices.Clone(r.pulls), func(p *Pull) bool { return !p.selectedBy(arguments) })
			numberAt := func(i int) int { return pulls[i].Number }
			return connectionOf(pulls, arguments, numberAt, func(p *Pull) object { return p.node(token) })
		}, "pull_requests:read"),
	}
}

func (p Protection) ruleParameters() []object {
	if p.Classic {
		return nil
	}
	return []object{
		{"__typename": "PullRequestParameters", "requiredApprovingReviewCount": p.Approvals},
		{"__typename": "RequiredStatusChecksParameters", "requiredStatusChecks": p.requiredChecks("integrationId")},
	}
}

func (p *Pull) selectedBy(arguments object) bool {
	state := strings.ToUpper(p.state())
	if p.mergeCommit != "" {
		state = "MERGED"
	}
	base, states := arguments["baseRefName"], arguments["states"]
	return (base == nil || base == p.base) && (states == nil || strings.Contains(fmt.Sprint(states), state))
}

func (p *Pull) node(token *Token) object {
	rollup := func(object) any { return p.repo.rollup(p.head) }
	return object{
		"number": p.Number, "title": p.title, "headRefOid": p.head, "isDraft": p.draft, "isCrossRepository": p.fork,
		"author": object{"login": p.author}, "reviewDecision": p.reviewDecision(),
		"mergeable": resolver(func(object) any { return p.mergeable() }),
		"labels":    listOf(p.labels, func(name string) object { return object{"name": name} }),
		"latestOpinionatedReviews": resolver(func(arguments object) any {
			writersOnly, _ := arguments["writersOnly"].(bool)
			return listOf(p.opinions(writersOnly), func(state string) object { return object{"state": state} })(arguments)
		}),
		"commits": object{"nodes": []object{{"commit": object{
			"oid":               p.head,
			"statusCheckRollup": guarded(token, rollup, "checks:read", "statuses:read"),
		}}}},
	}
}

// rollup is null for a commit with no checks.
func (r *Repo) rollup(commit string) any {
	var contexts []object
	for _, run := range r.checkRuns(commit) {
		contexts = append(contexts, object{
			"__typename": "CheckRun", "databaseId": run.ID, "name": run.Name, "status": strings.ToUpper(run.Status),
			"conclusion": orNull(strings.ToUpper(run.Conclusion)), "checkSuite": object{"app": object{"databaseId": run.AppID}},
		})
	}
	for _, status := range r.statuses(commit) {
		contexts = append(contexts, object{
			"__typename": "StatusContext", "context": status.context, "state": strings.ToUpper(status.state),
		})
	}
	if contexts == nil {
		return nil
	}
	return object{"contexts": listOf(contexts, func(context object) object { return context })}
}
