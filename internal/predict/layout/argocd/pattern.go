package argocd

import (
	"regexp"
	"strings"
)

// compilePattern reads one of Argo CD's patterns, in which * and ? cross slashes and {a,b} is a
// choice. It makes a regular expression, since a glob library can take exponential time to match.
func compilePattern(pattern string) (*regexp.Regexp, error) {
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
		case r == '*':
			text = ".*"
		case r == '?':
			text = "."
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
