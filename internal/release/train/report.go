package train

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/signalbox-dev/signalbox/internal/access/apply"
	"github.com/signalbox-dev/signalbox/internal/platform/github"
	"github.com/signalbox-dev/signalbox/internal/resource"
	"github.com/signalbox-dev/signalbox/internal/text/escape"
	"github.com/signalbox-dev/signalbox/internal/text/phrase"
)

// reportPatience is how long a run that has ended keeps trying to say so.
const reportPatience = 6 * time.Hour

// report tells an ended run's pull requests how it went, and removes its branches.
func (s *submitter) report(ctx context.Context) (time.Duration, error) {
	if s.run.Status.Condition(resource.Reported).Status == resource.Unknown {
		trouble := errors.Join(s.comment(ctx), s.removeBranches(ctx))
		if again := github.RetryIn(trouble); again > 0 && s.Apply.Now().Sub(s.run.Status.CompletionTime) < reportPatience {
			return again, nil
		}
		err := s.save(ctx, func(tx *apply.Tx, run *resource.ReleaseRun) error {
			if trouble != nil {
				setCondition(run, resource.Reported, resource.False, GitHubRefused, trouble.Error(), tx.Now)
			} else {
				setCondition(run, resource.Reported, resource.True, resource.Reported, "", tx.Now)
			}
			return nil
		})
		if err != nil {
			return 0, err
		}
	}
	if !s.run.Terminating() {
		return 0, nil
	}
	return 0, apply.Finalize(ctx, s.Apply, resource.RefOf(s.run), finalizer)
}

func (s *submitter) comment(ctx context.Context) (refusal error) {
	session, err := s.session(ctx, github.Permissions{"pull_requests": github.Write})
	if err != nil {
		return err
	}
	sticky := github.Sticky{Marker: "<!-- signalbox:train:" + s.run.Metadata.UID + " -->", Body: commentOn(s.run)}
	for _, change := range s.run.Status.Changes {
		err := session.KeepComment(ctx, change.Number, sticky)
		if err != nil && !github.Refused(err) {
			return err
		}
		// One locked conversation must not keep the news from the others.
		refusal = cmp.Or(refusal, err)
	}
	return refusal
}

func (s *submitter) removeBranches(ctx context.Context) error {
	if s.run.Status.Base == "" {
		return nil
	}
	session, err := s.writer(ctx)
	if err != nil {
		return err
	}
	return errors.Join(session.DeleteBranch(ctx, workBranch(s.run)), session.DeleteBranch(ctx, s.run.ScratchBranch()))
}

func commentOn(run *resource.ReleaseRun) string {
	status, end := &run.Status, run.Status.Condition(resource.Succeeded)
	var text strings.Builder
	switch {
	case end.Status == resource.True:
		fmt.Fprintf(&text, "### ✅ Released in %s\n\n%s\n", escape.Markdown(run.Tag()), status.ReleaseURL)
	case status.IsTrue(resource.Landed):
		fmt.Fprintf(&text, "### ⚠️ Landed, but not tagged: %s\n\n%s\n", end.Reason, escape.Markdown(end.Message))
	default:
		fmt.Fprintf(&text, "### ❌ Not released: %s\n\n%s\n\n", end.Reason, escape.Markdown(end.Message))
		fmt.Fprintf(&text, "The train left %s alone.", escape.Markdown(status.Project.Branch))
		if status.IsTrue(resource.Assembled) {
			fmt.Fprintf(&text, " The checks of the combined commit are on %s.", status.Commit)
		}
		text.WriteString("\n")
	}
	fmt.Fprintf(&text, "\nRun `%s` of %s, by %s.\n", run.Metadata.Name, numbersOf(status.Changes), actorOf(run))
	return text.String()
}

func actorOf(run *resource.ReleaseRun) string {
	actor := escape.Markdown(run.Status.Actor)
	if run.Status.PolicyAuthor != "" {
		actor += fmt.Sprintf(" under policy `%s` of %s", run.Spec.PolicyRef.Name, escape.Markdown(run.Status.PolicyAuthor))
	}
	return actor
}

// releaseNotes lists as many changes as fit, and counts the rest.
func releaseNotes(run *resource.ReleaseRun) string {
	const roomForTheEnd = 2000
	var text strings.Builder
	text.WriteString("## Changes\n\n")
	for i, change := range run.Status.Changes {
		author := escape.Markdown(cmp.Or(change.Author, "a deleted user"))
		line := fmt.Sprintf("- %s (#%d) by %s\n", escape.Markdown(change.Title), change.Number, author)
		if text.Len()+len(line) > github.MaxReleaseNotes-roomForTheEnd {
			fmt.Fprintf(&text, "- %s\n", phrase.AndMore(len(run.Status.Changes)-i))
			break
		}
		text.WriteString(line)
	}
	fmt.Fprintf(&text, "\nReleased by %s, in run `%s`.\n", actorOf(run), run.Metadata.Name)
	return text.String()
}
