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
	extend(func(s *Server) { s.route("GET /repos/{owner}/{repo}/branches/{branch...}", "contents:read", getBranch) })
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
