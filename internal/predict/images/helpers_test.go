package images_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/signalbox-dev/signalbox/internal/platform/oci"
	"github.com/signalbox-dev/signalbox/internal/predict/admission"
	"github.com/signalbox-dev/signalbox/internal/predict/images"
)

// open starts a session that is in no hurry, unless the options say so.
func open(t *testing.T, client oci.Options, options images.Options) *images.Session {
	options.Client = func() *oci.Client { return oci.New(client) }
	if options.Deadline == 0 {
		options.Deadline = time.Minute
	}
	session := images.NewSession(t.Context(), options)
	t.Cleanup(session.Close)
	return session
}

func allowing(entries ...string) images.Options {
	return images.Options{Allowed: func(string) images.Allowance { return entries }}
}

func examine(t *testing.T, session *images.Session, pulls ...admission.Pull) images.Review {
	return images.Examine(pulls, func(questions []admission.Question) []admission.Reply {
		return session.Ask(t.Context(), "", questions)
	})
}

// said spells a review, with a line for each fault and gap.
func said(review images.Review) string {
	var lines []string
	for _, fault := range review.Faults {
		lines = append(lines, fmt.Sprint(fault.Result, " ", fault.Rule, ": ", fault.Message))
	}
	for _, gap := range review.Gaps {
		lines = append(lines, fmt.Sprint(gap.Presence, ": ", gap.Why))
	}
	return strings.Join(lines, "\n")
}

// expect takes the start of a review's one line and, after a bar, some more of it; or "" for no line.
func expect(t *testing.T, review images.Review, want string) {
	t.Helper()
	start, text, _ := strings.Cut(want, " | ")
	got := said(review)
	if !strings.HasPrefix(got, start) || !strings.Contains(got, text) || strings.Contains(got, "\n") || want == "" && got != "" {
		t.Errorf("got %q, want %q", got, want)
	}
}

func pull(image string, platforms ...admission.Platform) admission.Pull {
	return admission.Pull{Image: image, Platforms: platforms}
}
