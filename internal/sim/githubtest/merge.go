package githubtest

import (
	"bytes"
	"cmp"
	"fmt"
	"net/http"
	"slices"

	"github.com/go-git/go-git/v5/plumbing/filemode"
	git "github.com/go-git/go-git/v5/plumbing/object"
)

// Merge has a person merge the pull request, and reports whether it had no conflict.
func (p *Pull) Merge() bool {
	defer p.repo.server.lock()()
	r, base := p.repo, p.repo.refs["refs/heads/"+p.base]
	files, clean := r.mergeFiles(base, p.head)
	if clean {
		commit := r.writeCommit(r.writeTree(files), fmt.Sprintf("Merge pull request #%d", p.Number), Maintainer, base, p.head)
		r.moveRef("refs/heads/"+p.base, commit, Maintainer)
	}
	return clean
}

// mergeFiles merges whole files: two different changes to one file conflict, unless one adds lines
// only at its start and the other only at its end.
func (r *Repo) mergeFiles(base, head string) (files fileSet, clean bool) {
	fork := r.mergeBase(base, head)
	files, theirs, before := r.filesAt(base), r.filesAt(head), r.filesAt(fork)
	for _, name := range r.changedPaths(fork, head) {
		if files[name] != before[name] && files[name] != theirs[name] {
			merged, clean := r.mergeEnds(before[name], files[name], theirs[name])
			if files[name] = merged; !clean {
				return nil, false
			}
			continue
		}
		if files[name] = theirs[name]; theirs[name].Hash.IsZero() {
			delete(files, name)
		}
	}
	return files, true
}

func (r *Repo) mergeEnds(before, ours, theirs git.TreeEntry) (merged git.TreeEntry, clean bool) {
	if before.Mode != filemode.Regular || ours.Mode != before.Mode || theirs.Mode != before.Mode {
		return merged, false
	}
	old, a, b := r.readBlob(before.Hash), r.readBlob(ours.Hash), r.readBlob(theirs.Hash)
	for _, pair := range [][2][]byte{{a, b}, {b, a}} {
		if end, appended := bytes.CutPrefix(pair[1], old); appended && len(old) > 0 && bytes.HasSuffix(pair[0], old) {
			return git.TreeEntry{Mode: before.Mode, Hash: r.writeBlob(slices.Concat(pair[0], end))}, true
		}
	}
	return merged, false
}

func init() {
	extend(func(s *Server) { s.route("POST /repos/{owner}/{repo}/merges", "contents:write", mergeBranch) })
}

func mergeBranch(r *request) reply {
	var wanted struct {
		Base, Head string
		Message    string `json:"commit_message"`
	}
	if !r.decode(&wanted) {
		return invalid("Problems parsing JSON")
	}
	repo, ref := r.repo, "refs/heads/"+wanted.Base
	base, head := repo.refs[ref], repo.resolve(wanted.Head)
	switch {
	case base == "":
		return refuse(http.StatusNotFound, "Base does not exist")
	case head == "":
		return refuse(http.StatusNotFound, "Head does not exist")
	case repo.mergeBase(base, head) == head:
		return noContent()
	}
	files, clean := repo.mergeFiles(base, head)
	if !clean {
		return refuse(http.StatusConflict, "Merge conflict")
	}
	if refusal, refused := refuseNewWorkflow(r, files); refused {
		return refusal
	}
	message := cmp.Or(wanted.Message, "Merge "+wanted.Head+" into "+wanted.Base)
	commit := repo.writeCommit(repo.writeTree(files), message, Bot, base, head)
	repo.moveRef(ref, commit, Bot)
	return created(repo.commitJSON(repo.commit(commit)))
}
