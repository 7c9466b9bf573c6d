package handlers

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"github.com/signalbox-dev/signalbox/checks/runner"
	"github.com/signalbox-dev/signalbox/internal/sim/githubtest"
	"github.com/signalbox-dev/signalbox/internal/sim/githubtest/strict"
)

var retestComments = map[string][]string{
	"/retest":                          {""},
	"  /retest \r\n":                   {""},
	"/retest policy-validation-":       {"policy-validation"},
	"Fixed.\r\n/retest a\r\n/retest b": {"a", "b"},
	"/retest a a-":                     {"a"},
	"/retest a\n/retest":               {""},
	"```x```\n/retest":                 {""},
	"```\nlog\n```\n/retest":           {""},
	"```sh\n/retest\n```":              nil,
	"> /retest":                        nil,
	"please /retest":                   nil,
	"/retesting":                       nil,
}

func TestRetests(t *testing.T) {
	for comment, want := range retestComments {
		if got := retests(comment); !slices.Equal(got, want) {
			t.Errorf("%q: got %q, want %q", comment, got, want)
		}
	}
}

func FuzzRetests(f *testing.F) {
	for comment := range retestComments {
		f.Add(comment)
	}
	f.Fuzz(func(t *testing.T, comment string) {
		if names := retests(comment); len(names) > maxRetests || len(names) > 0 && !strings.Contains(comment, "/retest") {
			t.Errorf("%q gave %q", comment, names)
		}
	})
}

func TestFault05Retest(t *testing.T) {
	t.Parallel()
	r := newRig(t, rigOptions{more: []runner.Check{&linter{name: "other"}}})
	r.repo.SetRole("reader", "triage")
	r.repo.SetRole("writer", "write")
	r.repo.SetRole("helper[bot]", "write")
	pull := r.open(bad)
	r.expectRuns(pull.Head(), 1)

	for _, login := range []string{"reader", "stranger", "helper[bot]"} {
		pull.Comment(login, "/retest")
	}
	pull.Comment("author", "/retest absent")
	for _, swap := range [][2]string{{`"action":"created"`, `"action":"edited"`}, {`"pull_request":`, `"milestone":`}} {
		event := eventOf(t, r.capture(func() { pull.Comment("author", "/retest") }), "issue_comment")
		event.Payload = bytes.Replace(event.Payload, []byte(swap[0]), []byte(swap[1]), 1)
		r.hub.Send(t.Context(), event)
	}
	r.expectRuns(pull.Head(), 1)

	await, release := r.linter.stall(t, false)
	pull.Comment("author", "/retest lint-")
	await()
	if others := r.repo.CheckRuns(pull.Head(), "other"); len(others) != 1 {
		t.Errorf("the check that was not named has %d runs", len(others))
	}
	pull.Comment("writer", "/retest")
	r.hub.Flush()
	release()
	strict.Concluded(t, r.repo, pull.Head(), "other", 2)
	r.expectRuns(pull.Head(), 3)

	var reactions []string
	for _, comment := range pull.Comments() {
		if comment.Author != githubtest.Bot {
			reactions = append(reactions, strings.Join(comment.Reactions, " "))
		}
	}
	if want := []string{"", "", "", "confused", "", "", "+1", "+1"}; !slices.Equal(reactions, want) {
		t.Errorf("got the reactions %q, want %q", reactions, want)
	}
}
