package handlers

import (
	"context"
	"encoding/json"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/signalbox-dev/signalbox/checks/runner"
	"github.com/signalbox-dev/signalbox/internal/dev/testenv"
	"github.com/signalbox-dev/signalbox/internal/files/tree"
	"github.com/signalbox-dev/signalbox/internal/platform/store"
	"github.com/signalbox-dev/signalbox/internal/platform/store/storetest"
	"github.com/signalbox-dev/signalbox/internal/predict/finding"
	"github.com/signalbox-dev/signalbox/internal/predict/report"
	"github.com/signalbox-dev/signalbox/internal/sim/githubtest"
	"github.com/signalbox-dev/signalbox/internal/sim/githubtest/strict"
)

// chemist denies the bleach in the file "shelf" if there is ammonia too.
type chemist struct{ runs atomic.Int64 }

func (*chemist) Name() string { return "chemist" }

func (c *chemist) Run(_ context.Context, change *runner.Change) (runner.Result, error) {
	c.runs.Add(1)
	merge, err := change.Merge()
	if err != nil {
		return runner.Result{}, err
	}
	content, err := merge.After.ReadFile("shelf")
	environment := report.Environment{Name: "shelf"}
	if above, _, found := strings.Cut(string(content), "bleach"); found && strings.Contains(string(content), "ammonia") {
		environment.Findings = []finding.Finding{{Result: finding.Deny, Message: "fumes", File: "shelf", Line: strings.Count(above, "\n") + 1}}
	}
	environment.Verdict = report.VerdictOf(environment.Findings, false)
	result := report.NewReport([]report.Environment{environment})
	merge.Explain(&result)
	return runner.Result{Report: result, Reads: tree.Reads{{Aspect: tree.ReadContent, Path: "shelf"}}}, err
}

func shelf(items string) githubtest.Files {
	return githubtest.Files{"shelf": strings.ReplaceAll(items, " ", "\n") + "\n"}
}

func newChemistRig(t *testing.T, options rigOptions) (*rig, *chemist) {
	t.Helper()
	c := &chemist{}
	options.more = []runner.Check{c}
	r := newRig(t, options)
	r.repo.Commit("main", "Stock", shelf("salt soda soap"))
	return r, c
}

func (r *rig) expectChemist(commit string, nth int, conclusion string) githubtest.Output {
	r.t.Helper()
	run := strict.Concluded(r.t, r.repo, commit, "chemist", nth)
	if run.Conclusion != conclusion {
		r.t.Fatalf("run %d concluded %s, want %s:\n%s", nth, run.Conclusion, conclusion, run.Output.Summary)
	}
	return run.Output
}

func TestAPullRequestIsJudgedAsMergedIntoItsBaseWhereverThatGoes(t *testing.T) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		r, c := newChemistRig(t, rigOptions{store: s})
		pull := r.open(shelf("salt soda soap bleach"))
		r.drain()
		r.expectChemist(pull.Head(), 1, "success")

		r.repo.Commit("main", "Change another file", nothing)
		r.repo.Commit("elsewhere", "Change another branch", shelf("ammonia salt soda soap"))
		if r.drain(); c.runs.Load() != 1 {
			t.Errorf("pushes that do not bear on it had it judged %d times", c.runs.Load())
		}
		r.repo.Commit("main", "Add something harmless", shelf("sugar salt soda soap"))
		r.drain()
		r.repo.Commit("main", "Change another file again", githubtest.Files{"README.md": "again"})
		if r.drain(); c.runs.Load() != 2 || len(r.repo.CheckRuns(pull.Head(), "chemist")) != 1 {
			t.Errorf("after a harmless push it was judged %d times, want 2 and no new check run", c.runs.Load())
		}

		tip := r.repo.Commit("main", "Add ammonia", shelf("ammonia sugar salt soda soap"))
		output := r.expectChemist(pull.Head(), 2, "failure")
		if !strings.Contains(output.Summary, tip[:12]) || len(output.Annotations) != 1 || output.Annotations[0].Line != 4 {
			t.Errorf("the report does not name the tip, or marks another line than the pull request's own: %+v", output)
		}
		r.repo.Commit("main", "Take its place", shelf("salt soda soap vinegar"))
		if output := r.expectChemist(pull.Head(), 3, "success"); !strings.Contains(output.Summary, "conflict in shelf") {
			t.Errorf("got %s", output.Summary)
		}
	})
}

func TestABaseThatMovesDuringACheck(t *testing.T) {
	t.Parallel()
	r, _ := newChemistRig(t, rigOptions{})
	await, release := r.linter.stall(t, false)
	pull := r.open(shelf("salt soda soap bleach"))
	await()
	r.repo.Commit("main", "Add ammonia", shelf("ammonia salt soda soap"))
	r.hub.Flush()
	testenv.Eventually(t, "the push to be followed", func() bool {
		depths, err := r.queue.Depths(t.Context())
		return err == nil && len(depths) == 1 && depths[0].Kind == "check"
	})
	release()
	r.expectChemist(pull.Head(), 2, "failure")
}

func TestTheSweepNoticesABaseWhosePushWasLost(t *testing.T) {
	t.Parallel()
	r, _ := newChemistRig(t, rigOptions{sweep: 500 * time.Millisecond})
	// Nor does it matter whether GitHub takes a full ref for a comparison.
	r.hub.Inject(githubtest.Fault{Match: "/compare/refs/", Status: http.StatusNotFound})
	pull := r.open(shelf("salt soda soap bleach"))
	r.expectChemist(pull.Head(), 1, "success")
	r.hub.Intercept(dropping)
	r.repo.Commit("main", "Add ammonia", shelf("ammonia salt soda soap"))
	r.expectChemist(pull.Head(), 2, "failure")
}

func TestAMergeQueuesCommitFollowsThePoliciesWhileItIsQueued(t *testing.T) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		r := newRig(t, rigOptions{store: s})
		dropped, forgotten := r.open(good), r.open(bad)
		var commits []string
		events := r.capture(func() { commits = []string{dropped.Enqueue(), forgotten.Enqueue()} })
		for _, event := range events {
			r.hub.Send(t.Context(), event)
		}
		dropped.Close()
		forgotten.Close()
		changePolicies := func(wantUses int, wantRuns ...int) {
			t.Helper()
			r.drain()
			if uses, err := r.runner.PoliciesInUse(t.Context()); len(uses) != wantUses || err != nil {
				t.Errorf("got the uses %+v, %v", uses, err)
			}
			r.write(func(ctx context.Context, tx *store.Tx) error {
				return r.runner.Recheck(ctx, tx, runner.Selection{Cluster: "prod-1", UnlessPolicyCommit: "second"})
			})
			for i, commit := range commits {
				r.expectRuns(commit, wantRuns[i])
			}
		}
		changePolicies(1, 2, 2)

		var destroyed map[string]any
		if err := json.Unmarshal(eventOf(t, events, "merge_group").Payload, &destroyed); err != nil {
			t.Fatal(err)
		}
		destroyed["action"] = "destroyed"
		r.repo.Emit("merge_group", "author", destroyed)
		changePolicies(1, 2, 3)

		if _, err := s.Exec(t.Context(), `UPDATE check_runs SET started_at = $1 WHERE NOT standing`, time.Now().Add(-48*time.Hour)); err != nil {
			t.Fatal(err)
		}
		r.stop()
		r.replica = r.start(rigOptions{store: s})
		testenv.Eventually(t, "the sweep to forget an old commit", func() bool {
			uses, err := r.runner.PoliciesInUse(t.Context())
			return err == nil && len(uses) == 0
		})
		changePolicies(0, 2, 3)
	})
}
