package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/signalbox-dev/signalbox/internal/predict/finding"
	"github.com/signalbox-dev/signalbox/internal/text/escape"
	"github.com/signalbox-dev/signalbox/internal/text/phrase"
)

const (
	// listReserve keeps room for notes and sources below a table that would fill the page.
	listReserve = 6 << 10
	// maxGlance bounds what a green comment shows before its first fold, and maxEffects the part of any
	// comment that says what the merge does.
	maxGlance, maxEffects = 1900, 1100
	// maxGreenBytes bounds a green comment with its folds. The check's page has the rest.
	maxGreenBytes = 24 << 10
)

// page is a report in Markdown, before it is cut to size.
type page struct {
	outcome, intro string
	rows           []row
	// limit is that of a comment.
	limit    int
	sections []section
	diffs    section
}

// markdown is the comment that another CI system would post, and so has GitHub's limit too.
func (r Report) markdown() string {
	check := "policy-validation"
	if r.Impact != nil {
		check = "policy-impact"
	}
	page := r.page(check, "", "", "run the check again")
	return fit(page.intro, page.limit, append(page.sections, page.diffs)...)
}

func (r Report) page(check, commit, link, retry string) page {
	rows := r.rows()
	p := page{outcome: r.outcome(rows), rows: rows, limit: MaxCommentBytes}
	p.diffs = diffSection(r.changes(Modified, Added, Deleted))
	p.intro = fmt.Sprintf("### %s `%s`: %s\n", r.icon(), check, p.outcome)
	if r.Conclusion() == ConclusionNeutral {
		p.intro += "\nThis check is **advisory** here: it does not block the merge.\n"
	}
	if commit != "" {
		commit = "Commit " + cell(shortCommit(commit), maxName) + "."
	}
	if link != "" && r.Impact == nil {
		link = "[Details](<" + link + ">)"
	} else {
		link = ""
	}
	if scope := joinNonEmpty(" ", cell(r.scope(), maxName), commit, link); scope != "" {
		p.intro += "\n" + scope + "\n"
	}
	if r.Impact != nil && r.Impact.DetailsURL != "" {
		p.intro += "\nDetails, for those who may read each repository: <" + r.Impact.DetailsURL + ">\n"
	}
	p.intro += effectList(r.effects())
	caused, others := split(rows)
	advice := adviceSection(r.advice(rows, retry))
	if r.Verdict.Blocks() {
		p.sections = []section{findingSection("", "", caused, row.resultCell), advice}
	} else {
		glance, shown := glanceAt(caused, maxGlance-len(p.intro))
		p.intro, p.limit, others = p.intro+glance, maxGreenBytes, slices.Concat(caused[shown:], others)
	}
	remarks := r.notesWithUnevaluated()
	for _, source := range r.Sources {
		remarks = append(remarks, source.describe())
	}
	p.sections = append(p.sections, otherFindings(others), fixedSection(r.fixedRows()), noteSection(remarks))
	return p
}

// effectList says what the merge does, as far as that is quick to read. Deletions are kept first.
func effectList(effects []effect) string {
	lines, room, left := make([]string, len(effects)), maxEffects, len(effects)
	for _, kind := range []effectKind{deletion, newImage, addition, edit} {
		// No kind takes all the room.
		share := room * 3 / 4
		for i, each := range effects {
			if each.kind != kind || share <= 0 {
				continue
			}
			line := "- " + shortCell(each.describe()) + "\n"
			if kind == deletion {
				line = "- 🗑️" + line[1:]
			}
			if share -= len(line); len(line) <= room {
				lines[i], room, left = line, room-len(line), left-1
			}
		}
	}
	more := ""
	if left > 0 {
		more = "- … " + phrase.AndMore(left) + ", in the diff below\n"
	}
	if len(effects) == 0 {
		return ""
	}
	return "\n" + strings.Join(lines, "") + more
}

// shortCell counts the bytes of the escaped text, which may be many times its characters.
func shortCell(text string) string {
	const maxBytes = 300
	for limit := maxName; ; limit = limit * 3 / 4 {
		if short := cell(text, limit); len(short) <= maxBytes {
			return short
		}
	}
}

// glanceAt is a table of as many findings as there is room for.
func glanceAt(rows []row, room int) (table string, shown int) {
	all := findingSection("", "", rows, row.resultCell)
	var kept []string
	if all.take(&kept, room-len(all.open)) == 0 {
		return "", 0
	}
	return all.open + strings.Join(kept, ""), len(kept)
}

const closeFold = "\n</details>\n"

func openFold(summary string) string { return "\n<details><summary>" + summary + "</summary>\n" }

func otherFindings(rows []row) section {
	summary := phrase.Count(len(rows), "other finding")
	if caused := len(slices.DeleteFunc(slices.Clone(rows), row.isBystander)); caused == 0 {
		summary = phrase.Count(len(rows), "finding") + " that this change did not cause"
	}
	return findingSection(openFold("⚠️ "+summary), closeFold, rows, row.resultCell)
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
	const rest = " omitted. The check's page and `--output json` have everything.\n"
	return "\n" + phrase.Count(n, "more "+noun) + detail + rest
}

func fixedSection(rows []row) section {
	open := openFold("✅ " + phrase.Count(len(rows), "finding") + " fixed")
	s := findingSection(open, closeFold, rows, func(r row) string { return "fixed (was " + r.label() + ")" })
	s.reserve = listReserve
	return s
}

func adviceSection(advice []string) section {
	// Advice is our own Markdown.
	return listSection("\n**What to do next**\n", "", advice, func(text string) string { return text })
}

func noteSection(notes []string) section {
	return listSection(openFold("Notes"), closeFold, notes, func(text string) string { return cell(text, maxMessage) })
}

func listSection(open, closing string, items []string, markdown func(string) string) section {
	return section{
		open:    open + "\n",
		close:   closing,
		count:   len(items),
		row:     func(i int) string { return "- " + markdown(items[i]) + "\n" },
		omitted: func(from int) string { return omittedNote(len(items)-from, "line", "") },
		reserve: listReserve,
	}
}

func diffSection(changes []changeRow) section {
	return section{
		open:  openFold("Rendered diff: " + tallyChanges(changes)),
		close: closeFold,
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
