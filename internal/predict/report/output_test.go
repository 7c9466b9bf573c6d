package report_test

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/signalbox-dev/signalbox/internal/predict/finding"
	"github.com/signalbox-dev/signalbox/internal/predict/report"
)

func TestConclusion(t *testing.T) {
	denied, advisory := environment("a", violation(finding.Deny, "r", "no")), environment("b", violation(finding.Deny, "r", "no"))
	advisory.Advisory = true
	for name, tc := range map[string]struct {
		report report.Report
		want   report.Conclusion
	}{
		"nothing to check":              {report.NewReport(nil), report.ConclusionSkipped},
		"warnings":                      {report.NewReport([]report.Environment{environment("a", violation(finding.Undecided, "r", "?"))}), report.ConclusionSuccess},
		"a denial":                      {report.NewReport([]report.Environment{denied}), report.ConclusionFailure},
		"an advisory denial":            {report.NewReport([]report.Environment{advisory, environment("c")}), report.ConclusionNeutral},
		"advisory and required denials": {report.NewReport([]report.Environment{advisory, denied}), report.ConclusionFailure},
		"a report that nobody filled":   {report.Report{}, report.ConclusionFailure},
		"an environment never judged":   {report.NewReport([]report.Environment{{Name: "a"}}), report.ConclusionFailure},
	} {
		if got := tc.report.Output("policy-validation", commit, "").Conclusion; got != tc.want {
			t.Errorf("%s: got %s, want %s", name, got, tc.want)
		}
	}
}

func TestOversizedReportsLoseWholeRowsAndCountThem(t *testing.T) {
	omitted := regexp.MustCompile(`(\d+) more findings? \(`)
	rapid.Check(t, func(rt *rapid.T) {
		message := strings.Repeat(rapid.SampledFrom([]string{"語", "<", "a "}).Draw(rt, "unit"), rapid.IntRange(1, 1200).Draw(rt, "length"))
		findings := make([]finding.Finding, rapid.IntRange(1, 120).Draw(rt, "warnings"))
		for i := range findings {
			findings[i] = violation(finding.Warn, strconv.Itoa(i), message)
		}
		result := pullRequestReport(t)
		result.Environments = append(result.Environments, environment("a/first", findings...))
		output := result.Output("policy-validation", commit, "")
		for _, text := range []string{output.Comment, output.Summary} {
			if len(text) > report.MaxCommentBytes || !utf8.ValidString(text) {
				rt.Fatalf("%d bytes, valid UTF-8: %t", len(text), utf8.ValidString(text))
			}
			accounted := 0
			for line := range strings.Lines(text) {
				if strings.HasPrefix(line, "| ❌") || strings.HasPrefix(line, "| ⚠️") {
					if accounted++; strings.Count(line, "|") != 7 {
						rt.Fatalf("a broken row: %s", line)
					}
				}
			}
			for _, match := range omitted.FindAllStringSubmatch(text, -1) {
				left, _ := strconv.Atoi(match[1])
				accounted += left
			}
			if want := len(findings) + 5; accounted != want {
				rt.Fatalf("%d findings are shown or counted, want %d", accounted, want)
			}
			for _, kept := range []string{"no-latest", "What to do next", "deletes PersistentVolumeClaim/uploads", commit[:12], "Not evaluated"} {
				if !strings.Contains(text, kept) {
					rt.Fatalf("%q was dropped", kept)
				}
			}
		}
		if !strings.HasPrefix(output.Comment, report.CommentMarker("policy-validation")) {
			rt.Fatalf("the marker was dropped")
		}
	})
}

func TestALongDiffGivesWayAndStaysCollapsed(t *testing.T) {
	live := environment("live", violation(finding.Deny, "no-latest", "no"))
	for i := range 300 {
		live.Changes = append(live.Changes, report.ObjectChange{Action: report.Added, Resource: fmt.Sprint("ConfigMap/", i), Diff: strings.Repeat("+line\n", 100)})
	}
	output := report.NewReport([]report.Environment{live}).Output("policy-validation", commit, "")
	for _, text := range []string{output.Comment, output.Text} {
		if len(text) > report.MaxCommentBytes || !strings.HasSuffix(text, "</details>\n") || strings.Count(text, "```")%2 != 0 ||
			!strings.Contains(text, fmt.Sprint(300-strings.Count(text, "```diff"), " more objects")) {
			t.Errorf("%d bytes, ending in %q", len(text), text[len(text)-200:])
		}
	}
}

func TestEnvironmentsWithOneCauseShareAnAnnotation(t *testing.T) {
	shared, outside := violation(finding.Deny, "no-latest", "No 'latest'."), violation(finding.Deny, "other", "no")
	shared.File, shared.Line = "prod-1/base.yaml", 4
	outside.File, outside.Line = "../elsewhere.yaml", 1
	result := report.NewReport([]report.Environment{environment("a", shared, outside), environment("b", shared, violation(finding.Deny, "untraced", "no"))})
	want := []report.Annotation{{
		Path: "prod-1/base.yaml", Line: 4, Level: "failure", Title: "deny: ClusterPolicy/baseline / no-latest", Message: "No 'latest'.\nDeployment/shop in a, b",
	}}
	if diff := cmp.Diff(want, result.Output("policy-validation", commit, "").Annotations); diff != "" {
		t.Error(diff)
	}
}

func TestTheGravestFiftyAreAnnotated(t *testing.T) {
	findings := make([]finding.Finding, 60)
	for i := range findings {
		findings[i] = violation(finding.Warn, "r", "m")
		findings[i].File, findings[i].Line = "values.yaml", i+1
	}
	findings[59].Result = finding.Deny
	annotations := report.NewReport([]report.Environment{environment("a", findings...)}).Output("policy-validation", commit, "").Annotations
	if len(annotations) != report.MaxAnnotations || annotations[0].Line != 60 || annotations[1].Level != "warning" {
		t.Errorf("got %d, starting with %+v", len(annotations), annotations[:2])
	}
}
