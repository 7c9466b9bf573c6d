package train

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/signalbox-dev/signalbox/internal/platform/github"
	"github.com/signalbox-dev/signalbox/internal/text/phrase"
)

// approvers lists who approves of a change: of its present head, or of any.
func approvers(change github.OpenChange, ofHead bool) (logins []string) {
	for _, approval := range change.Approvals {
		if !ofHead || approval.Commit == change.Head {
			logins = append(logins, strings.ToLower(approval.Reviewer))
		}
	}
	return logins
}

// reviewProblems counts approvals. A project's must be of the head that is released; a rule's only if it says so.
func (r requirements) reviewProblems(change github.OpenChange) []string {
	if change.ChangesRequested {
		return []string{"has a review that requests changes"}
	}
	var neededOfHead, needed int
	for _, project := range r.projects {
		neededOfHead = max(neededOfHead, project.RequiredApprovals)
	}
	for _, rule := range r.rules.Others {
		count := rule.Approvals
		if count > 0 && rule.ExtraForCopilot && strings.HasPrefix(strings.ToLower(change.Author), "copilot") {
			count++
		}
		if needed = max(needed, count); rule.DismissStale {
			neededOfHead = max(neededOfHead, count)
		}
	}
	all, ofHead := len(change.Approvals), len(approvers(change, true))
	switch {
	case ofHead < neededOfHead && ofHead < all:
		return []string{fmt.Sprintf("has %d of %d approving reviews since its last push", ofHead, neededOfHead)}
	case all < max(needed, neededOfHead):
		return []string{fmt.Sprintf("has %d of %d approving reviews", all, max(needed, neededOfHead))}
	case change.ReviewRequired:
		return []string{"lacks a required review"}
	}
	return nil
}

func (in inspection) lastPush(ctx context.Context, rule github.Rule) (string, error) {
	const unapproved = "needs its last push approved by someone other than the pusher"
	reviewers := approvers(in.OpenChange, true)
	switch {
	case !rule.LastPushApproval || len(reviewers) > 1:
		return "", nil
	case len(reviewers) == 0:
		return unapproved, nil
	}
	pushers, err := in.session.Pushers(ctx, in.Branch, in.Head)
	if len(pushers) == 0 {
		return "needs a second approval, as GitHub does not say who pushed last", err
	}
	if slices.ContainsFunc(pushers, github.User{Login: reviewers[0]}.Is) {
		return unapproved, nil
	}
	return "", nil
}

func (in inspection) threads(ctx context.Context, rule github.Rule) (string, error) {
	if !rule.ResolvedThreads {
		return "", nil
	}
	unresolved, err := in.session.UnresolvedThreads(ctx, in.Number)
	if unresolved == 0 {
		return "", err
	}
	return "has " + phrase.Count(unresolved, "unresolved conversation"), nil
}
