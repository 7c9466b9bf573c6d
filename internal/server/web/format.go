package web

import (
	"fmt"
	"html/template"
	"strings"
	"time"
	"unicode"

	"github.com/signalbox-dev/signalbox/internal/resource"
	"github.com/signalbox-dev/signalbox/internal/text/phrase"
	"github.com/signalbox-dev/signalbox/internal/tracks"
)

func (s *site) functions() template.FuncMap {
	return template.FuncMap{
		"styleVersion": styleVersion,
		"path":         pathTo,
		"count":        phrase.Count,
		"join":         strings.Join,
		"subjects":     resource.JoinSubjects,
		"short":        short,
		"words":        words,
		"sentence":     sentence,
		"diff":         diffLines,
		"verdict":      verdictSignal,
		"condition":    conditionSignal,
		"health":       healthSignal,
		"day":          func(day tracks.Day) string { return day.Noon(time.UTC).Format("Jan 2") },
		"relative":     func(moment time.Time) string { return relative(moment, s.Apply.Now()) },
		"github": func(repository string, below ...any) string {
			segments := strings.Split(repository, "/")
			for _, part := range below {
				segments = append(segments, strings.Split(fmt.Sprint(part), "/")...)
			}
			return s.GitHubURL + pathTo(segments...)
		},
	}
}

// The aspects of a signal, which are classes in the stylesheet.
const (
	green = "green"
	amber = "amber"
	red   = "red"
	busy  = "busy"
	dark  = "dark"
)

// signal is a state as a lamp and in words, since colour alone tells some people nothing.
type signal struct{ Aspect, Label, Detail string }

// verdictSignal takes a checks.Verdict or an admission.Result.
func verdictSignal(verdict any) signal {
	switch fmt.Sprint(verdict) {
	case "pass":
		return signal{Aspect: green, Label: "Pass"}
	case "warn":
		return signal{Aspect: amber, Label: "Warn"}
	case "undecided":
		return signal{Aspect: amber, Label: "Undecided"}
	case "deny":
		return signal{Aspect: red, Label: "Deny"}
	case "skipped":
		return signal{Aspect: dark, Label: "Skipped"}
	}
	return signal{Aspect: red, Label: "Not evaluated"}
}

// conditionSignal is for a condition that is Unknown while something works, and then True or False.
func conditionSignal(object resource.Object, conditionType string) signal {
	condition := resource.StatusOf(object).Condition(conditionType)
	shown := signal{Aspect: busy, Label: words(condition.Reason), Detail: condition.Message}
	switch {
	case condition.Status == resource.True:
		shown.Aspect = green
	case condition.Status == resource.False:
		shown.Aspect = red
	case condition.Reason == "":
		shown.Label = "Starting"
	}
	return shown
}

func healthSignal(release *resource.Release) signal {
	switch health := release.Status.Condition(resource.Healthy); health.Status {
	case resource.True:
		return signal{green, "Healthy", health.Message}
	case resource.False:
		return signal{red, "Unhealthy", health.Message}
	default:
		return signal{dark, "Health unknown", health.Message}
	}
}

// words turns a reason such as WaitingForChecks into "Waiting for checks".
func words(reason string) string {
	var text strings.Builder
	for i, letter := range reason {
		if i > 0 && unicode.IsUpper(letter) {
			text.WriteByte(' ')
			letter = unicode.ToLower(letter)
		}
		text.WriteRune(letter)
	}
	return strings.NewReplacer("Git hub", "GitHub", "git hub", "GitHub").Replace(text.String())
}

// sentence gives a message a capital, unless it starts with a name such as user:author.
func sentence(message string) string {
	first, _, _ := strings.Cut(message, " ")
	notLower := func(r rune) bool { return r < 'a' || r > 'z' }
	if first == "" || strings.ContainsFunc(strings.TrimRight(first, ":,;"), notLower) {
		return message
	}
	return strings.ToUpper(message[:1]) + message[1:]
}

// short cuts a commit or a digest, and leaves any other id whole.
func short(id string) string {
	const commitDigits, digestDigits = 7, 12
	digits, isDigest := strings.CutPrefix(id, "sha256:")
	switch {
	case len(digits) < 40 || strings.Trim(digits, "0123456789abcdef") != "":
		return id
	case isDigest:
		return "sha256:" + digits[:digestDigits]
	}
	return id[:commitDigits]
}

func relative(moment, now time.Time) string {
	const day = 24 * time.Hour
	var amount string
	switch apart := moment.Sub(now).Abs(); {
	case apart < time.Minute:
		return "just now"
	case apart < time.Hour:
		amount = phrase.Count(int(apart/time.Minute), "minute")
	case apart < 2*day:
		amount = phrase.Count(int(apart/time.Hour), "hour")
	case apart < 60*day:
		amount = phrase.Count(int(apart.Round(day)/day), "day")
	default:
		return "on " + moment.UTC().Format(time.DateOnly)
	}
	if moment.After(now) {
		return "in " + amount
	}
	return amount + " ago"
}

// diffLine is a line of a unified diff. Its Kind is a class in the stylesheet.
type diffLine struct{ Kind, Text string }

func diffLines(diff string) (lines []diffLine) {
	inHunk := false
	for text := range strings.Lines(diff) {
		line := diffLine{Kind: "same", Text: strings.TrimSuffix(text, "\n")}
		switch {
		case strings.HasPrefix(text, "@@"):
			line.Kind, inHunk = "hunk", true
		case !inHunk && (strings.HasPrefix(text, "--- ") || strings.HasPrefix(text, "+++ ")):
			continue
		case text[0] == '+':
			line.Kind = "added"
		case text[0] == '-':
			line.Kind = "removed"
		}
		lines = append(lines, line)
	}
	return lines
}
