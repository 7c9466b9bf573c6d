package e2e

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/signalbox-dev/signalbox/internal/sim/githubtest"
)

// BenchmarkDeliveryToConclusion times a push to one environment on a warm server, from before the
// fake GitHub makes its webhooks until it has the concluded check run.
func BenchmarkDeliveryToConclusion(b *testing.B) {
	g := startGitOps(b, githubtest.Options{}, Options{})
	pull := g.shop.OpenPull(githubtest.PullOptions{Files: Image("latest")})
	g.expect(pull.Head(), 1, "failure")
	var took []time.Duration
	time.Sleep(100 * time.Millisecond)
	g.hub.ResetCost()
	for b.Loop() {
		// Lets the last job end, since a pull request has one at a time.
		time.Sleep(100 * time.Millisecond)
		began := time.Now()
		run := g.expect(pull.Push(Image(fmt.Sprint("2.", len(took)))), 1, "success")
		took = append(took, run.Completed.Sub(began))
	}
	slices.Sort(took)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(took[len(took)/2].Seconds()*1000, "median-ms")
	b.ReportMetric(took[len(took)-1].Seconds()*1000, "worst-ms")
	time.Sleep(100 * time.Millisecond)
	b.ReportMetric(float64(g.hub.Cost().Requests)/float64(len(took)), "requests/op")
	b.ReportMetric(float64(g.hub.Cost().Queries)/float64(len(took)), "queries/op")
}
