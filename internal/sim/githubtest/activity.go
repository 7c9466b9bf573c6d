package githubtest

import (
	"cmp"
	"slices"
)

// push is one move of a ref.
type push struct {
	id                         int64
	ref, before, after, pusher string
}

type history struct {
	pushes   []push
	unsigned map[string]bool
}

// PushAs is Push by someone other than the author.
func (p *Pull) PushAs(login string, files Files) string {
	defer p.repo.server.lock()()
	commit := p.repo.commitFiles(p.head, "Amend "+p.title, files)
	p.repo.moveRef("refs/heads/"+p.branch, commit, login)
	return commit
}

// Unsign takes a commit's signature away. All others are verified.
func (r *Repo) Unsign(commit string) {
	defer r.server.lock()()
	state := stateOf[history](r)
	if state.unsigned == nil {
		state.unsigned = map[string]bool{}
	}
	state.unsigned[commit] = true
}

func (r *Repo) verificationJSON(commit string) object {
	verified, reason := true, "valid"
	if stateOf[history](r).unsigned[commit] {
		verified, reason = false, "unsigned"
	}
	return object{"verified": verified, "reason": reason, "signature": nil, "payload": nil, "verified_at": nil}
}

func (r *Repo) notePush(ref, before, after, pusher string) {
	state := stateOf[history](r)
	moved := push{r.server.nextID(), ref, cmp.Or(before, noCommit), cmp.Or(after, noCommit), pusher}
	state.pushes = append(state.pushes, moved)
}

func init() {
	extend(func(s *Server) {
		s.route("GET /repos/{owner}/{repo}/activity", "contents:read", func(r *request) reply {
			pushes := slices.DeleteFunc(slices.Clone(stateOf[history](r.repo).pushes), func(p push) bool {
				return p.ref != cmp.Or(r.query("ref"), p.ref)
			})
			slices.Reverse(pushes)
			return paged(r, pushes, func(p push) object {
				return object{
					"id": p.id, "node_id": nodeID("PSH", p.id), "ref": p.ref, "before": p.before, "after": p.after,
					"timestamp": epoch, "activity_type": "push", "actor": s.userJSON(p.pusher),
				}
			})
		})
	})
}
