package predict

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/signalbox-dev/signalbox/internal/predict/admission"
	"github.com/signalbox-dev/signalbox/internal/predict/finding"
	"github.com/signalbox-dev/signalbox/internal/predict/layout"
	"github.com/signalbox-dev/signalbox/internal/predict/neighbours"
	"github.com/signalbox-dev/signalbox/internal/predict/report"
	"github.com/signalbox-dev/signalbox/internal/text/phrase"
)

// warnOfSharing warns of the environment's objects that another environment sends to the same cluster.
func warnOfSharing(environment *layout.Environment, around *neighbours.Around, outcome admission.Outcome) {
	// Only a cluster that has judged the objects has said which of them are namespaced.
	if slices.ContainsFunc(outcome.Findings, finding.Finding.IsTrouble) {
		return
	}
	owners := map[admission.Key][]string{}
	for _, other := range around.Neighbours {
		if other.After != nil && other.Environment != "" && !other.Incidental {
			owners[other.Key] = append(owners[other.Key], other.Environment)
		}
	}
	release := neighbours.ReleaseOf(environment)
	for i, object := range environment.Objects {
		key := around.Scopes.Key(object, environment.Namespace)
		if len(owners[key]) == 0 || release.IsIncidental(object) {
			continue
		}
		named := strings.Join(owners[key], ", ")
		if more := around.Owners[key] - len(owners[key]); more > 0 {
			named += " " + phrase.AndMore(more)
		}
		const format = "also owned by %s, so each sync overwrites the other's; rename it or keep it in one environment"
		outcome.ByObject[i] = append(outcome.ByObject[i], finding.Finding{
			Result: finding.Warn, Policy: "ownership", Rule: "one-owner", Message: fmt.Sprintf(format, named),
			Resource: object.Ref(), Namespace: outcome.Resources[i].Namespace, File: object.File, Line: object.Line,
		})
	}
}

// withMoves tells the objects that move to another environment from those that an environment deletes.
func (r *run) withMoves(changes []report.ObjectChange, environment *layout.Environment) []report.ObjectChange {
	if !slices.ContainsFunc(changes, func(change report.ObjectChange) bool { return change.Action == report.Deleted }) {
		return changes
	}
	heirs := map[[2]string]string{}
	for _, other := range slices.Backward(r.index.Around(environment, neighbours.Bundle{}).Neighbours) {
		if other.TakesOver() {
			heirs[[2]string{other.After.Ref(), other.Key.Namespace}] = other.Environment
		}
	}
	for i, change := range changes {
		heir := cmp.Or(heirs[[2]string{change.Resource, change.Namespace}], heirs[[2]string{change.Resource}])
		if change.Action == report.Deleted && heir != "" {
			changes[i].Action, changes[i].To = report.Moved, heir
		}
	}
	return changes
}
