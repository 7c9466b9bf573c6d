// Package load holds the load test. `make load` runs it whole and holds it to its targets for speed
// and memory. Among the other tests it runs small, and only its outcome counts.
package load

import (
	"cmp"
	"flag"
	"fmt"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/signalbox-dev/signalbox/internal/dev/e2e"
	"github.com/signalbox-dev/signalbox/internal/dev/testenv"
	"github.com/signalbox-dev/signalbox/internal/sim/githubtest"
)

var scale = flag.Float64("scale", 0, "the share of 10,000 deliveries to send; with it, speed and memory are judged too")

const (
	fullPulls      = 1000
	smallScale     = 0.02
	acknowledgedIn = 50 * time.Millisecond
	check          = "policy-validation"
	drainPatience  = 10 * time.Minute
)

// rig is three replicas on one PostgreSQL. The first is never killed, so that its memory has a history.
type rig struct {
	t        *testing.T
	hub      *githubtest.Server
	postgres *testenv.PostgresServer
	repos    []*githubtest.Repo
	replicas [3]*e2e.Server
	// Each of these is odd while its subject is down, so two readings also show an outage between them.
	replicaState  [3]atomic.Int64
	databaseState atomic.Int64
}

func startRig(t *testing.T) *rig {
	hub, err := githubtest.Start(githubtest.Options{Events: []string{"pull_request"}})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(hub.Close)
	r := &rig{t: t, hub: hub, postgres: testenv.StartPostgres(t)}
	for owner := range 4 {
		hub.CreateRepo(fmt.Sprintf("org%d/gitops-prod-1", owner), e2e.PolicyFiles("Deny"))
		for app := range 5 {
			r.repos = append(r.repos, hub.CreateRepo(fmt.Sprintf("org%d/gitops-app%d", owner, app), e2e.AppFiles()))
		}
	}
	sweep := "github: {sweepInterval: 20s}"
	if *scale == 0 {
		sweep = "github: {sweepInterval: 5s}"
	}
	for i := range r.replicas {
		r.replicas[i] = e2e.Start(t, e2e.Options{GitHub: hub, Database: r.postgres.URL, Config: sweep})
	}
	hub.SetWebhook(r.replicas[0].HookURL, e2e.WebhookSecret)
	return r
}

func TestLoad(t *testing.T) {
	r := startRig(t)
	if *scale > 0 {
		// A server's first checks start its workers, which is not growth.
		r.awaitAnswered(r.send(2*wave).wait().changes, 1)
	}
	r.hub.Inject(githubtest.Fault{Rate: 0.05})
	r.hub.Inject(githubtest.Fault{Rate: 0.05 / 0.95, LoseReply: true})
	requests := r.hub.RequestCount()
	traffic := r.send(max(int(fullPulls*cmp.Or(*scale, smallScale)), 1))

	firstPeak := r.watchMemory()
	traffic.reach(0.1)
	first := firstPeak()
	traffic.reach(0.2)
	r.kill(1)
	traffic.reach(0.4)
	r.restartDatabase()
	traffic.reach(0.6)
	r.kill(2)
	traffic.reach(0.75)
	r.kill(1)
	traffic.reach(0.9)
	lastPeak := r.watchMemory()
	traffic.wait()
	// Checks give way to a storm, so it is now that most are there to be interrupted.
	r.awaitAnswered(traffic.changes, 0.25)
	r.kill(2)
	r.awaitAnswered(traffic.changes, 0.5)
	r.restartDatabase()
	r.awaitAnswered(traffic.changes, 1)
	drained, last := time.Since(traffic.ended), lastPeak()
	r.awaitIdle()
	runs := r.verify(traffic.changes)

	times := slices.Sorted(slices.Values(traffic.acknowledgements))
	rate := float64(traffic.total) / traffic.ended.Sub(traffic.began).Seconds()
	percentile := func(p int) time.Duration { return times[(len(times)-1)*p/100].Round(100 * time.Microsecond) }
	t.Logf("%d deliveries over %d pull requests at %.0f a second; %d met an outage, and %d others were not accepted",
		traffic.total, len(traffic.changes), rate, traffic.total-len(times), traffic.refused)
	t.Logf("acknowledged in %s at the median, %s at the 99th percentile and %s at worst", percentile(50), percentile(99), percentile(100))
	t.Logf("%d check runs and %d requests to GitHub; the last verdict came %s after the last delivery", runs, r.hub.RequestCount()-requests, drained.Round(time.Second))
	t.Logf("peak memory in the first tenth: %s; from the last tenth to the last verdict: %s", first, last)
	if *scale > 0 && rate < 0.95/deliveryGap.Seconds() {
		t.Error("the sender fell behind, so this was a lighter load than intended")
	}
	if *scale > 0 && percentile(99) >= acknowledgedIn {
		t.Errorf("the 99th percentile is not under %s", acknowledgedIn)
	}
	if *scale > 0 && last.grewFrom(first) {
		t.Error("memory is not flat")
	}
}

func (r *rig) kill(replica int) {
	r.replicaState[replica].Add(1)
	r.replicas[replica].Kill()
	r.replicas[replica].Restart()
	r.replicaState[replica].Add(1)
}

func (r *rig) restartDatabase() {
	r.databaseState.Add(1)
	r.postgres.Stop()
	r.postgres.Start()
	r.databaseState.Add(1)
}

// awaitAnswered waits for a share of the verdicts. It gives up in silence, since verify says what is missing.
func (r *rig) awaitAnswered(changes []*change, share float64) {
	open := slices.Clone(changes)
	for deadline := time.Now().Add(drainPatience); time.Now().Before(deadline); time.Sleep(250 * time.Millisecond) {
		if open = slices.DeleteFunc(open, (*change).answered); float64(len(changes)-len(open)) >= share*float64(len(changes)) {
			return
		}
	}
}

// awaitIdle lets any job that could still add a second check or comment do so.
func (r *rig) awaitIdle() {
	for deadline := time.Now().Add(drainPatience); time.Now().Before(deadline); time.Sleep(500 * time.Millisecond) {
		metrics, idle := r.replicas[0].Metrics(), true
		for _, state := range []string{"ready", "running", "later"} {
			depth, reported := metrics[`signalbox_queue_depth{kind="check",state="`+state+`"}`]
			idle = idle && reported && depth == 0
		}
		if idle {
			return
		}
	}
	r.t.Error("check jobs are still queued")
}

// verify returns how many check runs there are.
func (r *rig) verify(changes []*change) (total int) {
	for _, c := range changes {
		name := fmt.Sprintf("%s#%d", c.repo.FullName(), c.pull.Number)
		for _, commit := range c.heads {
			runs := c.repo.CheckRuns(commit, check)
			total += len(runs)
			switch head := commit == c.pull.Head(); {
			case len(runs) > 1 || head && len(runs) == 0:
				r.t.Errorf("%s: %d check runs on %.12s", name, len(runs), commit)
			case head && runs[0].Conclusion != c.conclusion:
				r.t.Errorf("%s: the head concluded %q, want %s: %s", name, runs[0].Conclusion, c.conclusion, runs[0].Output.Summary)
			case len(runs) == 1 && runs[0].Conclusion == "":
				r.t.Errorf("%s: the check of the earlier head %.12s never concluded", name, commit)
			}
		}
		if !c.commented() {
			r.t.Errorf("%s: want one comment, about the head, but got %+v", name, c.pull.BotComments())
		}
	}
	return total
}
