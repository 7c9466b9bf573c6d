package train

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/format/gitignore"
	"github.com/hmarr/codeowners"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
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

func (in inspection) codeOwners(ctx context.Context, rule github.Rule) (string, error) {
	if !rule.CodeOwners {
		return "", nil
	}
	name, content, err := in.readCodeOwners(ctx)
	if name == "" || err != nil {
		return "", err
	}
	owners, err := codeowners.ParseFile(bytes.NewReader(content))
	if err != nil {
		return fmt.Sprintf("waits for %s on %s to be corrected: %v", name, in.branch, err), nil
	}
	files, err := in.session.ChangedFiles(ctx, in.base, in.Head)
	if err != nil {
		return "", err
	}
	reviewers, met := approvers(in.OpenChange, rule.DismissStale), map[int]bool{}
	for _, file := range files {
		line, err := owners.Match(file.Path)
		if err != nil {
			return "", err
		}
		if line == nil || len(line.Owners) == 0 || met[line.LineNumber] {
			continue
		}
		if met[line.LineNumber], err = in.anyOwnerAmong(ctx, line.Owners, reviewers); !met[line.LineNumber] {
			return fmt.Sprintf("needs the approval of a code owner of %s, one of %v", file.Path, line.Owners), err
		}
	}
	return "", nil
}

// readCodeOwners takes the first of the files that GitHub looks for. With none, name is empty.
func (in inspection) readCodeOwners(ctx context.Context) (name string, content []byte, err error) {
	files, err := in.session.Tree(ctx, in.base)
	if err != nil {
		return "", nil, err
	}
	for _, name := range []string{".github/CODEOWNERS", "CODEOWNERS", "docs/CODEOWNERS"} {
		if content, err := files.ReadFile(name); !errors.Is(err, fs.ErrNotExist) {
			if err == nil {
				content, err = manifest.Text(content)
			}
			return name, content, err
		}
	}
	return "", nil, nil
}

// anyOwnerAmong cannot tell who is behind an email address, which therefore approves nothing.
func (in inspection) anyOwnerAmong(ctx context.Context, owners []codeowners.Owner, reviewers []string) (bool, error) {
	var trouble error
	for _, owner := range owners {
		organization, slug, _ := strings.Cut(owner.Value, "/")
		switch {
		case owner.Type == codeowners.UsernameOwner && slices.Contains(reviewers, strings.ToLower(owner.Value)):
			return true, nil
		case owner.Type == codeowners.TeamOwner && strings.EqualFold(organization, in.session.Repo().Owner):
			members, err := in.membersAmong(ctx, slug, reviewers)
			if members > 0 {
				return true, nil
			}
			trouble = cmp.Or(trouble, err)
		}
	}
	return false, trouble
}

func (in inspection) membersAmong(ctx context.Context, team string, reviewers []string) (count int, err error) {
	if len(reviewers) == 0 {
		return 0, nil
	}
	members, err := in.session.MembersOf(ctx, team)
	for _, member := range members {
		if slices.ContainsFunc(reviewers, member.Is) {
			count++
		}
	}
	return count, err
}

func (in inspection) teamReviews(ctx context.Context, rule github.Rule) (string, error) {
	for _, wanted := range rule.Reviewers {
		if wanted.Approvals == 0 {
			continue
		}
		files, err := in.session.ChangedFiles(ctx, in.base, in.Head)
		if err != nil {
			return "", err
		}
		if !slices.ContainsFunc(files, matcherOf(wanted.Patterns)) {
			continue
		}
		teams, err := in.session.Teams(ctx)
		i := slices.IndexFunc(teams, func(team github.TeamName) bool { return team.ID == wanted.Team.ID })
		if i < 0 {
			return fmt.Sprintf("needs the approval of team %d, which the App cannot see", wanted.Team.ID), err
		}
		count, err := in.membersAmong(ctx, teams[i].Slug, approvers(in.OpenChange, rule.DismissStale))
		if count < wanted.Approvals {
			return fmt.Sprintf("has %d of %d approvals from team %s", count, wanted.Approvals, teams[i].Slug), err
		}
	}
	return "", nil
}

// matcherOf reads patterns as .gitignore does, which matches no less than fnmatch.
func matcherOf(patterns []string) func(github.ChangedFile) bool {
	parsed := make([]gitignore.Pattern, len(patterns))
	for i, pattern := range patterns {
		parsed[i] = gitignore.ParsePattern(pattern, nil)
	}
	matcher := gitignore.NewMatcher(parsed)
	return func(file github.ChangedFile) bool { return matcher.Match(strings.Split(file.Path, "/"), false) }
}
