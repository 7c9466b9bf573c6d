package report_test

import (
	"strings"
	"testing"

	"github.com/signalbox-dev/signalbox/internal/predict/finding"
	"github.com/signalbox-dev/signalbox/internal/predict/report"
)

func TestAStepAnnotatesTenOfEachLevelAndCountsTheRest(t *testing.T) {
	findings := make([]finding.Finding, 70)
	for i := range findings {
		findings[i] = violation(finding.Deny, "r", "m")
		if findings[i].File, findings[i].Line = "values.yaml", i+1; i < 10 {
			findings[i].Result = finding.Warn
		}
	}
	log := write(t, report.NewReport([]report.Environment{environment("a", findings...)}), report.GitHub, report.Style{})
	for text, want := range map[string]int{"\n::error ": 10, "\n::warning ": 10, "and 50 more": 1, " more in the step's log": 1} {
		if got := strings.Count(log, text); got != want {
			t.Errorf("%q is there %d times, want %d:\n%s", text, got, want, log)
		}
	}
}
