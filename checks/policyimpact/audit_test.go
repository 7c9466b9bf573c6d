package policyimpact_test

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/signalbox-dev/signalbox/checks/policyimpact"
	"github.com/signalbox-dev/signalbox/config"
	"github.com/signalbox-dev/signalbox/internal/platform/queue/queuetest"
	"github.com/signalbox-dev/signalbox/internal/platform/store"
	"github.com/signalbox-dev/signalbox/internal/platform/store/storetest"
	"github.com/signalbox-dev/signalbox/internal/predict/report"
	"github.com/signalbox-dev/signalbox/internal/sim/githubtest"
	"github.com/signalbox-dev/signalbox/internal/sim/githubtest/strict"
)

func TestAnAuditStoresFindingsAndPostsOnlyCounts(t *testing.T) {
	storetest.Each(t, func(t *testing.T, db *store.Store) {
		fleet, hub := newFleet(t, config.PolicyValidation{})
		cluster := hub.CreateRepo("acme/gitops-prod", githubtest.Files{policyFile: policy("crimson: deny, blue: warn")})
		hub.CreateRepo("acme/gitops-payroll", app(map[string]string{"prod/live": "crimson", "prod/stage": "blue", "lab/live": "crimson"}))
		auditor := policyimpact.Auditor{Fleet: fleet, Store: db, Queue: queuetest.New(t, db)}
		auditor.Start()
		queuetest.Run(t, auditor.Queue)
		audit := func(name string) policyimpact.Audit {
			t.Helper()
			if err := auditor.Enqueue(t.Context(), "Acme", name); err != nil {
				t.Fatal(err)
			}
			queuetest.Settle(t, auditor.Queue)
			stored, err := policyimpact.LastAudit(t.Context(), db, "acme", name)
			if err != nil {
				t.Fatal(err)
			}
			return stored
		}
		if _, err := policyimpact.LastAudit(t.Context(), db, "acme", "prod"); !errors.Is(err, policyimpact.ErrNoAudit) {
			t.Errorf("before any audit: %v", err)
		}

		got := audit("prod")
		if got.Verdict != report.Deny || got.Counts[report.Deny] != 1 || got.Counts[report.Warn] != 1 || got.Policies.Commit != cluster.Resolve("main") ||
			!strings.Contains(fmt.Sprint(got.Repositories["acme/gitops-payroll"]), "not crimson") {
			t.Errorf("got %+v", got)
		}
		posted := strict.Concluded(t, cluster, cluster.Resolve("main"), policyimpact.AuditName, 1)
		if text := fmt.Sprint(posted.Output); posted.Conclusion != "failure" || !strings.Contains(text, "1 refused") || strings.Contains(text, "payroll") {
			t.Errorf("posted %s: %s", posted.Conclusion, text)
		}

		cluster.Commit("main", "Allow every colour", githubtest.Files{policyFile: policy("")})
		if got := audit("prod"); got.Verdict != report.Pass {
			t.Errorf("after the policy's change: %+v", got)
		}
		hub.Inject(githubtest.Fault{Match: "/check-runs", Status: http.StatusNotFound})
		if got := audit("prod"); got.Verdict != report.Pass {
			t.Errorf("where GitHub takes no check run: %+v", got)
		}
		if depths, err := auditor.Queue.Depths(t.Context()); len(depths) > 0 || err != nil {
			t.Errorf("the whole audit is to be repeated: %+v, %v", depths, err)
		}
		if got := audit("lab"); got.Verdict != report.Error || !strings.Contains(got.Error, "gitops-lab") {
			t.Errorf("a cluster with no policies: %+v", got)
		}
	})
}
