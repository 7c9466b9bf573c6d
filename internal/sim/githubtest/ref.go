package githubtest

import (
	"maps"
	"slices"
	"strings"
)

// Refs maps the full name of each ref that starts with a prefix, such as "refs/tags/", to its commit.
func (r *Repo) Refs(prefix string) map[string]string {
	defer r.server.lock()()
	refs := maps.Clone(r.refs)
	maps.DeleteFunc(refs, func(ref, _ string) bool { return !strings.HasPrefix(ref, prefix) })
	return refs
}

// SetRef has someone push a ref, by its full name. An empty commit deletes it.
func (r *Repo) SetRef(ref, commit string) {
	defer r.server.lock()()
	r.moveRef(ref, commit, Maintainer)
}

// Parents lists a commit's parents.
func (r *Repo) Parents(commit string) (parents []string) {
	defer r.server.lock()()
	for _, parent := range r.commit(commit).ParentHashes {
		parents = append(parents, parent.String())
	}
	return parents
}

func init() {
	extend(func(s *Server) {
		s.route("GET /repos/{owner}/{repo}/git/ref/{ref...}", "contents:read", func(r *request) reply {
			if ref := "refs/" + r.PathValue("ref"); r.repo.refs[ref] != "" {
				return ok(r.repo.refJSON(ref))
			}
			return notFound()
		})
		s.route("GET /repos/{owner}/{repo}/git/matching-refs/{ref...}", "contents:read", func(r *request) reply {
			matching := []object{}
			for _, ref := range slices.Sorted(maps.Keys(r.repo.refs)) {
				if strings.HasPrefix(ref, "refs/"+r.PathValue("ref")) {
					matching = append(matching, r.repo.refJSON(ref))
				}
			}
			return ok(matching)
		})
		s.route("POST /repos/{owner}/{repo}/git/refs", "contents:write", createRef)
		s.route("PATCH /repos/{owner}/{repo}/git/refs/{ref...}", "contents:write", updateRef)
		s.route("DELETE /repos/{owner}/{repo}/git/refs/{ref...}", "contents:write", func(r *request) reply {
			ref := "refs/" + r.PathValue("ref")
			if r.repo.refs[ref] == "" {
				return invalid("Reference does not exist")
			}
			r.repo.moveRef(ref, "", Bot)
			return noContent()
		})
	})
}

func (r *Repo) refJSON(ref string) object {
	return object{
		"ref": ref, "node_id": nodeID("REF", ref), "url": r.apiURL("git/%s", ref),
		"object": object{"type": "commit", "sha": r.refs[ref], "url": r.apiURL("git/commits/%s", r.refs[ref])},
	}
}

func (r *Repo) hasCommit(id string) bool { return id != "" && r.resolve(id) == id }

func createRef(r *request) reply {
	var wanted struct{ Ref, SHA string }
	switch {
	case !r.decode(&wanted) || !strings.HasPrefix(wanted.Ref, "refs/") || strings.Count(wanted.Ref, "/") < 2:
		return invalid("Reference name must start with 'refs/' and have at least two slashes.")
	case !r.repo.hasCommit(wanted.SHA):
		return invalid("Object does not exist")
	case r.repo.refs[wanted.Ref] != "":
		return invalid("Reference already exists")
	}
	r.repo.moveRef(wanted.Ref, wanted.SHA, Bot)
	return created(r.repo.refJSON(wanted.Ref))
}

func updateRef(r *request) reply {
	var wanted struct {
		SHA   string
		Force bool
	}
	ref := "refs/" + r.PathValue("ref")
	old := r.repo.refs[ref]
	switch {
	case old == "":
		return invalid("Reference does not exist")
	case !r.decode(&wanted) || !r.repo.hasCommit(wanted.SHA):
		return invalid("Object does not exist")
	case r.repo.protection(strings.TrimPrefix(ref, "refs/heads/")).NoBypass:
		return invalid("Protected branch update failed for %s. Changes must be made through a pull request.", ref)
	case !wanted.Force && r.repo.mergeBase(old, wanted.SHA) != old:
		return invalid("Update is not a fast forward")
	}
	r.repo.moveRef(ref, wanted.SHA, Bot)
	return ok(r.repo.refJSON(ref))
}
