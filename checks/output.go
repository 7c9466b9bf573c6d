package checks

// GitHub's limits. It counts some in characters, so counting bytes is always safe.
const (
	MaxCommentBytes = 65535
	MaxAnnotations  = 50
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
func (r Report) Output(check, _ string) Output {
	summary := check + ": " + string(r.Verdict)
	return Output{Conclusion: r.Conclusion(), Title: string(r.Verdict), Summary: summary, Comment: CommentMarker(check) + "\n" + summary}
}
