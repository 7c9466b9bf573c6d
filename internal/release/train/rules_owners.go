package train

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"regexp"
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
	content, err := in.readCodeOwners(ctx)
	owners := parseCodeOwners(string(content))
	if len(owners) == 0 || err != nil {
		return "", err
	}
	files, err := in.session.ChangedFiles(ctx, in.base, in.Head)
	if err != nil {
		return "", err
	}
	reviewers, met := approvers(in.OpenChange, rule.DismissStale), map[int]bool{}
	for _, file := range files {
		line, err := owners.Match(spelledOut(file.Path))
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

// readCodeOwners takes the first of the files that GitHub looks for, if there is one.
func (in inspection) readCodeOwners(ctx context.Context) ([]byte, error) {
	files, err := in.session.Tree(ctx, in.base)
	if err != nil {
		return nil, err
	}
	for _, name := range []string{".github/CODEOWNERS", "CODEOWNERS", "docs/CODEOWNERS"} {
		if content, err := files.ReadFile(name); err == nil {
			return manifest.Text(content)
		} else if !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	return nil, nil
}

var (
	ownedPattern = regexp.MustCompile(`^(?:\\.|[^\s#])+`)
	// unparsed are the characters that GitHub takes in a pattern and the parser does not.
	unparsed = regexp.MustCompile(`[^\w\s*?./@+\\()-]`)
)

// spelledOut writes a path or a pattern in the characters that the parser takes.
func spelledOut(text string) string {
	return unparsed.ReplaceAllStringFunc(text, func(character string) string { return fmt.Sprintf("(%x)", character) })
}

// parseCodeOwners skips an invalid line, as GitHub does. The parser by itself would refuse the file.
func parseCodeOwners(text string) (rules codeowners.Ruleset) {
	anyAddress := codeowners.OwnerMatchFunc(func(owner string) (codeowners.Owner, error) {
		if strings.Index(owner, "@") <= 0 {
			return codeowners.Owner{}, codeowners.ErrNoMatch
		}
		return codeowners.Owner{Value: owner, Type: codeowners.EmailOwner}, nil
	})
	owners := codeowners.WithOwnerMatchers(append(slices.Clone(codeowners.DefaultOwnerMatchers), anyAddress))
	for line := range strings.Lines(text) {
		line = ownedPattern.ReplaceAllStringFunc(strings.TrimSpace(line), spelledOut)
		if parsed, _ := codeowners.ParseFile(strings.NewReader(line), owners); len(parsed) == 1 {
			parsed[0].LineNumber = len(rules)
			rules = append(rules, parsed[0])
		}
	}
	return rules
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
