package github

import (
	"context"
	_ "embed" // for the query
)

//go:embed thread.graphql
var threadQuery string

// Thread is where a pull request stands: of its fields, only Number, State, Merged, Head.SHA and Base are set.
type Thread struct {
	PullRequest
	// comments are all of them, if listed is set.
	comments []Comment
	listed   bool
}

// Thread reads a pull request as it is now and, if asked to, the comments that KeepCommentIn needs,
// in one query.
func (s *Session) Thread(ctx context.Context, number int, withComments bool) (Thread, error) {
	var reply struct {
		PullRequest struct {
			State, HeadRefOid, BaseRefName, BaseRefOid string
			Comments                                   *commentNodes
		}
	}
	read := s.shortcut(ctx, threadQuery, map[string]any{"number": number, "comments": withComments}, &reply)
	found := reply.PullRequest
	if !read || found.HeadRefOid == "" || found.BaseRefName == "" {
		pull, err := s.PullRequest(ctx, number)
		pull.Number = number
		return Thread{PullRequest: pull}, err
	}
	thread := Thread{PullRequest: PullRequest{
		Number: number, State: "open", Merged: found.State == "MERGED",
		Head: Branch{SHA: found.HeadRefOid}, Base: Branch{Ref: found.BaseRefName, SHA: found.BaseRefOid},
	}}
	if found.State != "OPEN" {
		thread.State = "closed"
	}
	thread.comments, thread.listed = found.Comments.all()
	return thread, nil
}

type commentNodes struct {
	PageInfo struct{ HasNextPage bool }
	Nodes    []struct {
		ID     int64 `json:"fullDatabaseId,string"`
		Body   string
		Author struct {
			Type  string `json:"__typename"`
			Login string
		}
	}
}

func (c *commentNodes) all() (comments []Comment, complete bool) {
	if c == nil || c.PageInfo.HasNextPage {
		return nil, false
	}
	for _, node := range c.Nodes {
		author := User{Login: node.Author.Login, Type: node.Author.Type}
		if author.Type == "Bot" {
			// GraphQL leaves this off.
			author.Login += "[bot]"
		}
		comments = append(comments, Comment{ID: node.ID, Body: node.Body, Author: author})
	}
	return comments, true
}
