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
)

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
