package scenarios

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/signalbox-dev/signalbox/internal/dev/testenv"
	"github.com/signalbox-dev/signalbox/internal/dev/testenv/workdir"
)

var withShared = flag.Bool("shared", false, "also replay the scenarios in the shared directory")

func TestCheckAgreesWithTheDeployers(t *testing.T) {
	cases := archived(t)
	if *withShared {
		cases = append(cases, unpacked(t, testenv.Shared(t, "scenarios"))...)
	}
	for _, s := range cases {
		t.Run(s.name, func(t *testing.T) {
			t.Parallel()
			got := s.check(t)
			if fault := s.fault(got); fault != "" {
				t.Errorf("%s\n%s\nrecorded: %+v\n%s", fault, s.What, s.Recorded, got.forPeople)
			}
		})
	}
}

// A case that fails must not be mended by changing its verdict.
func TestEachVerdictFollowsFromItsRecording(t *testing.T) {
	follows := map[string]verdicts{
		"synced":                              {"pass", "warn"},
		"synced, but not on an empty cluster": {"warn"},
		"nothing deployed":                    {"warn"},
		"refused":                             {"deny"},
		"pods never created":                  {"deny"},
		"never finishes":                      {"deny"},
		"pods never started":                  {"deny"},
	}
	for _, s := range archived(t) {
		want, known := follows[s.Recorded.Outcome]
		// What cannot be rendered blocks too.
		isUnrendered := slices.Equal(want, verdicts{"deny"}) && slices.Equal(s.Verdict, verdicts{"error"})
		if !known || !slices.Equal(s.Verdict, want) && !isUnrendered {
			t.Errorf("%s: the outcome %q calls for %v, not %v", s.name, s.Recorded.Outcome, want, s.Verdict)
		}
	}
}

// output is all that a check printed or wrote.
type output struct {
	report    []byte
	forPeople string // the errors and the comment
}

func (s scenario) check(t *testing.T) output {
	t.Helper()
	folder := workdir.New(t, "case", s.files)
	repo, scope := s.repository(t)
	policies := "--no-policies"
	if len(s.under("policies")) > 0 {
		policies = "--policies=" + folder.Join("policies")
	}
	args := []string{
		"check", ".", scope, policies, "--kube-version=1.34", "--offline",
		"--output=json", "--output-file=markdown=" + folder.Join("comment.md"),
	}
	for _, arg := range s.Args {
		args = append(args, strings.ReplaceAll(arg, "{case}", folder.Path))
	}

	var stderr strings.Builder
	command := exec.CommandContext(t.Context(), testenv.Binary(t), args...)
	command.Dir, command.Stderr = repo.Path, &stderr
	command.Env = append(os.Environ(), "SIGNALBOX_CACHE_DIR="+folder.Join("cache"))
	report, err := command.Output()
	if len(report) == 0 {
		t.Fatalf("no report: %v\n%s", err, &stderr)
	}
	comment, err := os.ReadFile(folder.Join("comment.md"))
	if err != nil {
		t.Fatalf("no comment: %v\n%s", err, &stderr)
	}
	return output{report: report, forPeople: stderr.String() + string(comment)}
}

// repository commits the base, if any, and the head. It returns the flag that says what to check.
func (s scenario) repository(t *testing.T) (repo *workdir.Dir, scope string) {
	t.Helper()
	repo, scope = workdir.New(t, s.name, nil), "--all"
	commit := func(step string) {
		repo.Write(s.under(step))
		repo.Git("add", "--all", "--force")
		repo.Git("commit", "--quiet", "--allow-empty", "--message="+step)
	}
	repo.Git("init", "--quiet", "--initial-branch=main")
	repo.Git("remote", "add", "origin", "https://github.com/acme/"+s.name+".git")
	if len(s.under("base")) > 0 {
		commit("base")
		repo.Git("checkout", "--quiet", "-b", "change")
		repo.Git("rm", "-r", "--quiet", ".")
		scope = "--base=main"
	}
	commit("head")
	return repo, scope
}

// fault says how the output differs from what the case expects, or nothing.
func (s scenario) fault(got output) string {
	var report struct {
		Verdict      string
		Environments []struct {
			Findings  []map[string]any
			Resources []struct{ Kind, Name string }
		}
	}
	if err := json.Unmarshal(got.report, &report); err != nil {
		return "the report is not JSON: " + err.Error()
	}
	var findings strings.Builder
	unjudged := slices.Clone(s.Judges)
	for _, environment := range report.Environments {
		fmt.Fprintln(&findings, environment.Findings)
		for _, resource := range environment.Resources {
			judged := resource.Kind + "/" + resource.Name
			unjudged = slices.DeleteFunc(unjudged, func(id string) bool { return id == judged })
		}
	}
	switch {
	case !slices.Contains(s.Verdict, report.Verdict):
		return fmt.Sprintf("the verdict is %s, not %s", report.Verdict, strings.Join(s.Verdict, " or "))
	case !strings.Contains(strings.ToLower(findings.String()), strings.ToLower(s.Mentions)):
		return fmt.Sprintf("no finding mentions %q", s.Mentions)
	case len(unjudged) > 0:
		return "did not judge " + strings.Join(unjudged, ", ")
	case s.Hides != "" && strings.Contains(string(got.report)+got.forPeople, s.Hides):
		return fmt.Sprintf("the output shows %q", s.Hides)
	}
	return ""
}
