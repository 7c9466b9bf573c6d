package train

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/signalbox-dev/signalbox/internal/platform/github"
)

// commitFields gives what each rule with a pattern reads of a commit.
var commitFields = map[string]func(github.Commit) string{
	"commit_message_pattern":      func(c github.Commit) string { return strings.TrimSuffix(c.Message, "\n") },
	"commit_author_email_pattern": func(c github.Commit) string { return c.AuthorEmail },
	"committer_email_pattern":     func(c github.Commit) string { return c.CommitterEmail },
}

func isAboutCommits(rule github.Rule) bool {
	return rule.Type == "required_signatures" || commitFields[rule.Type] != nil
}

func (in inspection) commits(ctx context.Context, rule github.Rule) (string, error) {
	allows, fault := func(c github.Commit) bool { return c.Verified }, "has no verified signature"
	if field := commitFields[rule.Type]; field != nil {
		pattern, err := compilePattern(rule)
		if err != nil {
			return fmt.Sprintf("cannot be held to the pattern %q: %v", rule.Pattern, err), nil
		}
		allows = func(c github.Commit) bool { return pattern.MatchString(field(c)) != rule.Negate }
		fault = fmt.Sprintf("does not keep to the pattern %q", rule.Pattern)
	}
	commits, err := in.session.CommitsBetween(ctx, in.base, in.Head)
	for _, commit := range commits {
		if !allows(commit) {
			return fmt.Sprintf("has the commit %s, which %s", short(commit.SHA), fault), nil
		}
	}
	return "", err
}

// compilePattern uses RE2, as GitHub does.
func compilePattern(rule github.Rule) (*regexp.Regexp, error) {
	literal := regexp.QuoteMeta(rule.Pattern)
	expression, known := map[string]string{
		"starts_with": "^" + literal, "ends_with": literal + "$", "contains": literal, "regex": rule.Pattern,
	}[rule.Operator]
	if !known {
		return nil, fmt.Errorf("the operator %q is unknown", rule.Operator)
	}
	return regexp.Compile(expression)
}

func (in inspection) files(ctx context.Context, rule github.Rule) (string, error) {
	files, err := in.session.ChangedFiles(ctx, in.base, in.Head)
	isRestricted := matcherOf(rule.RestrictedPaths)
	for _, file := range files {
		hasExtension := func(extension string) bool {
			return strings.HasSuffix(file.Path, strings.TrimPrefix(extension, "*"))
		}
		switch {
		case isRestricted(file):
			return "changes " + file.Path + ", which is restricted", nil
		case file.Removed:
		case slices.ContainsFunc(rule.RestrictedExtensions, hasExtension):
			return "changes " + file.Path + ", whose extension is restricted", nil
		case rule.MaxPathLength > 0 && utf8.RuneCountInString(file.Path) > rule.MaxPathLength:
			return fmt.Sprintf("changes %s, a path of over %d characters", file.Path, rule.MaxPathLength), nil
		case rule.MaxMegabytes > 0 && file.Size > rule.MaxMegabytes<<20:
			return fmt.Sprintf("changes %s, a file of over %d MB", file.Path, rule.MaxMegabytes), nil
		}
	}
	return "", err
}

// inspectMerges ends a run whose own merge commits break a rule about commits. Those of its changes
// have been seen to keep it.
func (r requirements) inspectMerges(ctx context.Context, session *github.Session, base, combined string) error {
	in := inspection{OpenChange: github.OpenChange{Head: combined}, session: session, base: base}
	rules := slices.DeleteFunc(slices.Clone(r.rules.Others), func(rule github.Rule) bool { return !isAboutCommits(rule) })
	broken, err := in.brokenOf(ctx, rules)
	if len(broken) == 0 {
		return err
	}
	return endf(UnsupportedRule, "the train's merge %s; have the rule allow the App's merge commits", broken[0])
}
