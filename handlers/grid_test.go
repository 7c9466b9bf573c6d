package handlers

import (
	"fmt"
	"testing"
	"time"

	"github.com/signalbox-dev/signalbox/checks/runner"
	"github.com/signalbox-dev/signalbox/internal/platform/store"
	"github.com/signalbox-dev/signalbox/internal/platform/store/storetest"
	"github.com/signalbox-dev/signalbox/internal/predict/report"
	"github.com/signalbox-dev/signalbox/internal/sim/githubtest"
)

func TestTheGridHasTheDefaultBranchBesideTheOpenChanges(t *testing.T) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		r, reports := newRig(t, rigOptions{store: s}), runner.Reports{Store: s}
		wants := func(after, want string) {
			t.Helper()
			r.drain()
			cells, err := reports.Grid(t.Context(), lint)
			var got string
			for _, cell := range cells {
				got += fmt.Sprintf("%s:%s", cell.Cluster, cell.Branch.Verdict)
				for _, open := range cell.Open {
					got += fmt.Sprintf(" #%d:%s", open.Pull, open.Verdict)
				}
			}
			if got != want || err != nil {
				t.Fatalf("after %s: got %q, %v, want %q", after, got, err, want)
			}
		}
		closed, fixed := r.open(bad), r.open(bad)
		wants("two red changes", "prod-1: #1:deny #2:deny")
		fixed.Push(good)
		wants("a fix", "prod-1: #1:deny #2:pass")
		closed.Close()
		wants("a close", "prod-1: #2:pass")
		fixed.Merge()
		wants("a merge", "prod-1:pass")

		r.repo.SetBranch("release", r.repo.Resolve("main"))
		elsewhere := r.repo.OpenPull(githubtest.PullOptions{Base: "release", Files: bad})
		r.drain()
		elsewhere.Merge()
		wants("a merge into another branch", "prod-1:pass")

		audit := func(begun time.Time, environments ...report.Environment) {
			if err := reports.NoteAudit(t.Context(), lint, shop, "prod-1", begun, report.NewReport(environments)); err != nil {
				t.Fatal(err)
			}
		}
		refused := report.Environment{Name: "prod-1/values.yaml", Cluster: "prod-1", Verdict: report.Deny}
		audit(time.Now().Add(-time.Hour), refused)
		wants("an audit that began before the merge", "prod-1:pass")
		audit(time.Now(), refused, report.Environment{Name: "another", Cluster: "prod-1", Verdict: report.Warn})
		wants("an audit", "prod-1:deny")
		audit(time.Now())
		wants("an audit that finds nothing there", "")
	})
}
