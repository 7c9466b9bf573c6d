package handlers

import (
	"context"
	"errors"
	"net/http"
	"path"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/signalbox-dev/signalbox/checks/runner"
	"github.com/signalbox-dev/signalbox/internal/dev/testenv"
	"github.com/signalbox-dev/signalbox/internal/platform/store"
	"github.com/signalbox-dev/signalbox/internal/platform/store/storetest"
	"github.com/signalbox-dev/signalbox/internal/predict/report"
	"github.com/signalbox-dev/signalbox/internal/sim/githubtest"
	"github.com/signalbox-dev/signalbox/internal/sim/githubtest/strict"
)

// policyLinter applies only where there is a file named "policies".
type policyLinter struct{ *linter }

func (policyLinter) Applies(_ context.Context, change *runner.Change) (bool, error) {
	return change.Head.IsFile("policies"), nil
}

func TestACheckThatDoesNotApplyPostsNothing(t *testing.T) {
	t.Parallel()
	r := newRig(t, rigOptions{more: []runner.Check{policyLinter{&linter{name: "impact"}}}})
	without, with := r.open(bad), r.open(githubtest.Files{"policies": "", "prod-1/values.yaml": "fine"})
	r.drain()
	if got := [4]int{len(r.repo.CheckRuns(without.Head(), "")), len(without.Comments()), len(r.repo.CheckRuns(with.Head(), "")), len(with.Comments())}; got != [4]int{1, 1, 2, 2} {
		t.Errorf("got these runs and comments without and with: %v", got)
	}
}

func TestRecheckPicksByClusterAndPolicyCommit(t *testing.T) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		r := newRig(t, rigOptions{store: s})
		// PostgreSQL refuses a NUL, which a cluster's name in a manifest could hold.
		on, off, closed := r.open(good), r.open(githubtest.Files{"prod-2/values.yaml": "deny \x00"}), r.open(bad)
		r.drain()
		closed.Close()
		r.drain()
		uses, err := r.runner.PoliciesInUse(t.Context())
		if want := []runner.PolicyUse{{Repo: shop, Check: lint, Cluster: "prod-1", Commit: "first"}, {Repo: shop, Check: lint, Cluster: "prod-2"}}; !slices.Equal(uses, want) {
			t.Errorf("got %+v, %v", uses, err)
		}
		for _, selection := range []runner.Selection{
			{Owner: "ACME", Cluster: "prod-1", UnlessPolicyCommit: "second"},
			{Cluster: "prod-1", UnlessPolicyCommit: "first"}, {Owner: "umbrella"}, {Check: "absent"}, {Cluster: "\x00prod-3"},
		} {
			r.write(func(ctx context.Context, tx *store.Tx) error { return r.runner.Recheck(ctx, tx, selection) })
			r.expectRuns(on.Head(), 2)
		}
		r.expectRuns(off.Head(), 1)
		r.expectRuns(closed.Head(), 1)
	})
}

func TestReportsAreStoredUntilTheirRetentionEnds(t *testing.T) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		r, reports := newRig(t, rigOptions{store: s}), runner.Reports{Store: s}
		pull := r.open(bad)
		red := path.Base(r.expect(pull.Head(), 1, "failure").DetailsURL)
		green := path.Base(r.expect(pull.Push(good), 1, "success").DetailsURL)
		r.drain()

		run, result, err := reports.Get(t.Context(), red)
		if err != nil || run.Repo != shop || run.Current || run.Verdict != report.Deny || result.Report.Environments[0].Findings[0].Message != "deny this" {
			t.Errorf("got %+v, %+v, %v", run, result, err)
		}
		newest, err := reports.List(t.Context(), runner.Query{Repo: shop, Pull: pull.Number, Limit: 1})
		if err != nil || len(newest) != 1 || newest[0].ID != green {
			t.Fatalf("got %+v, %v", newest, err)
		}
		if older, err := reports.List(t.Context(), runner.Query{Before: newest[0].Started}); len(older) != 1 || older[0].ID != red {
			t.Errorf("the next page: got %+v, %v", older, err)
		}

		r.stop()
		r.replica = r.start(rigOptions{store: s, retention: time.Microsecond})
		testenv.Eventually(t, "the old report to go", func() bool {
			_, _, err := reports.Get(t.Context(), red)
			return errors.Is(err, runner.ErrNoRun)
		})
		if _, _, err := reports.Get(t.Context(), green); err != nil {
			t.Errorf("an open pull request's last report: %v", err)
		}
	})
}

func TestACheckThatCannotTellWhetherItAppliesSaysWhy(t *testing.T) {
	t.Parallel()
	r := newRig(t, rigOptions{more: []runner.Check{policyLinter{&linter{name: "impact"}}}})
	r.hub.Inject(githubtest.Fault{Match: "/git/trees/", Status: http.StatusNotFound})
	if run := strict.Concluded(t, r.repo, r.open(good).Head(), "impact", 1); run.Conclusion != "failure" || !strings.Contains(run.Output.Summary, "list the files") {
		t.Errorf("got %+v", run)
	}
}
