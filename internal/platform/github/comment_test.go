package github_test

import (
	"testing"

	"github.com/signalbox-dev/signalbox/internal/platform/github"
	"github.com/signalbox-dev/signalbox/internal/sim/githubtest"
)

func TestKeepComment(t *testing.T) {
	const marker = "<!-- ours -->"
	h := newHub(t, githubtest.Options{PageSize: 2}, nil)
	pull, session := h.repo.OpenPull(githubtest.PullOptions{}), h.open(t)
	keep := func(sticky github.Sticky) []githubtest.Comment {
		t.Helper()
		sticky.Marker = marker
		if err := session.KeepComment(t.Context(), pull.Number, sticky); err != nil {
			t.Fatal(err)
		}
		return pull.BotComments()
	}
	for _, author := range []string{"author", "reviewer", "other-app[bot]"} {
		pull.Comment(author, marker+"\na copy")
	}
	if ours := keep(github.Sticky{Body: "skipped", EditOnly: true}); len(ours) != 0 {
		t.Errorf("EditOnly made %+v", ours)
	}
	first := keep(github.Sticky{Body: "red"})[0].ID
	pull.Comment(githubtest.Bot, marker+"\na duplicate")
	keep(github.Sticky{Body: "green", EditOnly: true})
	if ours := keep(github.Sticky{Body: "green"}); len(ours) != 1 || ours[0].ID != first || ours[0].Body != marker+"\ngreen" || ours[0].Edits != 1 {
		t.Errorf("got %+v, want the first comment alone, edited once", ours)
	}
	for _, comment := range pull.Comments()[:3] {
		if comment.Edits > 0 || comment.Author == githubtest.Bot {
			t.Errorf("a copy was touched: %+v", comment)
		}
	}
}
