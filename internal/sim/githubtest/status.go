package githubtest

import (
	"slices"
	"time"
)

// commitStatus is the newest status of one context on a commit.
type commitStatus struct {
	id             int64
	context, state string
	set            time.Time
}

type statuses struct{ byCommit map[string][]commitStatus }

// statuses lists a commit's contexts.
func (r *Repo) statuses(commit string) []commitStatus { return stateOf[statuses](r).byCommit[commit] }

// SetStatus has CI report a commit status: pending, success, failure or error.
func (r *Repo) SetStatus(commit, context, state string) {
	defer r.server.lock()()
	all := stateOf[statuses](r)
	if all.byCommit == nil {
		all.byCommit = map[string][]commitStatus{}
	}
	status := commitStatus{id: r.server.nextID(), context: context, state: state, set: time.Now()}
	others := slices.DeleteFunc(all.byCommit[commit], func(old commitStatus) bool { return old.context == context })
	all.byCommit[commit] = slices.Concat(others, []commitStatus{status})
	r.emit("status", Maintainer, object{
		"id": status.id, "sha": commit, "name": r.FullName(), "context": context, "state": state, "branches": []object{},
	})
}

func init() {
	extend(func(s *Server) {
		s.route("GET /repos/{owner}/{repo}/commits/{ref}/status", "statuses:read", combinedStatus)
	})
}

func combinedStatus(r *request) reply {
	commit := r.repo.resolve(r.PathValue("ref"))
	if commit == "" {
		return notFound()
	}
	address, all := r.repo.apiURL("commits/%s", commit), r.repo.statuses(commit)
	some := func(states ...string) bool {
		return slices.ContainsFunc(all, func(s commitStatus) bool { return slices.Contains(states, s.state) })
	}
	state := "success"
	if some("failure", "error") {
		state = "failure"
	} else if some("pending") || len(all) == 0 {
		state = "pending"
	}
	answer := paged(r, all, func(s commitStatus) object {
		return object{
			"id": s.id, "node_id": nodeID("S", s.id), "context": s.context, "state": s.state, "url": address,
			"description": nil, "target_url": nil, "avatar_url": nil, "created_at": stamp(s.set), "updated_at": stamp(s.set),
		}
	})
	answer.body = object{
		"state": state, "sha": commit, "total_count": len(all), "statuses": answer.body,
		"repository": r.repo.json(), "commit_url": address, "url": address + "/status",
	}
	return answer
}
