package web

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/signalbox-dev/signalbox/internal/access/apply/applytest"
	"github.com/signalbox-dev/signalbox/internal/platform/store"
	"github.com/signalbox-dev/signalbox/internal/platform/store/storetest"
	"github.com/signalbox-dev/signalbox/internal/predict"
	"github.com/signalbox-dev/signalbox/internal/resource"
)

// fillChecks gives each of some apps three clusters and ten runs, of which the last is still open.
func (r *rig) fillChecks(apps int) {
	r.must(r.Store.Write(r.Context(), func(tx *store.Tx) error {
		exec := func(statement string, args ...any) {
			_, err := tx.Exec(r.Context(), statement, args...)
			r.must(err)
		}
		for i := range apps * 10 {
			repo, id, at := fmt.Sprintf("acme/gitops-%04d", i/10), fmt.Sprint("run", i), time.Now()
			exec(`INSERT INTO check_runs (id, owner, repo, repo_name, pull, head, branch, base, name, state, standing,
				verdict, started_at) VALUES ($1, 'acme', $2, $2, $3, $1, 'main', '', $4, 'done', $5, 'pass', $6)`,
				id, repo, i%10+1, predict.Name, i%10 == 9, at)
			for _, cluster := range []string{"prod-1", "prod-2", "stage-1"} {
				exec(`INSERT INTO check_clusters VALUES ($1, $2, 'deny', '')`, id, cluster)
				if i%10 < 2 {
					exec(`INSERT INTO branch_verdicts VALUES ($1, $2, $3, $4, $1, 'pass', $4, $5)`,
						repo, predict.Name, cluster, id, at)
				}
			}
		}
		return nil
	}))
}

// BenchmarkPages serves each list to someone with a role, on a server with 2,000 apps, 200 projects and
// track sets, 2,000 releases of which half are of one target, and 200 requests that wait.
func BenchmarkPages(b *testing.B) {
	r := newRig(b, storetest.SQLite(b))
	r.fillChecks(2000)
	const release = "kind: Release\nconfig: {targetName: %s, revisions: [{name: image, id: v%d}]}"
	const tracks = "kind: TrackSet\nmetadata: {name: %s}\nspec: {suspend: true, repository: registry.example.com/%[1]s}"
	for i := range 1000 {
		name := fmt.Sprint("app", i%200)
		applytest.Apply(b, r.Apply, fmt.Sprintf(release+"\n---\n"+release, name, i, "shop", i))
		if i < 200 {
			applytest.Apply(b, r.Apply, strings.ReplaceAll(shopProject, "shop", name)+"\n---\n"+fmt.Sprintf(tracks, name))
		}
	}
	visitor := r.account("visitor", applytest.Rule("*", "*"))
	applytest.Apply(b, r.Apply, "kind: ApprovalPolicy\nmetadata: {name: projects}\nspec: {kinds: [Project]}")
	for i := range 200 {
		changed := strings.ReplaceAll(shopProject, "shop", fmt.Sprint("app", i))
		if applytest.Apply(b, r.Apply, strings.Replace(changed, "release-gated", "continuous", 1)).Status != resource.Staged {
			b.Fatal("the change does not wait")
		}
	}
	for _, path := range []string{
		"/", "/?show=red", "/checks", "/trains", "/trains/default/app7", "/releases", "/releases/default/shop", "/tracks",
		"/approvals", "/audit",
	} {
		b.Run(strings.ReplaceAll(path, "/", "_"), func(b *testing.B) {
			visitor.get(path)
			for b.Loop() {
				visitor.get(path).wants(http.StatusOK)
			}
		})
	}
}
