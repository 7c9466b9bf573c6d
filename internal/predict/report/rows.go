package report

import (
	"cmp"
	"path"
	"path/filepath"
	"slices"

	"github.com/signalbox-dev/signalbox/internal/predict/finding"
	"github.com/signalbox-dev/signalbox/internal/text/phrase"
)

// row is a finding with what every rendering shows beside it.
type row struct {
	finding.Finding
	environment *Environment
	// blocks is set where this finding is a reason for the report to fail.
	blocks bool
}

// rows returns the findings of all environments, denials first.
func (r Report) rows() []row {
	var rows []row
	for i := range r.Environments {
		rows = append(rows, r.rowsOf(&r.Environments[i])...)
	}
	return sortRows(rows)
}

// rowsIn is rows for a report whose files are below a directory.
func (r Report) rowsIn(dir string) []row {
	rows := r.rows()
	for i, row := range rows {
		if row.File != "" && !filepath.IsAbs(row.File) {
			rows[i].File = path.Join(dir, filepath.ToSlash(row.File))
		}
	}
	return rows
}

func (r Report) rowsOf(environment *Environment) []row {
	// Only --strict makes an environment's verdict worse than its findings.
	strict := environment.Verdict == Error && VerdictOf(environment.Findings, false) != Error
	rows := make([]row, 0, len(environment.Findings))
	for _, found := range environment.Findings {
		verdict := VerdictOf([]finding.Finding{found}, strict)
		// A change of policies does not answer for what they said already.
		unchanged := r.Impact != nil && found.Status == finding.Existing && verdict != Error
		if !unchanged || verdict == Deny {
			rows = append(rows, row{Finding: found, environment: environment, blocks: verdict.Blocks() && !unchanged})
		}
	}
	return rows
}

// isBystander reports whether the finding is neither the change's doing nor in its way.
func (r row) isBystander() bool { return !r.blocks && r.Status == finding.Existing }

// split parts the findings that a change causes or is blocked by from the others. Environments that
// share one that does not block share its row.
func split(rows []row) (caused, others []row) {
	for _, each := range foldWarnings(rows) {
		if each.isBystander() {
			others = append(others, each)
		} else {
			caused = append(caused, each)
		}
	}
	return caused, others
}

// foldWarnings gives one row to a warning that several environments share.
func foldWarnings(rows []row) []row {
	var folded []row
	var sharers [][]string
	at := map[finding.Finding]int{}
	for _, row := range rows {
		key := row.Finding
		key.Namespace, key.File, key.Line = "", "", 0
		if i, seen := at[key]; seen && !row.blocks {
			sharers[i] = append(sharers[i], row.environment.Name)
			continue
		}
		at[key] = len(folded)
		folded, sharers = append(folded, row), append(sharers, []string{row.environment.Name})
	}
	for i, names := range sharers {
		if names = slices.Compact(names); len(names) > 1 {
			folded[i].environment = &Environment{Name: phrase.Some(names, 1)}
		}
	}
	return folded
}

// fixedRows returns the findings that the change has cured.
func (r Report) fixedRows() []row {
	var rows []row
	for i := range r.Environments {
		for _, finding := range r.Environments[i].Fixed {
			rows = append(rows, row{Finding: finding, environment: &r.Environments[i]})
		}
	}
	return sortRows(rows)
}

func sortRows(rows []row) []row {
	slices.SortStableFunc(rows, func(a, b row) int {
		return cmp.Or(
			cmp.Compare(a.rank(), b.rank()),
			cmp.Compare(a.environment.Name, b.environment.Name),
			cmp.Compare(a.Policy, b.Policy),
		)
	})
	return rows
}

// rank orders by result, and within a result puts what the change brought before the rest.
func (r row) rank() int {
	rank := 2 * slices.Index(resultOrder(), r.result())
	if r.Status == finding.Existing {
		rank++
	}
	return rank
}

func resultOrder() []finding.Result {
	return []finding.Result{finding.Deny, finding.Error, finding.Undecided, finding.Warn}
}

// result counts an unknown result as an error, as VerdictOf does.
func (r row) result() finding.Result {
	if slices.Contains(resultOrder(), r.Result) {
		return r.Result
	}
	return finding.Error
}

func labelOf(result finding.Result) string {
	if result == finding.Error {
		return "could not evaluate"
	}
	return string(result)
}

func (r row) label() string { return labelOf(r.result()) }

// subject names the resource and the request that the finding is about.
func (r row) subject() string {
	request := string(r.Operation)
	if r.Operation == finding.CreatePod {
		request = "create pod"
	}
	// The step says something only where the sync has several.
	if r.Result == finding.Deny && r.environment != nil && len(r.environment.Sync) > 1 {
		request = joinNonEmpty(", ", request, r.Step)
	}
	if r.Resource == "" || request == "" {
		return r.Resource
	}
	return r.Resource + " (" + request + ")"
}

func (r row) policyAndRule() string { return joinNonEmpty(" / ", r.Policy, r.Rule) }

func countResults(rows []row) map[finding.Result]int {
	counts := map[finding.Result]int{}
	for _, row := range rows {
		counts[row.result()]++
	}
	return counts
}

// changeRow is a changed object and its environment.
type changeRow struct {
	ObjectChange
	environment string
}

// changes returns the changed objects with these actions, in the order of the actions.
func (r Report) changes(actions ...Action) []changeRow {
	var rows []changeRow
	for _, action := range actions {
		for _, environment := range r.Environments {
			for _, change := range environment.Changes {
				if change.Action == action {
					rows = append(rows, changeRow{ObjectChange: change, environment: environment.Name})
				}
			}
		}
	}
	return rows
}

// namesWhere returns the names of the environments that match.
func (r Report) namesWhere(matches func(Environment) bool) []string {
	var names []string
	for _, environment := range r.Environments {
		if matches(environment) {
			names = append(names, environment.Name)
		}
	}
	return names
}
