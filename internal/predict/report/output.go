package report

import (
	"path/filepath"

	"github.com/signalbox-dev/signalbox/internal/text/escape"
)

// GitHub's limits. It counts some in characters, so counting bytes is always safe.
const (
	MaxCommentBytes = 65535
	MaxAnnotations  = 50
	maxTitle        = 255
)

// Conclusion is how a check run ends, in GitHub's words.
type Conclusion string

// The conclusions that a report can have.
const (
	ConclusionSuccess Conclusion = "success"
	ConclusionFailure Conclusion = "failure"
	ConclusionNeutral Conclusion = "neutral"
	ConclusionSkipped Conclusion = "skipped"
)

// Output is everything that GitHub shows of a finished check, each part within its limit.
type Output struct {
	Conclusion Conclusion
	// Title, Summary, Text and Annotations are the check run's.
	Title, Summary, Text string
	Annotations          []Annotation
	// Comment starts with the check's CommentMarker.
	Comment string
}

// Annotation marks a line of the pull request.
type Annotation struct {
	Path string
	Line int
	// Level is "failure", "warning" or "notice".
	Level          string
	Title, Message string
}

// CommentMarker is the first line of a check's comment, by which the comment is found again.
func CommentMarker(check string) string { return "<!-- signalbox:" + check + " -->" }

// Conclusion is failure if anything blocks, and neutral if all that blocks is advisory.
func (r Report) Conclusion() Conclusion {
	switch {
	case r.Verdict == Skipped:
		return ConclusionSkipped
	case !r.Verdict.Blocks():
		return ConclusionSuccess
	case r.onlyAdvisoryBlocks():
		return ConclusionNeutral
	}
	return ConclusionFailure
}

func (r Report) onlyAdvisoryBlocks() bool {
	if r.Impact != nil {
		return r.Impact.Advisory
	}
	found := false
	for _, environment := range r.Environments {
		if environment.Verdict.Blocks() {
			if !environment.Advisory {
				return false
			}
			found = true
		}
	}
	return found
}

// Output renders the report for GitHub as the result of the named check on a commit.
// The link, which may be empty, is to the run's page.
func (r Report) Output(check, commit, link string) Output {
	page := r.page(check, commit, link, "comment `/retest "+check+"`")
	marker := CommentMarker(check) + "\n"
	return Output{
		Conclusion:  r.Conclusion(),
		Title:       escape.Cut(capitalize(page.outcome), maxTitle),
		Summary:     fit(page.intro, MaxCommentBytes, page.sections...),
		Text:        fit("", MaxCommentBytes, page.diffs),
		Annotations: annotate(page.rows, MaxAnnotations),
		Comment:     fit(marker+page.intro, page.limit, append(page.sections, page.diffs)...),
	}
}

// annotate marks the gravest findings that have a line. Environments that share a cause, as they
// do with a shared base, share one annotation.
func annotate(rows []row, most int) []Annotation {
	type cause struct {
		Annotation
		resource string
	}
	var causes []cause
	environments := map[cause][]string{}
	for _, row := range rows {
		if row.Line < 1 || !filepath.IsLocal(row.File) {
			continue
		}
		key := cause{resource: row.subject(), Annotation: Annotation{
			Path: row.File, Line: row.Line, Level: row.annotationLevel(),
			Title:   escape.Cut(escape.Line(row.label()+": "+row.policyAndRule()), maxTitle),
			Message: escape.Cut(escape.Line(row.Message), maxMessage),
		}}
		if environments[key] == nil {
			causes = append(causes, key)
		}
		environments[key] = append(environments[key], row.environment.Name)
	}
	annotations := make([]Annotation, min(len(causes), most))
	for i := range annotations {
		annotations[i] = causes[i].Annotation
		where := joinNonEmpty(" in ", causes[i].resource, SomeOf(environments[causes[i]]))
		annotations[i].Message += "\n" + escape.Cut(escape.Line(where), maxMessage)
	}
	return annotations
}

func (r row) annotationLevel() string {
	if r.blocks && !r.environment.Advisory {
		return "failure"
	}
	return "warning"
}
