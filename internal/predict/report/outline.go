package report

import "github.com/signalbox-dev/signalbox/internal/predict/finding"

// Outline is a report in the words and order of its other renderings, for a page to lay out.
// Nothing in it is escaped or cut.
type Outline struct {
	Outcome, Scope                      string
	Findings, Fixed                     []OutlineRow
	Advice, Deletions, Remarks, Sources []string
	// Effects say what merging would do, the weightiest first.
	Effects []string
}

// OutlineRow is a finding with what is shown beside it.
type OutlineRow struct {
	finding.Finding
	Environment, Label, Subject, PolicyAndRule string
}

// Outline words the report. Retry says how to run the check again.
func (r Report) Outline(retry string) Outline {
	rows := r.rows()
	outline := Outline{
		Outcome: capitalize(r.outcome(rows)), Scope: r.scope(),
		Findings: outlineRows(rows), Fixed: outlineRows(r.fixedRows()),
		Advice: r.advice(rows, retry), Remarks: r.remarks(),
	}
	for _, change := range r.changes(Deleted) {
		outline.Deletions = append(outline.Deletions, change.describe())
	}
	for _, effect := range r.effects() {
		outline.Effects = append(outline.Effects, effect.describe())
	}
	for _, source := range r.Sources {
		outline.Sources = append(outline.Sources, source.describe())
	}
	return outline
}

func outlineRows(rows []row) []OutlineRow {
	outlined := make([]OutlineRow, len(rows))
	for i, row := range rows {
		outlined[i] = OutlineRow{row.Finding, row.environment.Name, row.label(), row.subject(), row.policyAndRule()}
	}
	return outlined
}
