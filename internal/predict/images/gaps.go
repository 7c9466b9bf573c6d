package images

import (
	"fmt"
	"maps"
	"slices"

	"github.com/signalbox-dev/signalbox/internal/predict/admission"
	"github.com/signalbox-dev/signalbox/internal/predict/finding"
	"github.com/signalbox-dev/signalbox/internal/text/phrase"
	"github.com/signalbox-dev/signalbox/internal/text/sorted"
)

// shownImages is how many images one line names.
const shownImages = 3

// Undecided has one finding for each cause of the gaps, however many images it affects.
func Undecided(gaps []Gap) []finding.Finding {
	var findings []finding.Finding
	for _, line := range byCause(gaps) {
		found := finding.Finding{Result: finding.Undecided, Policy: Stage, Rule: "registry"}
		found.Message = "not evaluated: " + line
		findings = append(findings, found)
	}
	return findings
}

// Notes says the same about a whole check.
func Notes(gaps []Gap) []string {
	notes := byCause(gaps)
	for i, line := range notes {
		notes[i] = "It is not known " + line + "."
	}
	return notes
}

func byCause(gaps []Gap) []string {
	named := map[string][]string{}
	for _, gap := range gaps {
		cause := gap.Why
		if gap.Presence == admission.Unlisted {
			cause = "the server looks only where policyValidation.allowedRegistries lets it"
		}
		named[cause] = append(named[cause], gap.Image)
	}
	var lines []string
	for _, cause := range slices.Sorted(maps.Keys(named)) {
		names := sorted.Distinct(named[cause])
		lines = append(lines, fmt.Sprintf("whether %s can be pulled, since %s", phrase.Some(names, shownImages), cause))
	}
	return lines
}
