package promotion_test

import (
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/signalbox-dev/signalbox/internal/access/apply"
	"github.com/signalbox-dev/signalbox/internal/access/apply/applytest"
	"github.com/signalbox-dev/signalbox/internal/access/approval"
	"github.com/signalbox-dev/signalbox/internal/dev/registrytest"
	"github.com/signalbox-dev/signalbox/internal/dev/testenv"
	"github.com/signalbox-dev/signalbox/internal/platform/oci"
	"github.com/signalbox-dev/signalbox/internal/platform/queue"
	"github.com/signalbox-dev/signalbox/internal/platform/queue/queuetest"
	"github.com/signalbox-dev/signalbox/internal/platform/slack"
	"github.com/signalbox-dev/signalbox/internal/platform/store"
	"github.com/signalbox-dev/signalbox/internal/platform/store/storetest"
	"github.com/signalbox-dev/signalbox/internal/release/ledger"
	"github.com/signalbox-dev/signalbox/internal/release/rollback"
	"github.com/signalbox-dev/signalbox/internal/resource"
	"github.com/signalbox-dev/signalbox/internal/server/schedule"
	"github.com/signalbox-dev/signalbox/internal/sim/slacktest"
	"github.com/signalbox-dev/signalbox/internal/tracks/promotion"
)

// The rig starts at midnight in New York on 2027-03-31, when these suit trailing, standard and latest.
const (
	oldest = "27.02.01-01"
	old    = "27.03.01-01"
	recent = "27.03.15-01"
	newest = "27.03.30-01"
)

// rig is a server with the TrackSet "app", on a clock that tests can put forward.
type rig struct {
	*registrytest.Registry
	t      *testing.T
	slack  *slacktest.Server
	store  *store.Store
	offset atomic.Int64

	resources *apply.Service
	approvals *approval.Service
	ledger    *ledger.Ledger
	queue     *queue.Queue
	service   *promotion.Service
	// stopQueue is nil while the server is stopped.
	stopQueue func()
}

func newRig(t *testing.T) *rig {
	t.Parallel()
	return rigOn(t, registrytest.InMemory(t), storetest.SQLite(t))
}

func rigOn(t *testing.T, registry *registrytest.Registry, s *store.Store) *rig {
	r := &rig{Registry: registry, t: t, slack: slacktest.Start(t), store: s}
	for _, version := range []string{oldest, old, recent, newest} {
		r.Release(version)
	}
	r.restart(time.Until(time.Date(2027, 3, 31, 4, 0, 0, 0, time.UTC)))
	r.trackSet("github: {repository: acme/app, dispatchSenders: [pipeline]}")
	r.awaitSet(promotion.RegistryWritable)
	return r
}

// stop cuts short whatever the server is doing.
func (r *rig) stop() {
	if r.stopQueue != nil {
		r.stopQueue()
	}
	r.stopQueue = nil
}

// restart stops the server for a while. It lets jobs end first, since a message that is cut short is sent twice.
func (r *rig) restart(downtime time.Duration) {
	if r.stopQueue != nil {
		queuetest.Settle(r.t, r.queue)
	}
	r.stop()
	r.offset.Add(int64(downtime))
	r.resources = apply.New(r.store, apply.Options{Now: func() time.Time { return time.Now().Add(time.Duration(r.offset.Load())) }})
	r.queue = queuetest.New(r.t, r.store)
	r.approvals = approval.New(r.resources, r.queue, approval.Options{})
	r.ledger = ledger.New(ledger.Options{Apply: r.resources, Queue: r.queue})
	rollback.New(rollback.Options{Apply: r.resources, Queue: r.queue, SweepInterval: time.Hour})
	r.service = promotion.New(promotion.Options{
		Resources: r.resources, Store: r.store, Queue: r.queue, Registries: oci.New(r.Options()),
		Slack: slack.New(r.slack.Bot()), PublicURL: "https://signalbox.example",
	})
	schedule.New(r.resources, r.queue).Handle(resource.FirePromote, r.service.Fire)
	r.stopQueue = queuetest.Run(r.t, r.queue)
}

func (r *rig) trackSet(spec string) {
	applytest.Apply(r.t, r.resources, "kind: TrackSet\nmetadata: {name: app}\nspec: {repository: '"+r.Repository+"', "+spec+"}")
}

func (r *rig) awaitSet(reason string) (set *resource.TrackSet) {
	r.t.Helper()
	testenv.Eventually(r.t, "the TrackSet to be "+reason, func() bool {
		set = must(resource.Get[resource.TrackSet](r.t.Context(), r.resources, "default", "app"))
		return set.Status.Condition(resource.Ready).Reason == reason && set.Status.Following == set.Timing().String()
	})
	return set
}

// ask applies a promotion as the administrator.
func (r *rig) ask(name, spec string) (resource.Result, error) {
	return applytest.Try(r.t, r.resources, resource.Admin(), "kind: Promotion\nmetadata: {name: "+name+"}\nspec: {trackSetRef: {name: app}, "+spec+"}")
}

// decision is a reviewer's, on a staged write.
func (r *rig) decision(verb string, staged resource.Result) apply.Action {
	r.t.Helper()
	if staged.Status != resource.Staged {
		r.t.Fatalf("not staged: %+v", staged)
	}
	reviewer := applytest.Account(r.t, r.resources, "default", "reviewer", applytest.Rule("approve", "Approval"))
	return apply.Action{Subject: reviewer, Source: apply.SourceAPI, Verb: verb, Name: staged.Approval}
}

func (r *rig) approve(staged resource.Result) {
	r.t.Helper()
	must(r.approvals.Approve(r.t.Context(), r.decision("approve", staged)))
}

func (r *rig) promotions() []*resource.Promotion {
	all := must(resource.List[resource.Promotion](r.t.Context(), r.resources, resource.Query{}))
	slices.SortStableFunc(all, func(a, b *resource.Promotion) int {
		return a.Metadata.CreationTimestamp.Compare(b.Metadata.CreationTimestamp)
	})
	return all
}

// await waits until the promotions, oldest first, have these reasons, and returns the last.
func (r *rig) await(reasons ...string) *resource.Promotion {
	r.t.Helper()
	var all []*resource.Promotion
	testenv.Eventually(r.t, "promotions that are "+strings.Join(reasons, ", "), func() bool {
		all = r.promotions()
		return slices.EqualFunc(all, reasons, func(p *resource.Promotion, want string) bool {
			promoted := p.Status.Condition(resource.Promoted)
			if p.Finished() && promoted.Reason != want {
				r.t.Fatalf("%s ended as %+v, want %s", p.Metadata.Name, promoted, want)
			}
			return promoted.Reason == want
		})
	})
	return all[len(all)-1]
}

// wantTracks checks the releases that latest, standard and trailing are on; "" is unset.
func (r *rig) wantTracks(latest, standard, trailing string) {
	r.t.Helper()
	tags := r.Tags()
	want := map[string]string{"latest": tags[latest], "standard": tags[standard], "trailing": tags[trailing]}
	if got := map[string]string{"latest": tags["latest"], "standard": tags["standard"], "trailing": tags["trailing"]}; !maps.Equal(got, want) {
		r.t.Fatalf("tags = %v, want the tracks on %q, %q and %q", tags, latest, standard, trailing)
	}
}

// wantPosts checks how many messages Slack gets, and the last of them.
func (r *rig) wantPosts(count int, parts ...string) {
	r.t.Helper()
	testenv.Eventually(r.t, "messages in Slack", func() bool { return len(r.slack.Posts()) >= count })
	queuetest.Settle(r.t, r.queue)
	posts := r.slack.Posts()
	if len(posts) != count {
		r.t.Fatalf("Slack has %q, want %d messages", posts, count)
	}
	for _, part := range parts {
		if !strings.Contains(posts[count-1].Text, part) {
			r.t.Fatalf("%q lacks %q", posts[count-1].Text, part)
		}
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
