package train

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/signalbox-dev/signalbox/internal/access/apply"
	"github.com/signalbox-dev/signalbox/internal/access/apply/applytest"
	"github.com/signalbox-dev/signalbox/internal/platform/github"
	"github.com/signalbox-dev/signalbox/internal/platform/store"
	"github.com/signalbox-dev/signalbox/internal/platform/store/storetest"
	"github.com/signalbox-dev/signalbox/internal/resource"
	"github.com/signalbox-dev/signalbox/internal/sim/githubtest"
)

var (
	schedules = flag.Int("schedules", 70, "how many schedules TestSimulation runs; `make simulate` runs 1,000")
	firstSeed = flag.Int("seed", 0, "the seed of its first")
)

// simulation runs the train, on the real store and the fake GitHub, in a world that a seed drives:
// people push and cancel, CI and the publish workflow answer, webhooks go astray, the process dies.
// It judges by what GitHub saw, not by what the train says of itself.
type simulation struct {
	*yard
	inbox struct {
		sync.Mutex
		events []githubtest.Event
	}
	// kill ends the job that is running, once fuse has burnt down. Each request and each side of each write burns it.
	kill context.CancelFunc
	fuse int
	// seen counts crashes by step and runs by ending, over all schedules.
	seen map[string]int
	schedule
}

type schedule struct {
	seed   int
	random *rand.Rand
	// calm ends all trouble, so that whatever is under way must finish.
	calm, nested bool
	undelivered  []githubtest.Event
	// passed has "commit check" for each check that passed.
	passed map[string]bool
	// owners maps each version to the run that has it.
	owners map[string]string
	// published has the id of each run whose workflow has begun.
	published map[string]bool
	// main is where the branch was when someone last moved it.
	main string
	// pinned has a rule take ci only from its App, signed has one ask for signatures, and reviewed
	// has the neighbour's project ask for an approval.
	pinned, signed, reviewed bool
	// frozen says that the neighbour's project is, and frozenThroughout that it was when the running job began too.
	frozen, frozenThroughout bool
	bad                      badChanges
}

func quietHub(t testing.TB, options githubtest.Options) *githubtest.Server {
	options.Events = []string{"check_run", "status", "pull_request", "push"}
	hub, err := githubtest.Start(options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(hub.Close)
	return hub
}

func newSimulation(t *testing.T, seen map[string]int) *simulation {
	s := &simulation{yard: newYardOn(t, storetest.SQLite(t), quietHub), seen: seen}
	s.hub.Intercept(func(event githubtest.Event) {
		s.inbox.Lock()
		defer s.inbox.Unlock()
		s.inbox.events = append(s.inbox.events, event)
	})
	s.rerun = func(commit string) { delete(s.passed, commit+" "+ownCheck) }
	s.observe.Store(new(s.exchanged))
	apply.Register(s.Apply, apply.Hooks[resource.ReleaseRun]{Written: s.written, StatusChanged: s.written})
	return s
}

func (s *simulation) begin(seed int, project ...string) {
	s.schedule = schedule{
		seed: seed, random: rand.New(rand.NewPCG(uint64(seed), 5)),
		passed: map[string]bool{}, owners: map[string]string{}, published: map[string]bool{},
	}
	s.lay(fmt.Sprint("seed-", seed), project...)
	s.main = s.repo.Resolve("main")
	s.enable("maxAttempts: 2", fmt.Sprint("isolate: ", seed%4 >= 2))
}

// tighten gives the branch a second project, and some rules.
func (s *simulation) tighten() {
	s.pinned, s.signed, s.reviewed = s.chance(40), s.chance(15), s.chance(25)
	var protection githubtest.Protection
	if s.pinned {
		protection.Checks = map[string]int64{"ci": githubtest.CIAppID}
	}
	if s.signed {
		protection.Rules = []githubtest.Rule{{Type: "required_signatures"}}
	}
	s.repo.Protect("main", protection)
	s.nextDoor(func() { s.setProject(fmt.Sprint("requiredApprovals: ", map[bool]int{true: 1}[s.reviewed])) })
}

func (s *simulation) violated(format string, args ...any) {
	s.t.Errorf("-seed=%d -schedules=1: %s", s.seed, fmt.Sprintf(format, args...))
}

func (s *simulation) chance(percent int) bool { return !s.calm && s.random.IntN(100) < percent }

func (s *simulation) burn(step string) {
	if s.fuse--; s.fuse == 0 && s.kill != nil {
		s.seen["crash at "+step]++
		s.kill()
	}
}

// written sees every state that a run is ever in.
func (s *simulation) written(ctx context.Context, tx *apply.Tx, change apply.Change[resource.ReleaseRun]) error {
	run := change.Object
	if change.Previous == nil {
		runs, err := resource.List[resource.ReleaseRun](ctx, tx, resource.Query{Namespace: s.namespace})
		if active := slices.DeleteFunc(runs, func(r *resource.ReleaseRun) bool { return !r.Active() }); len(active) > 1 && err == nil {
			s.violated("%d runs are active", len(active))
		}
	} else if run.Active() && !change.Previous.Active() {
		s.violated("%s became active again", run.Metadata.Name)
	}
	s.own(run.Status.Version, run.Metadata.UID)
	s.burn("a write")
	tx.Store.AfterCommit(func() { s.burn("a commit") })
	return nil
}

func (s *simulation) own(version, id string) {
	for other, owner := range s.owners {
		if version != "" && (other == version) != (owner == id) {
			s.violated("run %s has version %s, and run %s has %s", id, version, owner, other)
		}
	}
	if version != "" {
		s.owners[version] = id
	}
}

// exchanged runs between a request's effect and its reply, where a crash or a push hurts most.
func (s *simulation) exchanged(exchange githubtest.Exchange) {
	if !strings.Contains(exchange.Route, "{repo}") && exchange.Route != "POST /graphql" || strings.HasSuffix(exchange.Route, "/installation") {
		return
	}
	var body struct {
		SHA, Ref string
		Payload  struct{ ID, Version, Commit string } `json:"client_payload"`
	}
	_ = json.Unmarshal(exchange.RequestBody, &body) // A read has no body.
	switch path := exchange.Request.URL.Path; {
	case exchange.Status >= http.StatusMultipleChoices:
	case exchange.Request.Method != http.MethodGet && strings.HasSuffix(path, "/refs/heads/main"):
		s.landed(body.SHA)
	case strings.HasSuffix(path, "/dispatches"):
		if s.own(body.Payload.Version, body.Payload.ID); !s.checked(body.Payload.Commit) || s.published[body.Payload.ID] {
			s.violated("%+v was published unchecked, or again after its workflow began", body.Payload)
		}
	case strings.HasPrefix(body.Ref, "refs/tags/") && !s.passed[body.SHA+" landed"]:
		s.violated("%s was made before its commit landed", body.Ref)
	}
	if !s.nested && s.chance(4) {
		s.nested = true
		s.meddle()
		s.nested = false
	}
	s.burn(exchange.Route)
}

func (s *simulation) checked(commit string) bool {
	return s.passed[commit+" ci"] && s.passed[commit+" "+ownCheck]
}

// landed checks that the branch got a checked commit, made of green heads on top of what it had.
func (s *simulation) landed(commit string) {
	if !s.checked(commit) || s.passed[commit+" landed"] {
		s.violated("%s landed unchecked, or twice", commit)
	}
	if s.frozenThroughout {
		s.violated("%s landed during the neighbour's freeze", commit)
	}
	var heads []string
	for merge := commit; merge != s.main; {
		parents := s.repo.Parents(merge)
		if len(parents) != 2 || !s.passed[parents[1]+" ci"] {
			s.violated("%s landed with %s, which is no merge of a green head", commit, merge)
			break
		}
		if s.reviewed && !s.passed[parents[1]+" approved"] || s.signed && s.passed[parents[1]+" unsigned"] {
			s.violated("%s landed with the head %s, which is unapproved or unsigned", commit, parents[1])
		}
		merge, heads = parents[0], append(heads, parents[1])
	}
	s.checkRolledBack(commit, heads)
	s.main, s.passed[commit+" landed"] = commit, true
}

// work runs one woken job, which may die. The queue then runs it again.
func (s *simulation) work() {
	if len(s.woken) == 0 {
		return
	}
	i := s.random.IntN(len(s.woken))
	ref := s.woken[i]
	s.woken = slices.Delete(s.woken, i, i+1)
	if s.chance(25) {
		s.fuse = 1 + s.random.IntN(16)
	}
	if s.chance(10) {
		match := []string{"/merges", "/dispatches", "PATCH /heads/main", "POST /comments"}[s.random.IntN(4)]
		defer s.hub.Inject(githubtest.Fault{Match: match, Times: 1, LoseReply: s.chance(70)})()
	}
	// Sitting out a new token takes real time, so few schedules do.
	if s.chance(1) && s.seed%5 == 0 {
		s.hub.LagTokens([]int{http.StatusUnauthorized, http.StatusForbidden, http.StatusNotFound}[s.random.IntN(3)], 1)
		defer s.hub.LagTokens(0, 0)
	}
	s.run(ref)
	s.fuse = 0
}

func (s *simulation) run(ref resource.Ref) {
	ctx, kill := context.WithCancel(s.t.Context())
	defer kill()
	s.kill, s.frozenThroughout, s.bad.throughout = kill, s.frozen, s.bad.onBranch
	again, err := s.reconcile(ctx, ref)
	s.kill = nil
	if err != nil && ctx.Err() == nil {
		s.violated("%s: %v", ref, err)
	}
	if ctx.Err() != nil || again > 0 && again < pollInterval {
		s.enqueue(ref)
	}
}

// deliver hands over the webhooks so far: in any order, some twice, some later and some never.
func (s *simulation) deliver() {
	s.hub.Flush()
	s.inbox.Lock()
	events := slices.Concat(s.undelivered, s.inbox.events)
	s.undelivered, s.inbox.events = nil, nil
	s.inbox.Unlock()
	s.random.Shuffle(len(events), func(i, j int) { events[i], events[j] = events[j], events[i] })
	s.must(s.store.Write(s.t.Context(), func(tx *store.Tx) error {
		for _, sent := range events {
			if s.chance(20) {
				s.undelivered = append(s.undelivered, sent)
			}
			if s.chance(40) || sent.Action == "created" || sent.Type == "installation_repositories" {
				continue
			}
			event, err := github.ParseEvent(sent.Type, sent.GUID, sent.Payload)
			if err == nil {
				err = s.Hear(s.t.Context(), tx, event)
			}
			if err != nil {
				return err
			}
		}
		return nil
	}))
}

func (s *simulation) conclude(app int64, commit, check string, passes bool) {
	if _, done := s.passed[commit+" "+check]; !done && commit != "" {
		s.passed[commit+" "+check] = passes
		s.repo.AddCheckRunOf(app, commit, check, map[bool]string{true: "success", false: "failure"}[passes])
		if !passes && check == "ci" {
			s.disguise(commit)
		}
	}
}

// disguise may follow a failure of ci with something that looks like a pass.
func (s *simulation) disguise(commit string) {
	switch s.random.IntN(3) {
	case 0:
		s.repo.AddCheckRun(commit, "ci", "skipped")
	case 1:
		s.repo.StartWorkflow(commit, githubtest.WorkflowRun{File: "other.yml"}).Job("ci", "success")
	}
}

// dawdle is CI not having answered. Meanwhile someone may answer in its name.
func (s *simulation) dawdle(commit string) bool {
	dawdles := s.chance(20)
	if dawdles && s.pinned {
		s.repo.SetStatus(commit, "ci", "success")
	}
	return dawdles
}

// answer has CI, our own check and the publish workflow each do their next thing, or dawdle.
func (s *simulation) answer() {
	for _, pull := range s.repo.Pulls() {
		if !s.dawdle(pull.Head()) {
			s.conclude(githubtest.CIAppID, pull.Head(), "ci", !s.chance(5))
		}
		if approved := pull.Head() + " approved"; s.reviewed && !s.passed[approved] && !s.chance(30) {
			s.passed[approved] = true
			pull.Review(githubtest.Maintainer, githubtest.Approved)
		}
	}
	for _, commit := range slices.Sorted(maps.Values(s.repo.Refs("refs/heads/signalbox/train/"))) {
		if _, done := s.passed[commit+" ci"]; !done && s.chance(5) {
			s.passed[commit+" ci"] = false
			s.repo.AddCheckRun(commit, "ci", "skipped")
		}
		if !s.dawdle(commit) {
			s.conclude(githubtest.CIAppID, commit, "ci", !s.chance(15))
		}
	}
	for _, commit := range s.asked {
		if !s.chance(20) {
			s.conclude(githubtest.AppID, commit, ownCheck, !s.chance(10))
		}
	}
	for _, dispatch := range s.repo.Dispatches() {
		if id := dispatch.Payload["id"].(string); !s.published[id] && !s.chance(20) {
			s.published[id] = true
			s.repo.SetStatus(dispatch.Payload["commit"].(string), "signalbox/publish", map[bool]string{true: "failure", false: "success"}[s.chance(15)])
		}
	}
}

// meddle is something that a person does. Many are refused, as they should be.
func (s *simulation) meddle() {
	fuse := s.fuse
	s.fuse = 0
	defer func() { s.fuse = fuse }()
	ctx, pulls, unique := s.t.Context(), s.repo.Pulls(), fmt.Sprint(s.random.Uint64())
	pull := pulls[s.random.IntN(len(pulls))]
	var err error
	switch s.random.IntN(14) {
	case 0, 1:
		s.repo.OpenPull(githubtest.PullOptions{Files: githubtest.Files{fmt.Sprint("file-", s.random.IntN(6)): unique}})
	case 2:
		if !pull.Closed() {
			if head := pull.Push(githubtest.Files{unique: "pushed"}); s.chance(50) {
				s.passed[head+" unsigned"] = true
				s.repo.Unsign(head)
			}
		}
	case 3:
		pull.Close()
	case 4:
		s.main = s.repo.Commit("main", "By hand", githubtest.Files{unique: "by hand"})
	case 5:
		for _, ref := range slices.Sorted(maps.Keys(s.repo.Refs("refs/heads/signalbox/"))) {
			s.repo.Commit(strings.TrimPrefix(ref, "refs/heads/"), "Sneak", githubtest.Files{unique: "unreviewed"})
		}
	case 6, 7:
		_, err = s.tryStart(resource.ReleaseRunSpec{})
	case 8:
		if runs := s.runs(); len(runs) > 0 {
			_, err = s.Cancel(ctx, s.action(runs[len(runs)-1].Metadata.Name))
		}
	case 9:
		_, err = s.Freeze(ctx, s.action(shop), FreezeRequest{For: resource.Duration(time.Minute)})
	case 10:
		_, err = s.Retry(ctx, s.action(shop))
	case 11:
		s.elapse(time.Duration(s.random.IntN(90)) * time.Minute)
	case 12:
		s.nextDoor(func() {
			if s.frozen, s.frozenThroughout = !s.frozen, false; s.frozen {
				_, err = s.Freeze(ctx, s.action(shop), FreezeRequest{})
			} else {
				_, err = s.Resume(ctx, s.action(shop), ResumeRequest{})
			}
		})
	case 13:
		err = s.rollBackOrResume()
	}
	if err != nil && !resource.IsRefusal(err) {
		s.violated("%v", err)
	}
}

// finish lets the world be kind, and checks that every run ends and leaves things in order.
func (s *simulation) finish() {
	s.calm = true
	for _, name := range []string{shop, "rival"} {
		applytest.Apply(s.t, s.Apply, s.policyDocument(name))
	}
	unfinished := func(run *resource.ReleaseRun) bool { return !run.Status.IsTrue(resource.Reported) }
	for round := 0; slices.ContainsFunc(s.runs(), unfinished); round++ {
		if round == 8 {
			s.violated("a run never ends: %+v", s.last().Status)
			return
		}
		s.answer()
		s.elapse(time.Duration(round) * 10 * time.Minute)
		s.settle()
	}
	landed, tags := 0, s.repo.Refs("refs/tags/")
	for _, run := range s.runs() {
		s.seen["run "+run.Status.Condition(resource.Succeeded).Reason]++
		s.checkBlame(run)
		on := s.passed[run.Status.Commit+" landed"]
		if on != run.Status.IsTrue(resource.Succeeded) || on && (tags["refs/tags/"+run.Tag()] != run.Status.Commit || run.Status.ReleaseRef == "") {
			s.violated("a run that landed (%v) with the tags %v says %+v", on, tags, run.Status)
		}
		if on {
			landed++
		}
	}
	if scratch := s.repo.Refs("refs/heads/signalbox/"); len(tags) != landed || len(s.repo.Releases()) != landed || len(scratch) > 0 {
		s.violated("%d runs landed, leaving the tags %v, %d releases and the branches %v", landed, tags, len(s.repo.Releases()), scratch)
	}
}

// checkBlame wants the changes before a culprit to have passed, and the commit that adds it not to have.
func (s *simulation) checkBlame(run *resource.ReleaseRun) {
	search, changes := run.Status.Search, run.Status.Changes
	if search == nil || search.Culprit == 0 || search.Commit == "" {
		return
	}
	s.seen["culprit found"]++
	at := slices.IndexFunc(changes, func(change resource.Change) bool { return change.Number == search.Culprit })
	if at > 0 && !s.checked(changes[at-1].Merge) || s.checked(changes[at].Merge) {
		s.violated("%s blames #%d without cause: %+v", run.Metadata.Name, search.Culprit, search)
	}
}

func (s *simulation) play(seed int) {
	s.begin(seed, []string{"versionScheme: semver", "versionScheme: calver"}[seed%2], []string{publishes, publishes, "publish: null"}[seed%3])
	s.tighten()
	if s.chance(30) {
		applytest.Apply(s.t, s.Apply, s.policyDocument("rival", "enabled: true"))
	}
	for i := range 1 + s.random.IntN(2) {
		s.repo.OpenPull(githubtest.PullOptions{Files: githubtest.Files{fmt.Sprint("file-", i): "first"}})
	}
	if s.chance(15) {
		s.must(s.rollBackOrResume())
	}
	for range 5 {
		s.answer()
		s.releaseByHandIfPaused()
		if s.deliver(); s.chance(15) {
			s.must(s.sweep(s.t.Context()))
		}
		for range 3 {
			if s.work(); s.chance(10) {
				s.meddle()
			}
		}
	}
	s.finish()
}

func TestSimulation(t *testing.T) {
	// Each yard serves many schedules, as opening a database costs more than playing one.
	const perYard = 50
	count := *schedules
	var tallies []map[string]int
	t.Run("seeds", func(t *testing.T) {
		for first := *firstSeed; first < *firstSeed+count; first += perYard {
			seen := map[string]int{}
			tallies = append(tallies, seen)
			t.Run(fmt.Sprint(first), func(t *testing.T) {
				t.Parallel()
				s := newSimulation(t, seen)
				for seed := first; seed < min(first+perYard, *firstSeed+count) && !t.Failed(); seed++ {
					s.play(seed)
				}
			})
		}
	})
	seen := map[string]int{}
	for _, tally := range tallies {
		for what, times := range tally {
			seen[what] += times
		}
	}
	for _, what := range slices.Sorted(maps.Keys(seen)) {
		t.Logf("%5d %s", seen[what], what)
	}
	// A simulation that never got this far would prove nothing.
	for _, what := range []string{
		"run " + Released, "run " + ChecksFailed, "run " + PublishFailed, "run " + BranchMoved, "run " + ChangePushed, "run " + Cancelled, "run " + TimedOut,
		"run " + ChecksSkipped, "run " + Frozen, "culprit found", "run " + Paused, "revert landed",
		"crash at POST /repos/{owner}/{repo}/merges", "crash at POST /repos/{owner}/{repo}/dispatches", "crash at PATCH /repos/{owner}/{repo}/git/refs/{ref...}",
	} {
		if seen[what] == 0 && count >= 1000 {
			t.Errorf("no schedule had a %s", what)
		}
	}
}

// TestACrashAtEachStep kills one release at its first request or write, the next at its second, and so on.
func TestACrashAtEachStep(t *testing.T) {
	s := newSimulation(t, map[string]int{})
	for step := 1; !t.Failed(); step++ {
		s.begin(step, publishes)
		s.calm = true
		base, first, second := s.main, s.repo.OpenPull(githubtest.PullOptions{}), s.repo.OpenPull(githubtest.PullOptions{})
		s.fuse = step
		for round := 0; round < 12 && (len(s.runs()) == 0 || !s.last().Status.IsTrue(resource.Reported)); round++ {
			s.answer()
			s.elapse(resendAfter)
			s.must(s.sweep(t.Context()))
			for tries := 0; len(s.woken) > 0 && tries < 4; tries++ {
				ref := s.woken[0]
				s.woken = s.woken[1:]
				s.run(ref)
			}
		}
		survived := s.fuse > 0
		s.fuse = 0
		s.wantLanded("v0.1.0", base, first, second)
		s.wantComment(first, "Released")
		if runs, sent, claims := s.runs(), s.repo.Dispatches(), s.repo.Refs("refs/signalbox/"); len(runs) != 1 || len(sent) != 1 || len(claims) != 1 {
			t.Errorf("a crash at step %d gave %d runs, %d dispatches and the claims %v", step, len(runs), len(sent), claims)
		}
		if s.finish(); survived {
			t.Logf("a release has %d steps", step-1)
			return
		}
	}
}
