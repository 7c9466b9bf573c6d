package githubtest

import (
	"slices"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	git "github.com/go-git/go-git/v5/plumbing/object"
)

// Description gives the pull request's title and body.
func (p *Pull) Description() (title, body string) {
	defer p.repo.server.lock()()
	return p.title, p.body
}

// Closed reports whether the pull request is closed or merged.
func (p *Pull) Closed() bool {
	defer p.repo.server.lock()()
	return p.closed
}

func init() {
	extend(func(s *Server) {
		s.route("POST /repos/{owner}/{repo}/git/trees", "contents:write", createTree)
		s.route("POST /repos/{owner}/{repo}/git/commits", "contents:write", createCommit)
		s.route("POST /repos/{owner}/{repo}/pulls", "pull_requests:write", createPull)
	})
}

func createTree(r *request) reply {
	var wanted struct {
		Base string `json:"base_tree"`
		Tree []struct {
			Path    string
			Content *string
		}
	}
	if !r.decode(&wanted) || r.repo.git.Trees[plumbing.NewHash(wanted.Base)] == nil {
		return invalid("base_tree is not a valid tree oid")
	}
	files := r.repo.filesIn(plumbing.NewHash(wanted.Base))
	for _, entry := range wanted.Tree {
		if entry.Content != nil {
			files[entry.Path] = git.TreeEntry{Mode: filemode.Regular, Hash: r.repo.writeBlob([]byte(*entry.Content))}
		} else if _, exists := files[entry.Path]; exists {
			delete(files, entry.Path)
		} else {
			return invalid("GitRPC::BadObjectState")
		}
	}
	id := r.repo.writeTree(files)
	return created(object{
		"sha": id.String(), "url": r.repo.apiURL("git/trees/%s", id), "tree": []object{}, "truncated": false,
	})
}

func createCommit(r *request) reply {
	var wanted struct {
		Message, Tree string
		Parents       []string
	}
	if !r.decode(&wanted) || r.repo.git.Trees[plumbing.NewHash(wanted.Tree)] == nil ||
		slices.ContainsFunc(wanted.Parents, func(parent string) bool { return !r.repo.hasCommit(parent) }) {
		return invalid("Tree or parent SHA does not exist")
	}
	id := r.repo.writeCommit(plumbing.NewHash(wanted.Tree), wanted.Message, Bot, wanted.Parents...)
	whole := r.repo.commitJSON(r.repo.commit(id))
	fields := whole["commit"].(object)
	fields["sha"], fields["node_id"] = id, whole["node_id"]
	fields["html_url"], fields["parents"] = whole["html_url"], whole["parents"]
	for _, parent := range whole["parents"].([]object) {
		parent["html_url"] = parent["url"]
	}
	return created(fields)
}

func createPull(r *request) reply {
	var wanted struct{ Head, Base, Title, Body string }
	decoded := r.decode(&wanted)
	head, base := r.repo.refs["refs/heads/"+wanted.Head], r.repo.refs["refs/heads/"+wanted.Base]
	switch {
	case !decoded || head == "" || base == "" || wanted.Title == "":
		return invalid("Validation Failed: head, base or title is invalid")
	case r.repo.mergeBase(base, head) == head:
		return invalid("No commits between %s and %s", wanted.Base, wanted.Head)
	case slices.ContainsFunc(r.repo.pulls, func(p *Pull) bool {
		return !p.closed && !p.fork && p.branch == wanted.Head && p.base == wanted.Base
	}):
		return invalid("A pull request already exists for %s.", wanted.Head)
	}
	p := r.repo.openPull(PullOptions{Title: wanted.Title, Author: Bot, Branch: wanted.Head, Base: wanted.Base})
	p.body = wanted.Body
	return created(p.json())
}
