package githubtest

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

func queryRoot(r *request) object {
	return object{"repository": resolver(func(arguments object) any {
		name := fmt.Sprintf("%s/%s", arguments["owner"], arguments["name"])
		repo := r.server.repos[strings.ToLower(name)]
		if !r.token.covers(repo) {
			message := "Could not resolve to a Repository with the name '" + name + "'."
			return queryError{Type: "NOT_FOUND", Message: message}
		}
		return repo.node(r.token)
	})}
}

// guarded is a field that a token reads only with all of some permissions.
func guarded(token *Token, resolve resolver, needs ...string) resolver {
	return func(arguments object) any {
		if slices.ContainsFunc(needs, func(need string) bool { return !token.may(need) }) {
			return forbidden()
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
			return object{"refUpdateRule": r.protection(strings.TrimPrefix(ref, "refs/heads/")).refUpdateRule()}
		}, "contents:read"),
		"object": guarded(token, r.gitObject, "contents:read"),
		"pullRequest": guarded(token, func(arguments object) any {
			number, _ := strconv.ParseInt(fmt.Sprint(arguments["number"]), 10, 64)
			if p := r.pull(number); p != nil {
				return p.node(token)
			}
			return queryError{Type: "NOT_FOUND", Message: "Could not resolve to a PullRequest."}
		}, "pull_requests:read"),
		"pullRequests": guarded(token, func(arguments object) any {
			pulls := slices.DeleteFunc(slices.Clone(r.pulls), func(p *Pull) bool { return !p.selectedBy(arguments) })
			numberAt := func(i int) int { return pulls[i].Number }
			return connectionOf(pulls, arguments, numberAt, func(p *Pull) object { return p.node(token) })
		}, "pull_requests:read"),
	}
}

func (p *Pull) nodeState() string {
	if p.mergeCommit != "" {
		return "MERGED"
	}
	return strings.ToUpper(p.state())
}

func (p *Pull) selectedBy(arguments object) bool {
	base, states := arguments["baseRefName"], arguments["states"]
	return (base == nil || base == p.base) && (states == nil || strings.Contains(fmt.Sprint(states), p.nodeState()))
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
			return listOf(p.opinions(writersOnly), review.node)(arguments)
		}),
		"state": p.nodeState(), "baseRefName": p.base, "baseRefOid": p.baseSHA,
		"comments":      resolver(func(arguments object) any { return listOf(p.comments(), (*Comment).node)(arguments) }),
		"headRefName":   p.branch,
		"reviewThreads": listOf(p.mergeState().threads, func(resolved bool) object { return object{"isResolved": resolved} }),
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
		suite := object{"databaseId": run.suiteID(), "app": object{"databaseId": run.AppID}}
		if r.server.otherApps[run.AppID].Private {
			suite["app"] = forbidden()
		}
		contexts = append(contexts, object{
			"__typename": "CheckRun", "databaseId": run.ID, "name": run.Name, "status": strings.ToUpper(run.Status),
			"conclusion": orNull(strings.ToUpper(run.Conclusion)), "checkSuite": suite,
		})
	}
	for _, status := range r.newestStatuses(commit) {
		creator := r.server.creatorJSON(status.app)
		contexts = append(contexts, object{
			"__typename": "StatusContext", "context": status.context, "state": strings.ToUpper(status.state),
			"creator": object{
				"__typename": creator["type"], "avatarUrl": creator["avatar_url"],
				"login": strings.TrimSuffix(fmt.Sprint(creator["login"]), "[bot]"),
			},
		})
	}
	if contexts == nil {
		return nil
	}
	return object{"contexts": listOf(contexts, func(context object) object { return context })}
}
