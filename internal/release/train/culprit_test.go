package train

import (
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/signalbox-dev/signalbox/internal/access/apply"
	"github.com/signalbox-dev/signalbox/internal/resource"
	"github.com/signalbox-dev/signalbox/internal/sim/githubtest"
)

// runCI concludes ci on each commit that comes to a scratch branch until none does, and counts them.
// Where the commit has all of some files it gives a conclusion, and elsewhere it passes.
func (y *yard) runCI(conclusion string, files ...string) (tested int) {
	for before := -1; before < tested; {
		y.settle()
		before = tested
		for _, commit := range slices.Sorted(maps.Values(y.repo.Refs("refs/heads/signalbox/train/"))) {
			if len(y.repo.CheckRuns(commit, "ci")) > 0 {
				continue
			}
			lacks := func(name string) bool {
				_, found := y.repo.File(commit, name)
				return !found
			}
			if slices.ContainsFunc(files, lacks) {
				y.repo.AddCheckRun(commit, "ci", "success")
			} else {
				y.repo.AddCheckRun(commit, "ci", conclusion)
			}
			y.repo.AddCheckRunOf(githubtest.AppID, commit, ownCheck, "success")
			tested++
		}
	}
	return tested
}

func (y *yard) changes(count int) []*githubtest.Pull {
	for range count {
		y.change()
	}
	return y.repo.Pulls()
}

func (y *yard) wantMerged(want ...int) {
	y.t.Helper()
	var got []int
	for _, pull := range y.repo.Pulls() {
		if pull.Merged() {
			got = append(got, pull.Number)
		}
	}
	if !slices.Equal(got, want) {
		y.t.Fatalf("%v are merged, want %v", got, want)
	}
}

func TestHalvingFindsTheCulpritAndByDefaultLandsNothing(t *testing.T) {
	for _, culprit := range []int{1, 4, 5, 8} {
		t.Run(fmt.Sprint(culprit), func(t *testing.T) {
			y := newYard(t)
			main, pulls := y.repo.Resolve("main"), y.changes(8)
			y.enable("maxAttempts: 2")
			if tested := y.runCI("failure", fmt.Sprint("file-", culprit)); tested != 2+3 {
				t.Errorf("CI ran %d times, want two attempts and three halves", tested)
			}
			y.wantReady(2, resource.False, AttemptsExhausted, fmt.Sprint("the culprit is #", culprit))
			y.wantUntouched(main)
			for _, pull := range pulls {
				comments := pull.BotComments()
				y.wantText(comments[0].Body, fmt.Sprint("The culprit is #", culprit))
				if pull.Number == culprit {
					y.wantText(comments[len(comments)-1].Body, "This pull request made run", "is failing ci")
				} else if len(comments) != 2 {
					t.Errorf("#%d has %d comments, want one for each run", pull.Number, len(comments))
				}
			}
		})
	}
}

func TestIsolateReleasesTheOthers(t *testing.T) {
	t.Run("of a pair that fails together, and then the mended culprit", func(t *testing.T) {
		y := newYard(t)
		pulls := y.changes(5)
		y.enable("isolate: true", "maxAttempts: 1")
		y.settle()
		y.failChecks()
		y.wantReady(1, resource.True, FindingCulprit)
		y.wantComment(pulls[0], "halving")
		y.runCI("failure", "file-2", "file-4")
		y.wantMerged(1, 2, 3, 5)
		y.wantReady(3, resource.False, AttemptsExhausted)
		if skipped := y.runs()[1].Status.Skipped; len(skipped) != 1 || skipped[0].Number != 4 {
			t.Errorf("the release skipped %+v", skipped)
		}

		y.change()
		y.runCI("failure", "file-2", "file-4")
		y.wantMerged(1, 2, 3, 5, 6)

		y.push(pulls[3], "author", githubtest.Files{"file-4": githubtest.Deleted, "mended": "x"})
		y.change()
		y.runCI("failure", "file-2", "file-4")
		y.wantMerged(1, 2, 3, 4, 5, 6, 7)
	})
	t.Run("of two culprits", func(t *testing.T) {
		y := newYard(t)
		y.green(githubtest.PullOptions{Files: githubtest.Files{"bad": "x", "a": "x"}})
		y.change()
		y.green(githubtest.PullOptions{Files: githubtest.Files{"bad": "x", "b": "x"}})
		y.change()
		y.enable("isolate: true", "maxAttempts: 1")
		y.runCI("failure", "bad")
		y.wantMerged(2, 4)
	})
	t.Run("of one that hangs", func(t *testing.T) {
		y := newYard(t)
		pulls := y.changes(3)
		y.enable("isolate: true", "maxAttempts: 1")
		for range 3 {
			y.runCI("", "file-2")
			y.elapse(time.Hour)
		}
		y.wantMerged(1, 3)
		y.wantText(pulls[1].BotComments()[1].Body, "main with #1", "did not end in time")
	})
	t.Run("of one that conflicts with another, and then with the branch", func(t *testing.T) {
		y := newYard(t)
		y.green(githubtest.PullOptions{Files: githubtest.Files{"same": "one"}})
		second := y.green(githubtest.PullOptions{Files: githubtest.Files{"same": "other"}})
		y.change()
		y.enable("isolate: true")
		y.runCI("success")
		y.wantMerged(1, 3)
		y.wantComment(second, "The culprit is #2", "merge conflict")
		y.wantReady(2, resource.True, ChangesNotGreen, "#2 conflicts with main")
		y.change()
		y.runCI("success")
		y.wantMerged(1, 3, 4)
	})
	t.Run("and then the one that a flaky check blamed", func(t *testing.T) {
		y := newYard(t)
		y.changes(3)
		y.enable("isolate: true")
		y.settle()
		y.failChecks()
		y.runCI("success")
		y.wantMerged(1, 2, 3)
	})
	t.Run("of one that is red by itself, but only once every check has ended", func(t *testing.T) {
		y := newYard(t)
		slow := y.repo.OpenPull(githubtest.PullOptions{Files: githubtest.Files{"slow": "x"}})
		y.change()
		y.enable("isolate: true")
		y.settle()
		y.wantReady(0, resource.True, ChangesNotGreen, "#1 has no result from ci")
		y.repo.AddCheckRun(slow.Head(), "ci", "failure")
		y.runCI("success")
		y.wantMerged(2)
		y.wantReady(1, resource.True, ChangesNotGreen, "#1 is failing ci")
		if skipped := y.last().Status.Skipped; len(skipped) != 1 || skipped[0].Reason != "is failing ci" {
			t.Errorf("the release skipped %+v", skipped)
		}
	})
}

func TestNobodyIsBlamedWithoutEvidence(t *testing.T) {
	for name, upset := range map[string]func(*yard){
		"CI never starts on a half": func(y *yard) { y.elapse(time.Hour) },
		"the branch moves":          func(y *yard) { y.repo.Commit("main", "By hand", githubtest.Files{"hand": "x"}) },
		"the run is deleted": func(y *yard) {
			_, err := y.Apply.Delete(y.t.Context(), apply.Deletion{Subject: resource.Admin(), Ref: resource.RefOf(y.last())})
			y.must(err)
		},
	} {
		t.Run(name, func(t *testing.T) {
			y := newYard(t)
			pulls := y.changes(2)
			y.enable("isolate: true", "maxAttempts: 1")
			y.settle()
			y.failChecks()
			upset(y)
			y.settle()
			y.wantComment(pulls[1], "was given up")
			y.wantReady(len(y.runs()), resource.False, AttemptsExhausted)
			y.wantUntouched(y.repo.Resolve("main"))
		})
	}
	t.Run("CI never starts at all", func(t *testing.T) {
		y := newYard(t)
		y.changes(2)
		y.enable("isolate: true", "maxAttempts: 1")
		y.settle()
		y.elapse(time.Hour)
		y.settle()
		if run := y.wantRun(resource.False, TimedOut); run.Status.Search != nil {
			t.Errorf("got the search %+v", run.Status.Search)
		}
	})
}
