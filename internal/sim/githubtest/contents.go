package githubtest

import (
	"archive/tar"
	"bytes"
	"cmp"
	"compress/gzip"
	"crypto/rand"
	"encoding/base64"
	"maps"
	"net/http"
	"path"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	git "github.com/go-git/go-git/v5/plumbing/object"
)

// comparedFiles is the most files that a comparison lists.
const comparedFiles = 300

// archives holds a repository's tarballs, by the secret in the link that each is fetched by.
type archives struct{ commits map[string]string }

func init() {
	extend(func(s *Server) {
		s.route("GET /repos/{owner}/{repo}/git/trees/{tree_sha}", "contents:read", getTree)
		s.route("GET /repos/{owner}/{repo}/git/blobs/{file_sha}", "contents:read", getBlob)
		s.route("GET /repos/{owner}/{repo}/compare/{basehead...}", "contents:read", compare)
		s.route("GET /repos/{owner}/{repo}/tarball/{ref}", "contents:read", linkArchive)
		s.route("GET /repos/{owner}/{repo}/commits/{ref...}", "contents:read", func(r *request) reply {
			commit := r.repo.resolve(r.PathValue("ref"))
			if commit == "" {
				return invalid("No commit found for SHA: %s", r.PathValue("ref"))
			}
			if r.Header.Get("Accept") == shaMediaType {
				return commitID(r, commit)
			}
			return ok(r.repo.commitJSON(r.repo.commit(commit)))
		})
		s.mux.HandleFunc("GET /codeload/{owner}/{repo}/{secret}", func(w http.ResponseWriter, r *http.Request) {
			s.answer(&request{Request: r, server: s}, anyone, sendArchive).write(w)
		})
	})
}

func getTree(r *request) reply {
	id := plumbing.NewHash(r.PathValue("tree_sha"))
	if commit := r.repo.resolve(r.PathValue("tree_sha")); commit != "" {
		id = r.repo.commit(commit).TreeHash
	}
	if r.repo.git.Trees[id] == nil {
		return notFound()
	}
	entries := []object{}
	r.repo.walk(id, "", r.URL.Query().Has("recursive"), func(name string, entry git.TreeEntry) {
		fields := object{"path": name, "mode": entry.Mode.String()[1:], "sha": entry.Hash.String(), "type": "blob"}
		switch entry.Mode {
		case filemode.Dir:
			fields["type"] = "tree"
		case filemode.Submodule:
			fields["type"] = "commit"
		default:
			fields["size"] = r.repo.git.Blobs[entry.Hash].Size()
		}
		entries = append(entries, fields)
	})
	limit := cmp.Or(r.server.options.TreeEntries, 100_000)
	return ok(object{"sha": id.String(), "tree": entries[:min(limit, len(entries))], "truncated": len(entries) > limit})
}

func getBlob(r *request) reply {
	id := plumbing.NewHash(r.PathValue("file_sha"))
	if r.repo.git.Blobs[id] == nil {
		return notFound()
	}
	content := r.repo.readBlob(id)
	if r.Header.Get("Accept") == rawMediaType {
		return reply{status: http.StatusOK, body: content, header: http.Header{"Content-Type": {rawMediaType}}}
	}
	var lines strings.Builder
	for line := range slices.Chunk(content, 45) {
		lines.WriteString(base64.StdEncoding.EncodeToString(line) + "\n")
	}
	return ok(object{
		"sha": id.String(), "node_id": nodeID("B", id), "url": r.repo.apiURL("git/blobs/%s", id),
		"size": len(content), "encoding": "base64", "content": lines.String(),
	})
}

func (r *Repo) commitJSON(commit *git.Commit) object {
	id, address := commit.Hash.String(), r.apiURL("commits/%s", commit.Hash)
	parents := []object{}
	for _, parent := range commit.ParentHashes {
		parents = append(parents, object{"sha": parent.String(), "url": r.apiURL("commits/%s", parent)})
	}
	author := object{"name": commit.Author.Name, "email": commit.Author.Email, "date": stamp(commit.Author.When)}
	return object{
		"sha": id, "node_id": nodeID("C", id), "url": address, "html_url": r.webURL() + "/commit/" + id,
		"comments_url": address + "/comments",
		"author":       r.server.userJSON(commit.Author.Name), "committer": r.server.userJSON(commit.Author.Name),
		"parents": parents,
		"commit": object{
			"author": author, "committer": author, "comment_count": 0, "message": commit.Message, "url": address,
			"verification": r.verificationJSON(id),
			"tree":         object{"sha": commit.TreeHash.String(), "url": r.apiURL("git/trees/%s", commit.TreeHash)},
		},
	}
}

func compare(r *request) reply {
	baseName, headName, _ := strings.Cut(r.PathValue("basehead"), "...")
	base, head := r.repo.resolve(baseName), r.repo.resolve(headName)
	if base == "" || head == "" {
		return notFound()
	}
	mergeBase := r.repo.mergeBase(base, head)
	if mergeBase == "" {
		return refuse(http.StatusNotFound, "No common ancestor between "+baseName+" and "+headName+".")
	}
	files := []object{}
	if r.query("page") == "" || r.query("page") == "1" {
		if most := r.server.options.DiffFiles; most > 0 && len(r.repo.changedPaths(mergeBase, head)) > most {
			return invalid("Server Error: Sorry, this diff is taking too long to generate.")
		}
		files = r.repo.diffJSON(mergeBase, head, comparedFiles)
	}
	ahead, behind := r.repo.commitsBetween(base, head), r.repo.commitsBetween(head, base)
	slices.Reverse(ahead)
	status := map[[2]bool]string{
		{false, false}: "identical", {true, false}: "ahead", {false, true}: "behind", {true, true}: "diverged",
	}
	address := r.repo.apiURL("compare/%s...%s", base, head)
	answer := paged(r, ahead, r.repo.commitJSON)
	answer.body = addURLs(object{
		"url": address, "status": status[[2]bool{len(ahead) > 0, len(behind) > 0}],
		"ahead_by": len(ahead), "behind_by": len(behind), "total_commits": len(ahead), "commits": answer.body,
		"base_commit":       r.repo.commitJSON(r.repo.commit(base)),
		"merge_base_commit": r.repo.commitJSON(r.repo.commit(mergeBase)),
		"files":             files,
	}, address, "html permalink diff patch")
	return answer
}

func (r *Repo) diffJSON(from, to string, most int) []object {
	before, after, changed := r.filesAt(from), r.filesAt(to), r.changedPaths(from, to)
	files := []object{}
	for _, name := range changed[:min(most, len(changed))] {
		status, entry := "modified", after[name]
		if _, was := before[name]; !was {
			status = "added"
		} else if entry.Hash.IsZero() {
			status, entry = "removed", before[name]
		}
		fields := object{
			"filename": name, "status": status, "sha": entry.Hash.String(), "additions": 0, "deletions": 0, "changes": 0,
		}
		files = append(files, addURLs(fields, r.apiURL("git/blobs/%s", entry.Hash), "blob raw contents"))
	}
	return files
}

func linkArchive(r *request) reply {
	commit, secret := r.repo.resolve(r.PathValue("ref")), rand.Text()
	if commit == "" {
		return notFound()
	}
	links := stateOf[archives](r.repo)
	if links.commits == nil {
		links.commits = map[string]string{}
	}
	links.commits[secret] = commit
	link := r.server.URL + "/codeload/" + r.repo.FullName() + "/" + secret
	return reply{status: http.StatusFound, header: http.Header{"Location": {link}}}
}

// sendArchive does as `git archive` does, with the attributes of the top .gitattributes.
func sendArchive(r *request) reply {
	if r.repo == nil || stateOf[archives](r.repo).commits[r.PathValue("secret")] == "" {
		return notFound()
	}
	commit := stateOf[archives](r.repo).commits[r.PathValue("secret")]
	files := r.repo.filesAt(commit)
	var attributes string
	if entry, found := files[".gitattributes"]; found {
		attributes = string(r.repo.readBlob(entry.Hash))
	}
	var packed bytes.Buffer
	zipper := must(gzip.NewWriterLevel(&packed, gzip.BestSpeed))
	archive := tar.NewWriter(zipper)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if files[name].Mode == filemode.Submodule || hasAttribute(attributes, name, "export-ignore") {
			continue
		}
		content := r.repo.readBlob(files[name].Hash)
		if hasAttribute(attributes, name, "export-subst") {
			content = bytes.ReplaceAll(content, []byte("$Format:%H$"), []byte(commit))
		}
		header := &tar.Header{Name: r.repo.Owner + "-" + r.repo.Name + "-" + commit[:7] + "/" + name, Mode: 0o664}
		if files[name].Mode == filemode.Symlink {
			header.Typeflag, header.Linkname, content = tar.TypeSymlink, string(content), nil
		}
		header.Size = int64(len(content))
		must(header, archive.WriteHeader(header))
		must(archive.Write(content))
	}
	must(archive, archive.Close())
	must(zipper, zipper.Close())
	return reply{status: http.StatusOK, body: packed.Bytes(), header: http.Header{"Content-Type": {"application/x-gzip"}}}
}

func hasAttribute(attributes, name, attribute string) bool {
	for line := range strings.Lines(attributes) {
		fields := strings.Fields(line)
		if len(fields) < 2 || !slices.Contains(fields[1:], attribute) {
			continue
		}
		for candidate := name; candidate != "."; candidate = path.Dir(candidate) {
			whole, _ := path.Match(strings.Trim(fields[0], "/"), candidate)
			if last, _ := path.Match(fields[0], path.Base(candidate)); whole || last {
				return true
			}
		}
	}
	return false
}
