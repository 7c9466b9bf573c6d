package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mattn/go-runewidth"

	"github.com/signalbox-dev/signalbox/internal/predict/finding"
	"github.com/signalbox-dev/signalbox/internal/text/escape"
	"github.com/signalbox-dev/signalbox/internal/text/phrase"
)

// ANSI graphic renditions.
const (
	bold   = "1"
	dim    = "2"
	red    = "31"
	green  = "32"
	yellow = "33"
)

const (
	gutter = "  "
	// minMessageWidth is the narrowest message column worth having beside the others.
	minMessageWidth = 50
	minWidth        = 20
	// screenful is how many lines a terminal shows before those at the top scroll away.
	screenful = 20
)

// terminal builds a report for a person at a terminal or reading a log.
type terminal struct {
	Style
	strings.Builder
}

// tableRow is a finding as printable cells, of which the first is its result.
type tableRow struct {
	cells          []string
	message, place string
	color          string
}

func (r Report) table(style Style) string {
	t := &terminal{Style: style}
	if t.Width > 0 {
		t.Width = max(t.Width, minWidth)
	}
	rows := r.rows()
	verdict := strings.ToUpper(string(r.Verdict.known())) + ": " + r.conclusion(rows)
	t.paragraph(verdict, bold+";"+colorOf(r.Verdict))
	t.paragraph(r.scope(), dim)
	t.effects(r.effects())
	// The findings that the change causes come first. A log has every row, and a screen folds them.
	shown := slices.Concat(rows, r.fixedRows())
	if t.Width > 0 && len(shown) > screenful {
		shown = foldWarnings(shown)
	}
	isOld := func(r row) bool { return r.isBystander() || r.Status == finding.Fixed }
	isNew := func(r row) bool { return !isOld(r) }
	t.findings(slices.Concat(slices.DeleteFunc(slices.Clone(shown), isOld), slices.DeleteFunc(shown, isNew)))
	if changes := r.changes(Added, Modified, Moved, Deleted); changes != nil {
		t.paragraph("Objects: "+tallyChanges(changes)+". --output markdown shows the diff.", "")
	}
	if passed := r.namesWhere(func(e Environment) bool { return e.Verdict == Pass && !e.Removed }); passed != nil {
		t.paragraph("Passed: "+SomeOf(passed)+".", "")
	}
	for _, remark := range slices.Concat(r.remarks(), r.advice(rows, "run the check again")) {
		t.paragraph(remark, "")
	}
	for _, source := range r.Sources {
		t.paragraph(source.describe(), dim)
	}
	if strings.Count(t.String(), "\n") > screenful {
		t.paragraph(verdict, bold+";"+colorOf(r.Verdict))
	}
	// GitHub Actions and Azure Pipelines obey these anywhere in a line of a log.
	return strings.NewReplacer("##[", "# [", "##vso[", "# vso[").Replace(t.String())
}

// effects lists every deletion, and a screenful of the rest.
func (t *terminal) effects(effects []effect) {
	if len(effects) > 0 {
		t.WriteString("\n")
	}
	left := 0
	for i, each := range effects {
		switch {
		case each.kind == deletion:
			t.paragraph(each.describe(), yellow)
		case i < screenful:
			t.paragraph(each.describe(), "")
		default:
			left++
		}
	}
	if left > 0 {
		t.paragraph("… "+phrase.AndMore(left)+".", dim)
	}
	t.WriteString("\n")
}

func colorOf(verdict Verdict) string {
	switch {
	case verdict.Blocks():
		return red
	case verdict == Warn:
		return yellow
	}
	return green
}

func (r row) tableRow() tableRow {
	result, color := r.label(), yellow
	if r.blocks {
		color = red
	}
	if r.Status == finding.Fixed {
		result, color = "fixed", green
	} else if r.Status != "" {
		result += " (" + string(r.Status) + ")"
	}
	cells := []string{result, r.environment.Name, r.Policy, r.Rule, r.subject()}
	for i, text := range cells {
		if cells[i] = escape.Line(escape.Cut(text, maxName)); cells[i] == "" {
			cells[i] = "-"
		}
	}
	place := r.File
	if r.Line > 0 {
		place = fmt.Sprintf("%s:%d", r.File, r.Line)
	}
	return tableRow{cells: cells, message: escape.Line(r.Message), place: escape.Line(place), color: color}
}

// findings uses the widest layout that fits: the message as a last column, the message below
// the columns, or no columns at all.
func (t *terminal) findings(rows []row) {
	if len(rows) == 0 {
		return
	}
	table := []tableRow{{cells: []string{"RESULT", "ENVIRONMENT", "POLICY", "RULE", "RESOURCE"}, color: bold}}
	for _, row := range rows {
		table = append(table, row.tableRow())
	}
	widths, total := columnWidths(table)
	switch {
	case t.Width == 0 || total+minMessageWidth <= t.Width:
		table[0].message = "MESSAGE"
		for _, row := range table {
			t.WriteString(t.columns(row, widths))
			place := strings.TrimPrefix("("+row.place+")", "()")
			t.wrapped(joinNonEmpty(" ", row.message, place), "", strings.Repeat(" ", total), "")
		}
	case total-len(gutter) <= t.Width:
		for _, row := range table {
			t.WriteString(strings.TrimRight(t.columns(row, widths), " ") + "\n")
			t.details(row)
		}
	default:
		t.stacked(table[1:])
	}
	t.WriteString("\n")
}

func columnWidths(table []tableRow) (widths []int, total int) {
	widths = make([]int, len(table[0].cells))
	for column := range widths {
		for _, row := range table {
			widths[column] = max(widths[column], runewidth.StringWidth(row.cells[column]))
		}
		total += widths[column] + len(gutter)
	}
	return widths, total
}

func (t *terminal) columns(row tableRow, widths []int) string {
	line := t.paint(runewidth.FillRight(row.cells[0], widths[0]), row.color) + gutter
	for i := 1; i < len(widths); i++ {
		line += runewidth.FillRight(row.cells[i], widths[i]) + gutter
	}
	return line
}

func (t *terminal) stacked(table []tableRow) {
	for i, row := range table {
		if i > 0 {
			t.WriteString("\n")
		}
		cells := row.cells
		t.paragraph(cells[0]+" · "+cells[1]+strings.TrimSuffix(" · "+cells[4], " · -"), row.color)
		t.wrapped(cells[2]+strings.TrimSuffix(" / "+cells[3], " / -"), gutter, gutter, bold)
		t.details(row)
	}
}

func (t *terminal) details(row tableRow) {
	if row.message != "" {
		t.wrapped(row.message, gutter, gutter, "")
	}
	if row.place != "" {
		t.wrapped("at "+row.place, gutter, gutter, dim)
	}
}

func (t *terminal) paragraph(text, color string) {
	if text == "" {
		return
	}
	// GitHub Actions obeys a log line that starts like this.
	if strings.HasPrefix(strings.TrimSpace(text), "::") {
		text = "Note: " + text
	}
	t.wrapped(escape.Line(text), "", gutter, color)
}

// wrapped writes text after first, and what does not fit on further lines after indent.
func (t *terminal) wrapped(text, first, indent, color string) {
	lines := []string{text}
	if t.Width > 0 {
		lines = wrap(text, t.Width-len(indent))
	}
	for _, line := range lines {
		t.WriteString(first + t.paint(line, color) + "\n")
		first = indent
	}
}

func (t *terminal) paint(text, color string) string {
	if !t.Color || color == "" {
		return text
	}
	return "\x1b[" + color + "m" + text + "\x1b[0m"
}

// wrap breaks text between words, and inside a word that is wider than a line.
func wrap(text string, width int) []string {
	lines, used := []string{""}, 0
	for word := range strings.FieldsSeq(text) {
		for piece := range strings.SplitSeq(runewidth.Wrap(word, width), "\n") {
			size, last := runewidth.StringWidth(piece), len(lines)-1
			switch {
			case lines[last] == "":
				lines[last], used = piece, size
			case used+1+size <= width:
				lines[last], used = lines[last]+" "+piece, used+1+size
			default:
				lines, used = append(lines, piece), size
			}
		}
	}
	return lines
}
