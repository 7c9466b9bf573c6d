package github

import (
	"context"
	"fmt"
	"net/http"
)

// MaxReleaseNotes is the most bytes of notes that fit any release.
const MaxReleaseNotes = 125_000

// EnsureRelease makes the release of an existing tag unless there is one, and returns its address.
func (s *Session) EnsureRelease(ctx context.Context, tag, notes string) (string, error) {
	var release struct {
		URL string `json:"html_url"`
	}
	request := map[string]string{"tag_name": tag, "name": tag, "body": notes, "make_latest": "legacy"}
	_, err := s.call(repeatable(ctx), http.MethodPost, s.path("releases"), request, &release)
	if Status(err) == http.StatusUnprocessableEntity {
		if readErr := s.get(ctx, s.path("releases/tags/%s", escapePath(tag)), &release); !IsNotFound(readErr) {
			err = readErr
		}
	}
	if err != nil {
		return "", fmt.Errorf("make release %s of %s: %w", tag, s.repo, err)
	}
	return release.URL, nil
}
