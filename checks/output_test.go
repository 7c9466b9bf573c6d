package checks_test

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/signalbox-dev/signalbox/checks"
	"github.com/signalbox-dev/signalbox/internal/predict/admission"
)

func TestConclusion(t *testing.T) {
	denied, advisory := environment("a", finding(admission.Deny, "r", "no")), environment("b", finding(admission.Deny, "r", "no"))
	advisory.Advisory = true
	for name, tc := range map[string]struct {
		report checks.Report
		want   checks.Conclusion
	}{
		"nothing to check":              {checks.NewReport(nil), checks.ConclusionSkipped},
		"warnings":                      {checks.NewReport([]checks.Environment{environment("a", finding(admission.Undecided, "r", "?"))}), checks.ConclusionSuccess},
		"a denial":                      {checks.NewReport([]checks.Environment{denied}), checks.ConclusionFailure},
		"an advisory denial":            {checks.NewReport([]checks.Environment{advisory, environment("c")}), checks.ConclusionNeutral},
		"advisory and required denials": {checks.NewReport([]checks.Environment{advisory, denied}), checks.ConclusionFailure},
		"a report that nobody filled":   {checks.Report{}, checks.ConclusionFailure},
		"an environment never judged":   {checks.NewReport([]checks.Environment{{Name: "a"}}), checks.ConclusionFailure},
	} {
		if got := tc.report.Output("policy-validation", commit).Conclusion; got != tc.want {
			t.Errorf("%s: got %s, want %s", name, got, tc.want)
		}
	}
}

func TestOversizedReportsLoseWholeRowsAndCountThem(t *testing.T) {
	omitted := regexp.MustCompile(`(\d+) more findings? \(`)
	rapid.Check(t, func(rt *rapid.T) {
		message := strings.Repeat(rapid.SampledFrom([]string{"語", "<", "a "}).Draw(rt, "unit"), rapid.IntRange(1, 1200).Draw(rt, "length"))
		findings := make([]checks.Finding, rapid.IntRange(1, 120).Draw(rt, "warnings"))
		for i := range findings {
			findings[i] = finding(admission.Warn, strconv.Itoa(i), message)
		}
		report := pullRequestReport(t)
		report.Environments = append(report.Environments, environment("a/first", findings...))
		output := report.Output("policy-validation", commit)
		for _, text := range []string{output.Comment, output.Summary} {
			if len(text) > checks.MaxCommentBytes || !utf8.ValidString(text) {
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
			if match := omitted.FindStringSubmatch(text); match != nil {
				left, _ := strconv.Atoi(match[1])
				accounted += left
			}
			if want := len(findings) + 5; accounted != want {
				rt.Fatalf("%d findings are shown or counted, want %d", accounted, want)
			}
			for _, kept := range []string{"no-latest", "What to do next", "deletes 1 object", commit[:12], "Not evaluated"} {
				if !strings.Contains(text, kept) {
					rt.Fatalf("%q was dropped", kept)
				}
			}
		}
		if !strings.HasPrefix(output.Comment, checks.CommentMarker("policy-validation")) {
			rt.Fatalf("the marker was dropped")
		}
	})
}

func TestALongDiffGivesWayAndStaysCollapsed(t *testing.T) {
	live := environment("live", finding(admission.Deny, "no-latest", "no"))
	for i := range 300 {
		live.Changes = append(live.Changes, checks.ObjectChange{Action: checks.Added, Resource: fmt.Sprint("ConfigMap/", i), Diff: strings.Repeat("+line\n", 100)})
	}
	output := checks.NewReport([]checks.Environment{live}).Output("policy-validation", commit)
	for _, text := range []string{output.Comment, output.Text} {
		if len(text) > checks.MaxCommentBytes || !strings.HasSuffix(text, "</details>\n") || strings.Count(text, "```")%2 != 0 ||
			!strings.Contains(text, fmt.Sprint(300-strings.Count(text, "```diff"), " more objects")) {
			t.Errorf("%d bytes, ending in %q", len(text), text[len(text)-200:])
		}
	}
}

func TestEnvironmentsWithOneCauseShareAnAnnotation(t *testing.T) {
	shared, outside := finding(admission.Deny, "no-latest", "No 'latest'."), finding(admission.Deny, "other", "no")
	shared.File, shared.Line = "prod-1/base.yaml", 4
	outside.File, outside.Line = "../elsewhere.yaml", 1
	report := checks.NewReport([]checks.Environment{environment("a", shared, outside), environment("b", shared, finding(admission.Deny, "untraced", "no"))})
	want := []checks.Annotation{{
		Path: "prod-1/base.yaml", Line: 4, Level: "failure", Title: "deny: ClusterPolicy/baseline / no-latest", Message: "No 'latest'.\nDeployment/shop in a, b",
	}}
	if diff := cmp.Diff(want, report.Output("policy-validation", commit).Annotations); diff != "" {
		t.Error(diff)
	}
}

func TestTheGravestFiftyAreAnnotated(t *testing.T) {
	findings := make([]checks.Finding, 60)
	for i := range findings {
		findings[i] = finding(admission.Warn, "r", "m")
		findings[i].File, findings[i].Line = "values.yaml", i+1
	}
	findings[59].Result = admission.Deny
	annotations := checks.NewReport([]checks.Environment{environment("a", findings...)}).Output("policy-validation", commit).Annotations
	if len(annotations) != checks.MaxAnnotations || annotations[0].Line != 60 || annotations[1].Level != "warning" {
		t.Errorf("got %d, starting with %+v", len(annotations), annotations[:2])
	}
}
