package handlers

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/signalbox-dev/signalbox/checks/runner"
	"github.com/signalbox-dev/signalbox/internal/platform/github"
	"github.com/signalbox-dev/signalbox/internal/platform/store"
)

// Bounds on what one comment can ask for.
const (
	maxRetests   = 10
	maxCheckName = 100
)

func (w *Webhook) listenToComments() { w.Listen(w.comment, "issue_comment.created") }

func (w *Webhook) comment(ctx context.Context, tx *store.Tx, event github.Event) error {
	names := retests(event.Comment.Body)
	if len(names) == 0 || event.Issue.PullRequest == nil || event.Sender.IsBot() || event.Comment.Author.IsBot() {
		return nil
	}
	return w.checks.Retest(ctx, tx, runner.Retest{
		Repo: event.Repo(), Pull: event.Issue.Number, Comment: event.Comment.ID,
		Login: cmp.Or(event.Sender.Login, event.Comment.Author.Login), Checks: names,
	})
}

// retests lists the checks that a comment asks for, with "" for all. A command is a line that starts
// with /retest, outside a code block. Pipelines as Code ends its names with a "-", which is dropped.
func retests(comment string) []string {
	var names []string
	fenced := false
	for line := range strings.Lines(comment) {
		words := strings.Fields(line)
		switch {
		case len(words) == 0:
		case strings.HasPrefix(words[0], "```") || strings.HasPrefix(words[0], "~~~"):
			// A line that closes what it opens is inline code.
			fenced = fenced != (strings.Count(strings.TrimLeft(line, "` \t"), "```") == 0)
		case fenced || words[0] != "/retest":
		case len(words) == 1:
			return []string{""}
		default:
			for _, word := range words[1:] {
				name := strings.TrimSuffix(word, "-")
				if name != "" && len(name) <= maxCheckName && len(names) < maxRetests && !slices.Contains(names, name) {
					names = append(names, name)
				}
			}
		}
	}
	return names
}
