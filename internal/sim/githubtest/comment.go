package githubtest

import (
	"fmt"
	"net/http"
	"slices"
	"time"
	"unicode/utf8"
)

const maxCommentCharacters = 65536

// Comment is a comment on a pull request.
type Comment struct {
	ID           int64
	Author, Body string
	Edits        int
	Reactions    []string

	pull    *Pull
	written time.Time
}

// comments holds a repository's comments, oldest first.
type comments struct{ all []*Comment }

// Comment has a user write a comment, and returns its id.
func (p *Pull) Comment(author, body string) int64 {
	defer p.repo.server.lock()()
	return p.addComment(author, body).ID
}

// Comments lists the pull request's comments, oldest first.
func (p *Pull) Comments() []Comment {
	defer p.repo.server.lock()()
	var copies []Comment
	for _, comment := range p.comments() {
		copies = append(copies, *comment)
	}
	return copies
}

// BotComments lists the comments that the App wrote.
func (p *Pull) BotComments() []Comment {
	return slices.DeleteFunc(p.Comments(), func(c Comment) bool { return c.Author != Bot })
}

func (p *Pull) comments() (own []*Comment) {
	for _, comment := range stateOf[comments](p.repo).all {
		if comment.pull == p {
			own = append(own, comment)
		}
	}
	return own
}

func (p *Pull) addComment(author, body string) *Comment {
	comment := &Comment{ID: p.repo.server.nextID(), Author: author, Body: body, pull: p, written: time.Now()}
	state := stateOf[comments](p.repo)
	state.all = append(state.all, comment)
	comment.emit("created")
	return comment
}

func (c *Comment) emit(action string) {
	p := c.pull
	p.repo.emit("issue_comment", c.Author, object{"action": action, "comment": c.json(), "issue": object{
		"number": p.Number, "title": p.title, "state": p.state(), "user": p.repo.server.userJSON(p.author),
		"pull_request": object{"url": p.repo.apiURL("pulls/%d", p.Number), "html_url": p.webURL()},
	}})
}

func (c *Comment) json() object {
	r := c.pull.repo
	fields := object{
		"id": c.ID, "node_id": nodeID("IC", c.ID), "body": c.Body, "user": r.server.userJSON(c.Author),
		"author_association": "NONE",
		"url":                r.apiURL("issues/comments/%d", c.ID), "issue_url": r.apiURL("issues/%d", c.pull.Number),
		"html_url":   fmt.Sprintf("%s#issuecomment-%d", c.pull.webURL(), c.ID),
		"created_at": stamp(c.written), "updated_at": stamp(c.written), "performed_via_github_app": nil,
	}
	if c.Author == Bot {
		fields["performed_via_github_app"] = r.server.appJSON(AppID, AppSlug)
	}
	return fields
}

func init() {
	const read, write = "pull_requests:read|issues:read", "pull_requests:write|issues:write"
	extend(func(s *Server) {
		// http.ServeMux takes issues/{n}/comments and issues/comments/{id} for a clash, so keep their methods apart.
		s.route("GET /repos/{owner}/{repo}/issues/{issue_number}/comments", read, onPull(func(r *request, p *Pull) reply {
			return paged(r, p.comments(), (*Comment).json)
		}))
		s.route("POST /repos/{owner}/{repo}/issues/{issue_number}/comments", write, onPull(createComment))
		s.route("PATCH /repos/{owner}/{repo}/issues/comments/{comment_id}", write, onComment(editComment))
		s.route("DELETE /repos/{owner}/{repo}/issues/comments/{comment_id}", write, onComment(deleteComment))
		s.route("POST /repos/{owner}/{repo}/issues/comments/{comment_id}/reactions", write, onComment(react))
	})
}

func onPull(handle func(*request, *Pull) reply) func(*request) reply {
	return func(r *request) reply {
		if p := r.repo.pull(max(r.number("issue_number"), r.number("pull_number"))); p != nil {
			return handle(r, p)
		}
		return notFound()
	}
}

func onComment(handle func(*request, *Comment) reply) func(*request) reply {
	return func(r *request) reply {
		all, id := stateOf[comments](r.repo).all, r.number("comment_id")
		if i := slices.IndexFunc(all, func(c *Comment) bool { return c.ID == id }); i >= 0 {
			return handle(r, all[i])
		}
		return notFound()
	}
}

func commentBody(r *request) (body string, valid bool) {
	var wanted struct{ Body string }
	valid = r.decode(&wanted) && wanted.Body != "" && utf8.RuneCountInString(wanted.Body) <= maxCommentCharacters
	return wanted.Body, valid
}

func createComment(r *request, p *Pull) reply {
	if p.mergeState().locked {
		return refuse(http.StatusForbidden, "Unable to create comment because issue is locked.")
	}
	body, valid := commentBody(r)
	if !valid {
		return invalid("Body is missing or too long (maximum is %d characters)", maxCommentCharacters)
	}
	return created(p.addComment(Bot, body).json())
}

func editComment(r *request, c *Comment) reply {
	body, valid := commentBody(r)
	if !valid {
		return invalid("Body is missing or too long (maximum is %d characters)", maxCommentCharacters)
	}
	c.Body = body
	c.Edits++
	c.emit("edited")
	return ok(c.json())
}

func deleteComment(r *request, c *Comment) reply {
	state := stateOf[comments](r.repo)
	state.all = slices.DeleteFunc(state.all, func(other *Comment) bool { return other == c })
	return noContent()
}

func react(r *request, c *Comment) reply {
	var wanted struct{ Content string }
	if !r.decode(&wanted) {
		return invalid("Problems parsing JSON")
	}
	answer := ok(object{
		"id": c.ID, "node_id": nodeID("RE", c.ID), "user": r.server.userJSON(Bot), "content": wanted.Content,
		"created_at": stamp(time.Now()),
	})
	if !slices.Contains(c.Reactions, wanted.Content) {
		c.Reactions, answer = append(c.Reactions, wanted.Content), created(answer.body)
	}
	return answer
}
