package web

import (
	"cmp"
	"fmt"
	"html/template"
	"strings"
	"time"
	"unicode"

	"github.com/signalbox-dev/signalbox/internal/access/approval"
	"github.com/signalbox-dev/signalbox/internal/resource"
	"github.com/signalbox-dev/signalbox/internal/text/lazy"
	"github.com/signalbox-dev/signalbox/internal/text/phrase"
	"github.com/signalbox-dev/signalbox/internal/tracks"
)

func (s *site) functions() template.FuncMap {
	return template.FuncMap{
		"staticVersion": staticVersion,
		"maxReason":     func() int { return resource.MaxReason },
		"maxComment":    func() int { return approval.MaxComment },
		"steps":         drawSync,
		"timed":         timed,
		"outcome":       outcomeSignal,
		"taint":         taintSignal,
		"version":       versionOf,
		"path":          pathTo,
		"count":         phrase.Count,
		"join":          strings.Join,
		"subjects":      resource.JoinSubjects,
		"short":         short,
		"words":         words,
		"sentence":      sentence,
		"diff":          diffLines,
		"verdict":       verdictSignal,
		"condition":     conditionSignal,
		"health":        healthSignal,
		"day":           func(day tracks.Day) string { return day.Noon(time.UTC).Format("Jan 2") },
		"relative":      func(moment time.Time) string { return relative(moment, s.Apply.Now()) },
		"github": func(repository string, below ...any) string {
			segments := strings.Split(repository, "/")
			for _, part := range below {
				segments = append(segments, strings.Split(fmt.Sprint(part), "/")...)
			}
			return s.GitHubURL + pathTo(segments...)
		},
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

// moments finds the times that messages hold for scripts.
var moments = lazy.Regexp(`\b\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d+)?(?:Z|[+-]\d\d:\d\d)`)

// passage is some text, and the time that follows it, if any.
type passage struct {
	Text string
	Time time.Time
}

// timed splits a message at its times, so that a page can write those for people.
func timed(message string) (passages []passage) {
	from := 0
	for _, at := range moments().FindAllStringIndex(message, -1) {
		if moment, err := time.Parse(time.RFC3339, message[at[0]:at[1]]); err == nil {
			passages, from = append(passages, passage{message[from:at[0]], moment}), at[1]
		}
	}
	return append(passages, passage{Text: message[from:]})
}

func versionOf(release *resource.Release) string {
	return cmp.Or(release.Version(), release.Metadata.Name)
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
