package train

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/signalbox-dev/signalbox/internal/platform/github"
	"github.com/signalbox-dev/signalbox/internal/resource"
	"github.com/signalbox-dev/signalbox/internal/text/escape"
	"github.com/signalbox-dev/signalbox/internal/text/phrase"
)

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
		text.WriteString("\n" + searchNote(run))
	}
	fmt.Fprintf(&text, "\nRun `%s` of %s, by %s.\n", run.Metadata.Name, numbersOf(status.Changes), actorOf(run))
	return text.String()
}

// searchNote is empty if the run's own message says it all.
func searchNote(run *resource.ReleaseRun) string {
	switch search := run.Status.Search; {
	case search == nil || len(run.Status.Changes) == 1:
		return ""
	case search.Active():
		return "\nThe train is halving these changes to find the one at fault.\n"
	case search.Culprit == 0:
		return "\nThe search for the change at fault was given up: " + escape.Markdown(search.Abandoned) + ".\n"
	}
	return fmt.Sprintf("\n**The culprit is #%d.** %s\n", run.Status.Search.Culprit, evidence(run))
}

func evidence(run *resource.ReleaseRun) string {
	search, without := run.Status.Search, escape.Markdown(run.Status.Project.Branch)
	if search.Passing > 0 {
		without += " with " + numbersOf(run.Status.Changes[:search.Passing])
	}
	return fmt.Sprintf("Once it is added to %s, the result %s.", without, escape.Markdown(search.Symptom))
}

func commentToCulprit(run *resource.ReleaseRun) string {
	const comment = "### 🔎 This pull request made run `%s` fail\n\n%s The checks of that result are on %s.\n\n" +
		"Push a fix, or give it a hold label. " +
		"If policy `%s` has spent its attempts, `signalbox release retry` restores them.\n"
	failing := run.Status.Changes[run.Status.Search.Passing].Merge
	return fmt.Sprintf(comment, run.Metadata.Name, evidence(run), failing, run.Spec.PolicyRef.Name)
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
