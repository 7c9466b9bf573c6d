package githubtest

import (
	"slices"
	"time"
	"unicode/utf8"
)

const maxReleaseCharacters = 125_000

// Release is a GitHub release.
type Release struct {
	Tag  string `json:"tag_name"`
	Name string `json:"name"`
	Body string `json:"body"`

	id   int64
	made time.Time
}

type releases struct{ all []*Release }

// Releases lists the repository's releases, oldest first.
func (r *Repo) Releases() (copies []Release) {
	defer r.server.lock()()
	for _, release := range stateOf[releases](r).all {
		copies = append(copies, *release)
	}
	return copies
}

func (r *Repo) addRelease(release *Release) {
	if ref := "refs/tags/" + release.Tag; r.refs[ref] == "" {
		r.moveRef(ref, r.resolve(DefaultBranch), Bot)
	}
	state := stateOf[releases](r)
	release.id, release.made, state.all = r.server.nextID(), time.Now(), append(state.all, release)
	r.emit("release", Bot, object{"action": "published", "release": r.releaseJSON(release)})
}

// releaseOf is nil if the tag has no release.
func (r *Repo) releaseOf(tag string) *Release {
	all := stateOf[releases](r).all
	if i := slices.IndexFunc(all, func(release *Release) bool { return release.Tag == tag }); i >= 0 {
		return all[i]
	}
	return nil
}

func (r *Repo) releaseJSON(release *Release) object {
	address := r.apiURL("releases/%d", release.id)
	return addURLs(object{
		"id": release.id, "node_id": nodeID("RE", release.id), "tag_name": release.Tag, "name": release.Name,
		"body":             release.Body,
		"target_commitish": DefaultBranch, "draft": false, "prerelease": false, "author": r.server.userJSON(Bot),
		"assets": []object{},
		"url":    address, "html_url": r.webURL() + "/releases/tag/" + release.Tag, "created_at": stamp(release.made),
		"published_at": stamp(release.made),
	}, address, "assets upload tarball zipball")
}

func init() {
	extend(func(s *Server) {
		s.route("POST /repos/{owner}/{repo}/releases", "contents:write", func(r *request) reply {
			release := &Release{}
			switch {
			case !r.decode(release) || release.Tag == "" || utf8.RuneCountInString(release.Body) > maxReleaseCharacters:
				return invalid("Validation Failed: tag_name is missing, or body is too long")
			case r.repo.releaseOf(release.Tag) != nil:
				return invalid("Validation Failed: tag_name already_exists")
			}
			r.repo.addRelease(release)
			return created(r.repo.releaseJSON(release))
		})
		s.route("GET /repos/{owner}/{repo}/releases/tags/{tag...}", "contents:read", func(r *request) reply {
			if release := r.repo.releaseOf(r.PathValue("tag")); release != nil {
				return ok(r.repo.releaseJSON(release))
			}
			return notFound()
		})
	})
}
