package runner

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/signalbox-dev/signalbox/internal/platform/github"
)

func TestOutOfDate(t *testing.T) {
	var open []github.PullRequest
	for number := 1; number <= 5; number++ {
		open = append(open, github.PullRequest{Number: number, Head: github.Branch{SHA: "head"}, Base: github.Branch{Ref: "main"}})
	}
	const current, unchecked, pushed, retargeted, halfChecked, closed = 1, 2, 3, 4, 5, 6
	standing := []*run{{Run: Run{Pull: halfChecked, Commit: "head", Branch: "main"}}}
	for _, each := range []Run{
		{Pull: current, Commit: "head", Branch: "main"}, {Pull: pushed, Commit: "old", Branch: "main"},
		{Pull: retargeted, Commit: "head", Branch: "release"}, {Pull: closed, Commit: "head", Branch: "main"},
	} {
		standing = append(standing, &run{Run: each}, &run{Run: each})
	}
	if got := outOfDate(open, standing, 2); !slices.Equal(got, []int{unchecked, pushed, retargeted, halfChecked, closed}) {
		t.Errorf("got %v", got)
	}
}

func TestEveryRepositoryGetsItsTurn(t *testing.T) {
	most := sweepShare(10)
	var repos []github.Repo
	for i := range 2*most + 1 {
		repos = append(repos, github.Repo{Owner: "acme", Name: fmt.Sprint("app-", i)})
	}
	swept := map[github.Repo]bool{}
	for sweep := range 3 {
		due := turn(slices.Clone(repos), most, time.Unix(1_700_000_000, 0).Add(time.Duration(sweep)*time.Minute), time.Minute)
		if len(due) > reposPerSweep/10 {
			t.Errorf("one sweep takes %d repositories", len(due))
		}
		for _, repo := range due {
			swept[repo] = true
		}
	}
	if len(swept) != len(repos) {
		t.Errorf("%d of %d were swept", len(swept), len(repos))
	}
}
