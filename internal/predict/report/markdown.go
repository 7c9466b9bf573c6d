package report

import (
	"fmt"
	"strings"

	"github.com/signalbox-dev/signalbox/internal/predict/finding"

	"github.com/signalbox-dev/signalbox/internal/text/escape"
	"github.com/signalbox-dev/signalbox/internal/text/phrase"
)

// listReserve keeps room for notes, sources and deletions below a table that would fill the page.
const listReserve = 6 << 10

// page is a report in Markdown, before it is cut to size.
type page struct {
	outcome, intro string
	rows           []row
	sections       []section
	diffs          section
}

// markdown is the comment that another CI system would post, and so has GitHub's limit too.
func (r Report) markdown() string {
	check := "policy-validation"
	if r.Impact != nil {
		check = "policy-impact"
	}
	page := r.page(check, "", "run the check again")
	return fit(page.intro, MaxCommentBytes, append(page.sections, page.diffs)...)
}

func (r Report) page(check, commit, retry string) page {
	rows := r.rows()
	p := page{outcome: r.outcome(rows), rows: rows, diffs: diffSection(r.changes(Modified, Added, Deleted))}
	p.intro = fmt.Sprintf("### %s `%s`: %s\n", r.icon(), check, p.outcome)
	if r.Conclusion() == ConclusionNeutral {
		p.intro += "\nThis check is **advisory** here: it does not block the merge.\n"
	}
	if commit != "" {
		commit = "Commit " + cell(shortCommit(commit), maxName) + "."
	}
	if scope := joinNonEmpty(" ", cell(r.scope(), maxMessage), commit); scope != "" {
		p.intro += "\n" + scope + "\n"
	}
	if r.Impact != nil && r.Impact.DetailsURL != "" {
		p.intro += "\nDetails, for those who may read each repository: <" + r.Impact.DetailsURL + ">\n"
	}
	deleted := r.changes(Deleted)
	p.sections = []section{
		findingSection("", "", rows, row.resultCell),
		adviceSection(r.advice(rows, retry)),
		listSection("**🗑️ This change deletes "+phrase.Count(len(deleted), "object")+"**", deleted, changeRow.describe),
		listSection("**Notes**", r.notesWithUnevaluated(), func(note string) string { return note }),
		listSection("**Judged by**", r.Sources, PolicySource.describe),
		fixedSection(r.fixedRows()),
	}
	return p
}

// notesWithUnevaluated names what has no verdict, since a long table may drop those rows.
func (r Report) notesWithUnevaluated() []string {
	if names := r.unevaluated(); names != nil {
		return append([]string{"Not evaluated, or only in part: " + SomeOf(names) + "."}, r.remarks()...)
	}
	return r.remarks()
}

func (r Report) icon() string {
	switch {
	case r.Verdict.Blocks():
		return "❌"
	case r.Verdict == Warn:
		return "⚠️"
	}
	return "✅"
}

func (r row) resultCell() string {
	text := "⚠️ " + r.label()
	if r.blocks {
		text = "❌ " + r.label()
	}
	if r.Status != "" {
		text += " (" + cell(string(r.Status), maxName) + ")"
	}
	return text
}

func cell(text string, limit int) string { return escape.Markdown(escape.Cut(text, limit)) }

func findingSection(open, closing string, rows []row, result func(row) string) section {
	return section{
		open:  open + "\n| Result | Environment | Policy | Rule | Resource | Message |\n|---|---|---|---|---|---|\n",
		close: closing,
		count: len(rows),
		row: func(i int) string {
			r := rows[i]
			return "| " + strings.Join([]string{
				result(r), cell(r.environment.Name, maxName), cell(r.Policy, maxName), cell(r.Rule, maxName),
				cell(r.subject(), maxName), cell(r.Message, maxMessage),
			}, " | ") + " |\n"
		},
		omitted: func(from int) string {
			return omittedNote(len(rows)-from, "finding", " ("+tally(countResults(rows[from:]))+")")
		},
	}
}

func tally(counts map[finding.Result]int) string {
	var parts []string
	for _, result := range resultOrder() {
		if counts[result] > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", counts[result], labelOf(result)))
		}
	}
	return strings.Join(parts, ", ")
}

func omittedNote(n int, noun, detail string) string {
	return "\n" + phrase.Count(n, "more "+noun) + detail + " omitted to fit GitHub's size limit. `--output json` has everything.\n"
}

func fixedSection(rows []row) section {
	open := "\n<details><summary>✅ " + phrase.Count(len(rows), "finding") + " fixed</summary>\n"
	s := findingSection(open, "\n</details>\n", rows, func(r row) string { return "fixed (was " + r.label() + ")" })
	s.reserve = listReserve
	return s
}

func adviceSection(advice []string) section {
	s := listSection("**What to do next**", advice, nil)
	// Advice is our own Markdown.
	s.row = func(i int) string { return "- " + advice[i] + "\n" }
	return s
}

func listSection[T any](title string, items []T, describe func(T) string) section {
	return section{
		open:    "\n" + title + "\n\n",
		count:   len(items),
		row:     func(i int) string { return "- " + cell(describe(items[i]), maxMessage) + "\n" },
		omitted: func(from int) string { return omittedNote(len(items)-from, "line", "") },
		reserve: listReserve,
	}
}

func diffSection(changes []changeRow) section {
	return section{
		open:  "\n<details><summary>Rendered diff: " + tallyChanges(changes) + "</summary>\n",
		close: "\n</details>\n",
		count: len(changes),
		row: func(i int) string {
			c := changes[i]
			return "\n" + cell(c.describe()+" ("+string(c.Action)+")", maxMessage) + "\n\n" + escape.CodeBlock("diff", c.Diff)
		},
		omitted: func(from int) string { return omittedNote(len(changes)-from, "object", "") },
	}
}

func tallyChanges(changes []changeRow) string {
	counts := map[Action]int{}
	for _, change := range changes {
		counts[change.Action]++
	}
	return fmt.Sprintf("%d added, %d modified, %d deleted", counts[Added], counts[Modified], counts[Deleted])
}
