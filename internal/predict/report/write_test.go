package report_test

import (
	"encoding/json"
	"encoding/xml"
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/mattn/go-runewidth"
	"pgregory.net/rapid"

	"github.com/signalbox-dev/signalbox/internal/predict/finding"
	"github.com/signalbox-dev/signalbox/internal/predict/report"
)

var update = flag.Bool("update", false, "rewrite the golden files")

func golden(t *testing.T, name, got string) {
	t.Helper()
	name = filepath.Join("testdata", name)
	if *update {
		if err := os.WriteFile(name, []byte(got), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	want, err := os.ReadFile(name)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(string(want), got); diff != "" {
		t.Errorf("%s differs; if that is meant, run with -update (-want +got):\n%s", name, diff)
	}
}

func TestRenderingsMatchTheGoldenFiles(t *testing.T) {
	result := pullRequestReport(t)
	for _, format := range report.Formats() {
		golden(t, "change."+string(format), write(t, result, format, report.Style{Version: "1.2.3"}))
	}
	golden(t, "change-120.table", write(t, result, report.Table, report.Style{Width: 120}))
	golden(t, "change-60.table", write(t, result, report.Table, report.Style{Width: 60}))
	golden(t, "impact.table", write(t, impactReport(), report.Table, report.Style{}))
	golden(t, "impact.markdown", impactReport().Output("policy-impact", commit, "").Comment)
	if diff := cmp.Diff(pullRequestReport(t), result, cmp.AllowUnexported(report.ObjectChange{})); diff != "" {
		t.Errorf("writing changed the report:\n%s", diff)
	}
}

func TestJSONReadsBackAndHasNoNullLists(t *testing.T) {
	if got := strings.Join(strings.Fields(write(t, report.NewReport(nil), report.JSON, report.Style{})), ""); got != `{"verdict":"skipped","environments":[]}` {
		t.Errorf("an empty report is %s", got)
	}
	text := write(t, pullRequestReport(t), report.JSON, report.Style{})
	var again report.Report
	if err := json.Unmarshal([]byte(text), &again); err != nil {
		t.Fatal(err)
	}
	if strings.Contains(text, "null") || write(t, again, report.Markdown, report.Style{}) != write(t, pullRequestReport(t), report.Markdown, report.Style{}) {
		t.Errorf("the report does not survive JSON:\n%s", text)
	}
}

func TestColourOnlyWhenAskedFor(t *testing.T) {
	result := report.NewReport([]report.Environment{environment("live", violation(finding.Deny, "r", "\x1b[2Jgone\n::error::forged ##[error]too"))})
	plain := write(t, result, report.Table, report.Style{})
	if strings.Contains(plain, "\x1b") || strings.Contains(plain, "\n::") || strings.Contains(plain, "##[") {
		t.Errorf("a message reached the terminal or the CI runner as a command:\n%q", plain)
	}
	if coloured := write(t, result, report.Table, report.Style{Color: true}); !strings.Contains(coloured, "\x1b[31mdeny") {
		t.Errorf("a denial is not red:\n%q", coloured)
	}
}

func TestATerminalFoldsSharedWarningsButNeverDenials(t *testing.T) {
	var environments []report.Environment
	for _, name := range strings.Split("abcdefghijkl", "") {
		environments = append(environments, environment(name, violation(finding.Deny, "tag", "Pin it."), violation(finding.Warn, "team", "Name one.")))
	}
	result := report.NewReport(environments)
	if got := write(t, result, report.Table, report.Style{Width: 200}); strings.Count(got, "Pin it.") != 12 || strings.Count(got, "Name one.") != 1 || !strings.Contains(got, "a and 11 more") {
		t.Errorf("on a terminal:\n%s", got)
	}
	if got := write(t, result, report.Table, report.Style{}); strings.Count(got, "Name one.") != 12 {
		t.Errorf("in a log:\n%s", got)
	}
}

func TestUnknownFormatIsRefused(t *testing.T) {
	if _, err := report.ParseFormat("yaml"); err == nil || !strings.Contains(err.Error(), "sarif") {
		t.Errorf("got %v", err)
	}
}

func anyReport(t *rapid.T) report.Report {
	text := rapid.OneOf(rapid.String(), rapid.SampledFrom([]string{"日本語のとても長いメッセージ", "]]>", "<a>|`", "\x00\uffff"}))
	results := []finding.Result{finding.Deny, finding.Warn, finding.Undecided, finding.Error, "other"}
	findings := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) finding.Finding {
		return finding.Finding{
			Result: rapid.SampledFrom(results).Draw(t, "result"), Policy: text.Draw(t, "policy"), Rule: text.Draw(t, "rule"),
			Resource: text.Draw(t, "resource"), Message: text.Draw(t, "message"), File: text.Draw(t, "file"), Line: rapid.IntRange(0, 9).Draw(t, "line"),
		}
	}), 0, 4)
	return report.NewReport(rapid.SliceOfN(rapid.Custom(func(t *rapid.T) report.Environment {
		e := environment(text.Draw(t, "name"), findings.Draw(t, "findings")...)
		e.Verdict = report.VerdictOf(e.Findings, rapid.Bool().Draw(t, "strict"))
		return e
	}), 0, 3).Draw(t, "environments"))
}

func TestEveryRenderingAgreesOnWhetherTheReportBlocks(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		result := anyReport(rt)
		var junit struct {
			Tests    int `xml:"tests,attr"`
			Failures int `xml:"failures,attr"`
			Errors   int `xml:"errors,attr"`
		}
		if err := xml.Unmarshal([]byte(write(t, result, report.JUnit, report.Style{})), &junit); err != nil || junit.Tests == 0 {
			rt.Fatalf("JUnit has %d tests: %v", junit.Tests, err)
		}
		table := write(t, result, report.Table, report.Style{})
		for rendering, blocks := range map[string]bool{
			"junit":     junit.Failures+junit.Errors > 0,
			"sarif":     strings.Contains(write(t, result, report.SARIF, report.Style{}), `"level": "error"`),
			"markdown":  strings.HasPrefix(write(t, result, report.Markdown, report.Style{}), "### ❌"),
			"table":     strings.HasPrefix(table, "DENY") || strings.HasPrefix(table, "ERROR"),
			"check run": result.Conclusion() == report.ConclusionFailure,
		} {
			if blocks != result.Verdict.Blocks() {
				rt.Fatalf("the verdict is %s, but for %s blocks = %t", result.Verdict, rendering, blocks)
			}
		}
	})
}

func TestTableKeepsWithinTheTerminal(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		result, width := pullRequestReport(t), rapid.IntRange(20, 250).Draw(rt, "width")
		result.Environments[1].Findings[0].Message = strings.Repeat("長いmessage", rapid.IntRange(1, 40).Draw(rt, "length"))
		for line := range strings.SplitSeq(write(t, result, report.Table, report.Style{Width: width}), "\n") {
			if runewidth.StringWidth(line) > width {
				rt.Fatalf("wider than %d: %q", width, line)
			}
		}
	})
}
