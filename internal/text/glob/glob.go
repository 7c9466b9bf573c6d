// Package glob matches text against the patterns of Argo CD.
package glob

import (
	"regexp"
	"strings"
)

// Compile reads a pattern, in which * and ? cross slashes and {a,b} is a
// choice. It makes a regular expression, since a glob library can take exponential time to match.
func Compile(pattern string) (*regexp.Regexp, error) { return compile(pattern, ".") }

// Match reports whether a pattern is valid and matches the text.
func Match(pattern, text string) bool { return match(pattern, ".", text) }

// MatchPath is Match, but only ** crosses slashes.
func MatchPath(pattern, text string) bool { return match(pattern, "[^/]", text) }

func match(pattern, wild, text string) bool {
	if !strings.ContainsAny(pattern, `*?[{\`) {
		return pattern == text
	}
	if pattern == "*" && wild == "." {
		return true
	}
	compiled, err := compile(pattern, wild)
	return err == nil && compiled.MatchString(text)
}

// compile takes the expression for a character that a wildcard stands for.
func compile(pattern, wild string) (*regexp.Regexp, error) {
	var expression strings.Builder
	choices, inClass, escaped := 0, false, false
	for i, r := range pattern {
		text := regexp.QuoteMeta(string(r))
		switch {
		case escaped || r == '\\':
			if escaped = !escaped; escaped {
				continue
			}
		case inClass && r == '!' && pattern[i-1] == '[':
			text = "^"
		case inClass && r == ']', !inClass && r == '[':
			text, inClass = string(r), !inClass
		case inClass:
		case strings.HasPrefix(pattern[i:], "**"):
			text = ".*"
		case r == '*':
			text = wild + "*"
		case r == '?':
			text = wild
		case r == '{':
			text, choices = "(?:", choices+1
		case r == ',' && choices > 0:
			text = "|"
		case r == '}' && choices > 0:
			text, choices = ")", choices-1
		}
		expression.WriteString(text)
	}
	return regexp.Compile("^(?s:" + expression.String() + ")$")
}
