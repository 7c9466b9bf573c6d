package e2e

import (
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/signalbox-dev/signalbox/internal/sim/githubtest"
	"github.com/signalbox-dev/signalbox/internal/sim/githubtest/strict"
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

// BenchmarkPolicyImpact times a change of policies that bears on 100 repositories of two environments.
// GitHub takes 50 ms over each request, and the first push finds nothing cached.
func BenchmarkPolicyImpact(b *testing.B) {
	distant := githubtest.Options{Observe: func(githubtest.Exchange) { time.Sleep(50 * time.Millisecond) }}
	g := startGitOps(b, distant, Options{})
	for i := range 99 {
		g.hub.CreateRepo(fmt.Sprint("acme/gitops-app-", i), AppFiles())
	}
	var took []time.Duration
	for b.Loop() {
		files := PolicyFiles("Deny")
		const policy = "30-policy/pinned-images.yaml"
		files[policy] = strings.Replace(files[policy], ":latest", fmt.Sprint(":next-", len(took)), 1)
		g.hub.ResetCost()
		began, pull := time.Now(), g.cluster.OpenPull(githubtest.PullOptions{Files: files})
		run := strict.Concluded(b, g.cluster, pull.Head(), "policy-impact", 1)
		if !strings.Contains(run.Output.Summary, "200 environments") {
			b.Fatal(run.Output.Summary)
		}
		took = append(took, run.Completed.Sub(began))
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(took[0].Seconds()*1000, "first-ms")
	b.ReportMetric(took[len(took)-1].Seconds()*1000, "last-ms")
	b.ReportMetric(float64(g.hub.Cost().Requests), "last-requests")
}

// BenchmarkAcknowledgement times deliveries, 200 a second, while charts that never end hold every processor.
func BenchmarkAcknowledgement(b *testing.B) {
	const endless = `{{ range until 100000 }}{{ range until 100000 }}{{ range until 1000 }}{{ end }}{{ end }}{{ end }}`
	g := startGitOps(b, githubtest.Options{}, Options{})
	g.expect(g.shop.OpenPull(githubtest.PullOptions{Files: Image("1.1")}).Head(), 1, "success")
	event := g.hub.Deliveries()[slices.IndexFunc(g.hub.Deliveries(), func(d githubtest.Delivery) bool {
		return d.Type == "pull_request"
	})].Event
	for i := range 2 * runtime.NumCPU() {
		g.shop.OpenPull(githubtest.PullOptions{Files: githubtest.Files{"chart/templates/a.yaml": fmt.Sprint(endless, i)}})
	}
	// A busy pool adds a worker each second.
	time.Sleep(4 * time.Second)
	took := make([]time.Duration, 600*b.N)
	var group sync.WaitGroup
	for i := range took {
		event.GUID = fmt.Sprintf("00000000-0000-0000-0000-%012d", i)
		sent := event
		group.Go(func() { took[i] = g.hub.Send(b.Context(), sent).Took })
		time.Sleep(5 * time.Millisecond)
	}
	group.Wait()
	slices.Sort(took)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(took[len(took)/2].Seconds()*1000, "median-ms")
	b.ReportMetric(took[len(took)*99/100].Seconds()*1000, "p99-ms")
}
