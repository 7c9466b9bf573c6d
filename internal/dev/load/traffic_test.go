package load

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/signalbox-dev/signalbox/internal/dev/e2e"
	"github.com/signalbox-dev/signalbox/internal/sim/githubtest"
)

const (
	deliveryGap       = time.Second / 200
	deliveriesPerPull = 10
	// repeatedStep sends the delivery before it again, with the same GUID.
	repeatedStep = 8
	// wave is how many pull requests are active at once, which puts a quarter of a second between one's deliveries.
	wave = 50
)

// change is one pull request's story.
type change struct {
	repo *githubtest.Repo
	pull *githubtest.Pull
	// heads are its commits in order, and conclusion is what the last deserves.
	heads      []string
	conclusion string
}

// act makes the change's next event: it opens, gets two pushes and is otherwise announced again.
// Every commit renders differently, and one in three is denied.
func (c *change) act(step, serial int) {
	if step != 0 && step != 3 && step != 7 {
		c.pull.Announce("synchronize")
		return
	}
	files := e2e.Image(fmt.Sprint("2.", serial))
	if c.conclusion = "success"; serial%3 == 0 {
		files, c.conclusion = githubtest.Files{e2e.LiveValues: fmt.Sprintf("replicas: %d\ntag: latest\n", serial+3)}, "failure"
	}
	if step == 0 {
		c.pull = c.repo.OpenPull(githubtest.PullOptions{Files: files})
	} else {
		c.pull.Push(files)
	}
	c.heads = append(c.heads, c.pull.Head())
}

// play tells the changes' stories, a step of a whole wave at a time, and passes on their events.
func play(changes []*change, serial int, made <-chan githubtest.Event, ready chan<- githubtest.Event) {
	defer close(ready)
	for active := range slices.Chunk(changes, wave) {
		events := make([]githubtest.Event, len(active))
		for step := range deliveriesPerPull {
			if step != repeatedStep {
				for _, c := range active {
					serial++
					c.act(step, serial)
				}
				for i := range events {
					events[i] = <-made
				}
			}
			for _, event := range events {
				ready <- event
			}
		}
	}
}

func (c *change) answered() bool {
	runs := c.repo.CheckRuns(c.pull.Head(), check)
	return len(runs) > 0 && runs[0].Conclusion != ""
}

func (c *change) commented() bool {
	comments := c.pull.BotComments()
	return len(comments) == 1 && strings.Contains(comments[0].Body, c.pull.Head()[:7])
}

// traffic is a run of deliveries. Until wait returns, only sent and total may be read.
type traffic struct {
	total        int
	sent         atomic.Int64
	changes      []*change
	began, ended time.Time
	sending      sync.WaitGroup

	mutex sync.Mutex
	// acknowledgements time the deliveries that met no outage. One that was refused counts as GitHub's timeout.
	acknowledgements []time.Duration
	refused          int
}

// send delivers at a fixed rate, however slow the answers are. Deliveries that fail are left to the
// server to ask for again, as on GitHub.
func (r *rig) send(pulls int) *traffic {
	t := &traffic{total: pulls * deliveriesPerPull, began: time.Now()}
	for i := range pulls {
		t.changes = append(t.changes, &change{repo: r.repos[i%len(r.repos)]})
	}
	made, ready := make(chan githubtest.Event, wave), make(chan githubtest.Event, wave/2)
	// A GUID that has been seen is a redelivery, which the server has asked for.
	seen := map[string]bool{}
	for _, delivery := range r.hub.Deliveries() {
		seen[delivery.GUID] = true
	}
	earlier := len(seen)
	r.hub.Intercept(func(event githubtest.Event) {
		if seen[event.GUID] {
			go r.hub.Send(r.t.Context(), event)
			return
		}
		seen[event.GUID] = true
		made <- event
	})
	go play(t.changes, earlier, made, ready)
	t.sending.Go(func() {
		for event := range ready {
			serial := int(t.sent.Load())
			time.Sleep(time.Until(t.began.Add(time.Duration(serial) * deliveryGap)))
			t.sending.Go(func() { r.deliver(t, event, serial) })
			t.sent.Add(1)
		}
		t.ended = time.Now()
	})
	return t
}

// deliver takes the replicas in turn, and passes over one that is down as a load balancer would.
func (r *rig) deliver(t *traffic, event githubtest.Event, serial int) {
	replica := serial % len(r.replicas)
	state, database := r.replicaState[replica].Load(), r.databaseState.Load()
	if state%2 == 1 {
		replica, state = 0, 0
	}
	delivery := r.hub.SendTo(r.t.Context(), r.replicas[replica].HookURL, event)
	if database%2 == 1 || database != r.databaseState.Load() || state != r.replicaState[replica].Load() {
		return
	}
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if delivery.Status/100 != 2 {
		delivery.Took = 10 * time.Second
		t.refused++
	}
	t.acknowledgements = append(t.acknowledgements, delivery.Took)
}

func (t *traffic) reach(share float64) {
	for float64(t.sent.Load()) < share*float64(t.total) {
		time.Sleep(deliveryGap)
	}
}

func (t *traffic) wait() *traffic {
	t.sending.Wait()
	return t
}
