package strict

import (
	"fmt"
	"testing"

	"github.com/signalbox-dev/signalbox/internal/dev/testenv"
	"github.com/signalbox-dev/signalbox/internal/sim/githubtest"
)

// Concluded waits for the nth run, from 1, of a check on a commit to conclude, and returns it.
func Concluded(t testing.TB, repo *githubtest.Repo, commit, check string, nth int) githubtest.CheckRun {
	t.Helper()
	var runs []githubtest.CheckRun
	testenv.Eventually(t, fmt.Sprintf("run %d of %s on %.12s to conclude", nth, check, commit), func() bool {
		runs = repo.CheckRuns(commit, check)
		return len(runs) >= nth && runs[nth-1].Conclusion != ""
	})
	return runs[nth-1]
}
