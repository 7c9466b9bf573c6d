package githubtest

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

// PullOptions describe a new pull request. All may be left out.
type PullOptions struct {
	Title, Author string
	// Branch starts from Base if it does not exist. Files, if any, are committed to it.
	Branch, Base string
	Files        Files
	Labels       []string
	Fork, Draft  bool
}

// Pull is a pull request.
type Pull struct {
	Number int

	repo                              *Repo
	id                                int64
	title, body, author, branch, base string
	head, baseSHA                     string
	labels                            []string
	fork, draft, closed               bool
	// mergeCommit is set once the pull request is merged.
	mergeCommit string
	opened      time.Time
}

// OpenPull opens a pull request.
func (r *Repo) OpenPull(options PullOptions) *Pull {
	defer r.server.lock()()
	return r.openPull(options)
}

func (r *Repo) openPull(options PullOptions) *Pull {
	number := len(r.pulls) + 1
	p := &Pull{
		Number: number, repo: r, id: r.server.nextID(), opened: time.Now(), labels: options.Labels, fork: options.Fork,
		draft: options.Draft,
		title: cmp.Or(options.Title, fmt.Sprintf("Change %d", number)), author: cmp.Or(options.Author, Maintainer),
		branch: cmp.Or(options.Branch, fmt.Sprintf("change-%d", number)), base: cmp.Or(options.Base, DefaultBranch),
	}
	p.baseSHA = r.resolve(p.base)
	if p.head = r.refs["refs/heads/"+p.branch]; p.head == "" || p.fork {
		p.head = p.baseSHA
	}
	if options.Files != nil || p.head == p.baseSHA {
		p.head = r.commitFiles(p.head, p.title, options.Files)
	}
	if r.refs[p.ref()] = p.head; !p.fork {
		r.moveRef("refs/heads/"+p.branch, p.head, p.author)
	}
	r.pulls = append(r.pulls, p)
	p.emit("opened", p.author, nil)
	return p
}

// Pulls lists the pull requests, open or not, oldest first.
func (r *Repo) Pulls() []*Pull {
	defer r.server.lock()()
	return slices.Clone(r.pulls)
}

// pull is nil if there is none of that number.
func (r *Repo) pull(number int64) *Pull {
	if number < 1 || number > int64(len(r.pulls)) {
		return nil
	}
	return r.pulls[number-1]
}

func (p *Pull) ref() string { return fmt.Sprintf("refs/pull/%d/head", p.Number) }

// Head is the pull request's newest commit.
func (p *Pull) Head() string {
	defer p.repo.server.lock()()
	return p.head
}

// Merged reports whether the pull request's head has reached its base.
func (p *Pull) Merged() bool {
	defer p.repo.server.lock()()
	return p.mergeCommit != ""
}

// Push adds a commit to the pull request and returns it.
func (p *Pull) Push(files Files) string {
	defer p.repo.server.lock()()
	commit := p.repo.commitFiles(p.head, "Amend "+p.title, files)
	if p.fork {
		p.synchronize(commit)
	} else {
		p.repo.moveRef("refs/heads/"+p.branch, commit, p.author)
	}
	return commit
}

func (p *Pull) synchronize(commit string) {
	before := p.head
	p.head, p.baseSHA, p.repo.refs[p.ref()] = commit, p.repo.resolve(p.base), commit
	p.emit("synchronize", p.author, object{"before": before, "after": commit})
}

// Close closes the pull request without merging it.
func (p *Pull) Close() { p.change("closed", nil, func() { p.closed = true }) }

// Reopen opens a closed pull request again.
func (p *Pull) Reopen() { p.change("reopened", nil, func() { p.closed = false }) }

// SetLabels replaces the pull request's labels.
func (p *Pull) SetLabels(labels ...string) {
	p.change(map[bool]string{true: "labeled", false: "unlabeled"}[len(labels) > 0], nil, func() { p.labels = labels })
}

// Retarget changes the branch that the pull request is to be merged into.
func (p *Pull) Retarget(base string) {
	extra := object{}
	p.change("edited", extra, func() {
		extra["changes"] = object{"base": object{"ref": object{"from": p.base}, "sha": object{"from": p.baseSHA}}}
		p.base, p.baseSHA = base, p.repo.resolve(base)
	})
}

// Announce sends a pull_request event about the pull request as it is, and changes nothing.
func (p *Pull) Announce(action string) { p.change(action, nil, func() {}) }

func (p *Pull) change(action string, extra object, apply func()) {
	defer p.repo.server.lock()()
	apply()
	p.emit(action, p.author, extra)
}

// Enqueue puts the pull request into a merge queue, and returns the commit that the queue wants checked.
func (p *Pull) Enqueue() string {
	defer p.repo.server.lock()()
	r, base := p.repo, p.repo.resolve(p.base)
	files, own := r.filesAt(base), r.filesAt(p.head)
	for _, name := range r.changedPaths(r.mergeBase(base, p.head), p.head) {
		if files[name] = own[name]; own[name].Hash.IsZero() {
			delete(files, name)
		}
	}
	commit := r.writeCommit(r.writeTree(files), "Merge "+p.title, Maintainer, base, p.head)
	ref := fmt.Sprintf("refs/heads/gh-readonly-queue/%s/pr-%d-%s", p.base, p.Number, base)
	r.moveRef(ref, commit, "github-merge-queue[bot]")
	r.emit("merge_group", p.author, object{
		"action":      "checks_requested",
		"merge_group": object{"head_sha": commit, "head_ref": ref, "base_sha": base, "base_ref": "refs/heads/" + p.base},
	})
	return commit
}

func (p *Pull) emit(action, sender string, extra object) {
	payload := object{"action": action, "number": p.Number, "pull_request": p.json()}
	maps.Copy(payload, extra)
	p.repo.emit("pull_request", sender, payload)
}

// followRef updates the pull requests whose branch has moved, and marks merged those whose head has reached their base.
func followRef(r *Repo, ref, _, after string) {
	branch, isBranch := strings.CutPrefix(ref, "refs/heads/")
	for _, p := range r.pulls {
		switch own := p.branch == branch && !p.fork; {
		case p.closed || !isBranch:
		case after == "" && (own || p.base == branch):
			p.closed = true
			p.emit("closed", Maintainer, nil)
		case own:
			p.synchronize(after)
		case p.base == branch && r.mergeBase(p.head, after) == p.head:
			p.closed, p.mergeCommit = true, after
			p.emit("closed", Maintainer, nil)
		}
	}
}

func init() {
	extend(func(s *Server) {
		s.onRefMoved(followRef)
		s.route("GET /repos/{owner}/{repo}/pulls", "pull_requests:read", listPulls)
		getPull := onPull(func(_ *request, p *Pull) reply { return ok(p.json()) })
		s.route("GET /repos/{owner}/{repo}/pulls/{pull_number}", "pull_requests:read|contents:read", getPull)
	})
}

func listPulls(r *request) reply {
	state, base, head := cmp.Or(r.query("state"), "open"), r.query("base"), r.query("head")
	pulls := slices.DeleteFunc(slices.Clone(r.repo.pulls), func(p *Pull) bool {
		return state != "all" && state != p.state() || base != "" && base != p.base || head != "" && head != p.headLabel()
	})
	if r.query("direction") != "asc" {
		slices.Reverse(pulls)
	}
	return paged(r, pulls, (*Pull).json)
}

func (p *Pull) state() string {
	if p.closed {
		return "closed"
	}
	return "open"
}

func (p *Pull) headLabel() string {
	if p.fork {
		return p.author + ":" + p.branch
	}
	return p.repo.Owner + ":" + p.branch
}

func (p *Pull) webURL() string { return fmt.Sprintf("%s/pull/%d", p.repo.webURL(), p.Number) }

func (p *Pull) json() object {
	r, s, address := p.repo, p.repo.server, p.repo.apiURL("pulls/%d", p.Number)
	head := object{"label": p.headLabel(), "ref": p.branch, "sha": p.head, "repo": r.json(), "user": s.userJSON(r.Owner)}
	if p.fork {
		fork := (&Repo{Owner: p.author, Name: r.Name, server: s, id: userID(p.author)}).fields()
		fork["fork"], head["repo"], head["user"] = true, fork, s.userJSON(p.author)
	}
	labels, links := []object{}, object{}
	for _, name := range p.labels {
		labels = append(labels, object{
			"id": userID(name), "node_id": nodeID("L", name), "url": address, "name": name, "description": "", "color": "ededed",
			"default": false, "archived_at": nil, "archived_by": nil,
		})
	}
	for name := range strings.FieldsSeq("self html issue comments commits statuses review_comments review_comment") {
		links[name] = object{"href": address}
	}
	opened := stamp(p.opened)
	fields := addURLs(object{
		"id": p.id, "node_id": nodeID("PR", p.id), "number": p.Number, "title": p.title, "body": orNull(p.body),
		"url": address, "html_url": p.webURL(),
		"state": p.state(), "draft": p.draft, "locked": false, "user": s.userJSON(p.author),
		"author_association": "CONTRIBUTOR", "labels": labels,
		"head": head,
		"base": object{
			"label": r.Owner + ":" + p.base, "ref": p.base, "sha": p.baseSHA, "repo": r.json(), "user": s.userJSON(r.Owner),
		},
		"created_at": opened, "updated_at": opened, "closed_at": nil, "merged_at": nil, "merged_by": nil,
		"merged":           p.mergeCommit != "",
		"merge_commit_sha": orNull(p.mergeCommit), "mergeable": nil, "mergeable_state": "unknown",
		"maintainer_can_modify": false,
		"_links":                links, "assignee": nil, "milestone": nil, "auto_merge": nil,
		"additions": 0, "deletions": 0, "changed_files": 0, "comments": 0, "review_comments": 0, "commits": 1,
	}, address, "comments commits diff issue patch review_comment review_comments statuses")
	if p.closed {
		fields["closed_at"] = opened
	}
	if p.mergeCommit != "" {
		fields["merged_at"] = opened
	}
	return fields
}
