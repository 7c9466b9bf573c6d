package github

import (
	"context"
	"fmt"
	"net/http"
	"strings"
)

// Comment is a comment on a pull request or an issue.
type Comment struct {
	ID     int64  `json:"id"`
	Body   string `json:"body"`
	Author User   `json:"user"`
	Via    *struct {
		ID int64 `json:"id"`
	} `json:"performed_via_github_app"`
}

// Comments lists a pull request's comments, oldest first.
func (s *Session) Comments(ctx context.Context, number int) ([]Comment, error) {
	comments, err := list[Comment](ctx, s.client, s.path("issues/%d/comments", number))
	if err != nil {
		return nil, fmt.Errorf("list the comments on %s#%d: %w", s.repo, number, err)
	}
	return comments, nil
}

// Sticky is a comment that is edited in place.
type Sticky struct {
	// Marker is a hidden first line that tells this comment from our others. Body may start with it already.
	Marker, Body string
	// EditOnly leaves a pull request that has no such comment without one.
	EditOnly bool
}

// KeepComment leaves exactly one comment of ours that starts with the marker, and is safe to repeat.
// Someone else's copy of the marker is left alone. The session needs pull_requests: write.
func (s *Session) KeepComment(ctx context.Context, number int, sticky Sticky) error {
	return s.KeepCommentIn(ctx, Thread{PullRequest: PullRequest{Number: number}}, sticky)
}

// KeepCommentIn is KeepComment for a thread that has just been read.
func (s *Session) KeepCommentIn(ctx context.Context, thread Thread, sticky Sticky) error {
	number := thread.Number
	body := map[string]string{"body": sticky.Body}
	if !strings.HasPrefix(sticky.Body, sticky.Marker) {
		body["body"] = sticky.Marker + "\n" + sticky.Body
	}
	ours, err := s.ownComments(ctx, thread, sticky.Marker)
	switch {
	case err != nil:
		return err
	case len(ours) == 0 && !sticky.EditOnly:
		_, err = s.call(ctx, http.MethodPost, s.path("issues/%d/comments", number), body, nil)
	case len(ours) > 0 && ours[0].Body != body["body"]:
		_, err = s.call(repeatable(ctx), http.MethodPatch, s.path("issues/comments/%d", ours[0].ID), body, nil)
	}
	for i := 1; i < len(ours) && err == nil; i++ {
		duplicate := s.path("issues/comments/%d", ours[i].ID)
		if _, err = s.call(repeatable(ctx), http.MethodDelete, duplicate, nil, nil); IsNotFound(err) {
			err = nil
		}
	}
	if err != nil {
		return fmt.Errorf("comment on %s#%d: %w", s.repo, number, err)
	}
	return nil
}

func (s *Session) ownComments(ctx context.Context, thread Thread, marker string) (ours []Comment, err error) {
	if !thread.listed {
		if thread.comments, err = s.Comments(ctx, thread.Number); err != nil {
			return nil, err
		}
	}
	for _, comment := range thread.comments {
		if !strings.HasPrefix(comment.Body, marker) || !comment.Author.IsBot() {
			continue
		}
		own, err := s.app.wrote(ctx, comment)
		if err != nil {
			return nil, err
		}
		if own {
			ours = append(ours, comment)
		}
	}
	return ours, nil
}

func (a *App) wrote(ctx context.Context, comment Comment) (bool, error) {
	if comment.Via != nil {
		return comment.Via.ID == a.id, nil
	}
	identity, err := a.Identity(ctx)
	if IsNotFound(err) || err == nil && identity.Slug == "" {
		// Better to edit another App's copy of the marker than to leave an outdated result on show.
		return true, nil
	}
	return strings.EqualFold(comment.Author.Login, identity.Login()), err
}

// React puts a reaction, such as "+1" or "confused", on a comment. Doing so twice changes nothing.
func (s *Session) React(ctx context.Context, comment int64, reaction string) error {
	path := s.path("issues/comments/%d/reactions", comment)
	if _, err := s.call(repeatable(ctx), http.MethodPost, path, map[string]string{"content": reaction}, nil); err != nil {
		return fmt.Errorf("react to comment %d in %s: %w", comment, s.repo, err)
	}
	return nil
}
