package report_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/signalbox-dev/signalbox/internal/predict/finding"
	"github.com/signalbox-dev/signalbox/internal/predict/report"
)

func TestCompare(t *testing.T) {
	deny, warn := violation(finding.Deny, "r", "tag 1 is refused"), violation(finding.Warn, "r", "tag 1 is refused")
	reworded, other := violation(finding.Deny, "r", "tag 2 is refused"), violation(finding.Deny, "other", "no")
	trouble := finding.Trouble(finding.StageRender, errors.New("broken"))
	asUpdate := deny
	asUpdate.Operation = finding.Update
	ofPods, invalid := warn, other
	ofPods.Operation, invalid.Policy = finding.CreatePod, "Validation"
	type findings = []finding.Finding
	for name, tc := range map[string]struct {
		base, head findings
		want       string
	}{
		"one comes and one goes":             {findings{other}, findings{deny}, "new fixed"},
		"the same denial":                    {findings{deny}, findings{deny}, "existing"},
		"a message that quotes a new value":  {findings{deny}, findings{reworded}, "existing"},
		"a second violation of one rule":     {findings{deny}, findings{deny, reworded}, "existing new"},
		"one of two violations cured":        {findings{deny, reworded}, findings{reworded}, "existing fixed"},
		"the same denial of the update":      {findings{deny}, findings{asUpdate}, "existing"},
		"a warning that became a denial":     {findings{warn}, findings{deny}, "new"},
		"a denial that became a warning":     {findings{deny}, findings{warn}, "new fixed"},
		"a denial that became undecided":     {findings{deny}, findings{violation(finding.Undecided, "r", "?")}, "new"},
		"pods that are no longer made":       {findings{ofPods}, findings{other}, "new"},
		"a policy that is no longer reached": {findings{deny}, findings{invalid}, "new"},
		"a base that was not judged":         {findings{trouble}, findings{deny}, "fixed"},
		"a head that was not judged":         {findings{deny}, findings{trouble}, "new"},
	} {
		e := environment("live", tc.head...)
		before := e.Verdict
		e.Compare(tc.base)
		var statuses []string
		for _, f := range append(e.Findings, e.Fixed...) {
			statuses = append(statuses, string(f.Status))
		}
		if got := strings.TrimSpace(strings.Join(statuses, " ")); got != tc.want || e.Verdict != before {
			t.Errorf("%s: got %q and verdict %s, want %q and %s", name, got, e.Verdict, tc.want, before)
		}
	}
}

func TestVerdictOf(t *testing.T) {
	for _, tc := range []struct {
		results []finding.Result
		strict  bool
		want    report.Verdict
	}{
		{nil, true, report.Pass},
		{[]finding.Result{finding.Warn}, true, report.Warn},
		{[]finding.Result{finding.Undecided}, false, report.Warn},
		{[]finding.Result{finding.Undecided, finding.Deny}, true, report.Error},
		{[]finding.Result{finding.Deny, finding.Warn}, false, report.Deny},
		{[]finding.Result{finding.Error, finding.Deny}, false, report.Error},
		{[]finding.Result{""}, false, report.Error},
	} {
		var findings []finding.Finding
		for _, result := range tc.results {
			findings = append(findings, finding.Finding{Result: result})
		}
		if got := report.VerdictOf(findings, tc.strict); got != tc.want {
			t.Errorf("%v with strict %t: got %s, want %s", tc.results, tc.strict, got, tc.want)
		}
	}
}
