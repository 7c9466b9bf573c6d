package github

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"net/http"

	gh "github.com/google/go-github/v62/github"
)

// commitOf asks whether a revision still names the commit that it last did, which GitHub does not count
// if so. In this media type the entity tag is the commit's id, so it outlasts a token as others do not.
func (s *Session) commitOf(ctx context.Context, revision string) (string, error) {
	request, err := s.rest.NewRequest(http.MethodGet, s.path("commits/%s?per_page=1", escapePath(revision)), nil)
	if err != nil {
		return "", err
	}
	request.Header.Set("Accept", "application/vnd.github.sha")
	last, known := cached[string](s, "revision", revision)
	if known {
		request.Header.Set("If-None-Match", `"`+last+`"`)
	}
	var body bytes.Buffer
	_, err = s.do(ctx, request, &body)
	if other := (*gh.ErrorResponse)(nil); errors.As(err, &other) && other.Response.StatusCode == http.StatusNotModified {
		return last, nil
	}
	commit := struct{ SHA string }{body.String()}
	// A proxy may pass over the media type, and send the whole commit.
	if err == nil && !IsCommitID(commit.SHA) && (json.Unmarshal(body.Bytes(), &commit) != nil || !IsCommitID(commit.SHA)) {
		err = s.trouble.Note(incomplete("commit id"))
	}
	if err != nil {
		return "", err
	}
	s.remember("revision", revision, commit.SHA, len(revision))
	return commit.SHA, nil
}
