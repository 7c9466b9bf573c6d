package githubtest

import (
	"slices"
	"time"
)

// commitStatus is one status on a commit.
type commitStatus struct {
	// app is zero if a person set it.
	id, app        int64
	context, state string
	set            time.Time
}

// statuses holds each commit's, newest first.
type statuses struct{ byCommit map[string][]commitStatus }

// newestStatuses has one for each context.
func (r *Repo) newestStatuses(commit string) (newest []commitStatus) {
	for _, status := range stateOf[statuses](r).byCommit[commit] {
		if !slices.ContainsFunc(newest, func(newer commitStatus) bool { return newer.context == status.context }) {
			newest = append(newest, status)
		}
	}
	return newest
}

// SetStatus has a person's token report a commit status: pending, success, failure or error.
func (r *Repo) SetStatus(commit, context, state string) { r.SetStatusOf(0, commit, context, state) }

// SetStatusOf is SetStatus for an App.
func (r *Repo) SetStatusOf(app int64, commit, context, state string) {
	defer r.server.lock()()
	all := stateOf[statuses](r)
	if all.byCommit == nil {
		all.byCommit = map[string][]commitStatus{}
	}
	status := commitStatus{id: r.server.nextID(), app: app, context: context, state: state, set: time.Now()}
	all.byCommit[commit] = slices.Insert(all.byCommit[commit], 0, status)
	r.emit("status", Maintainer, object{
		"id": status.id, "sha": commit, "name": r.FullName(), "context": context, "state": state, "branches": []object{},
	})
}

func init() {
	extend(func(s *Server) {
		s.route("GET /repos/{owner}/{repo}/commits/{ref}/statuses", "statuses:read", listStatuses)
	})
}

func listStatuses(r *request) reply {
	commit := r.repo.resolve(r.PathValue("ref"))
	if commit == "" {
		return notFound()
	}
	return paged(r, stateOf[statuses](r.repo).byCommit[commit], func(s commitStatus) object {
		return object{
			"id": s.id, "node_id": nodeID("S", s.id), "context": s.context, "state": s.state,
			"url": r.repo.apiURL("statuses/%s", commit), "creator": r.server.creatorJSON(s.app), "description": nil,
			"target_url": nil, "avatar_url": nil, "created_at": stamp(s.set), "updated_at": stamp(s.set),
		}
	})
}
