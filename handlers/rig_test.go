package handlers

import (
	"cmp"
	"context"
	"flag"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/signalbox-dev/signalbox/checks/runner"
	"github.com/signalbox-dev/signalbox/internal/dev/testenv"
	"github.com/signalbox-dev/signalbox/internal/files/tree"
	"github.com/signalbox-dev/signalbox/internal/platform/github"
	"github.com/signalbox-dev/signalbox/internal/platform/queue"
	"github.com/signalbox-dev/signalbox/internal/platform/queue/queuetest"
	"github.com/signalbox-dev/signalbox/internal/platform/store"
	"github.com/signalbox-dev/signalbox/internal/platform/store/storetest"
	"github.com/signalbox-dev/signalbox/internal/predict/finding"
	"github.com/signalbox-dev/signalbox/internal/predict/report"
	"github.com/signalbox-dev/signalbox/internal/sim/githubtest"
	"github.com/signalbox-dev/signalbox/internal/sim/githubtest/strict"
)

const (
	secret, oldSecret = "current", "previous"
	lint              = "lint"
)

var (
	shop     = github.Repo{Owner: "acme", Name: "gitops-shop"}
	bad      = githubtest.Files{"prod-1/values.yaml": "deny this"}
	good     = githubtest.Files{"prod-1/values.yaml": "fine"}
	nothing  = githubtest.Files{"README.md": "no environment"}
	dropping = func(githubtest.Event) {}
)

func TestMain(m *testing.M) {
	// These tests mostly wait for retries, so more can run at once than there are processors.
	if err := flag.Set("test.parallel", "6"); err != nil {
		panic(err)
	}
	m.Run()
}

// linter is a check that denies each changed YAML file that starts with "deny", on the cluster that
// is its top directory. Like the real one, it turns a failed read into a finding.
type linter struct {
	name string
	// before, if set, is called at the start of each run.
	before atomic.Pointer[func(context.Context)]
}

func (l *linter) Name() string { return l.name }

func (l *linter) Run(ctx context.Context, change *runner.Change) (runner.Result, error) {
	if before := l.before.Load(); before != nil {
		(*before)(ctx)
	}
	var environments []report.Environment
	names, err := change.Head.Glob("**/*.yaml")
	for _, name := range names {
		if reads := (tree.Reads{{Aspect: tree.ReadContent, Path: name}}); change.Head.Digest(reads) == change.Base.Digest(reads) {
			continue
		}
		environment := report.Environment{Name: name, Cluster: strings.Split(name, "/")[0]}
		if content, err := change.Head.ReadFile(name); err != nil {
			environment.Findings = []finding.Finding{finding.Trouble(finding.StageRender, err)}
		} else if strings.HasPrefix(string(content), "deny") {
			environment.Findings = []finding.Finding{{Result: finding.Deny, Policy: "lint", Message: string(content), File: name, Line: 1}}
		}
		environment.Verdict = report.VerdictOf(environment.Findings, false)
		environments = append(environments, environment)
	}
	result := report.NewReport(environments)
	result.Sources = []report.PolicySource{{Cluster: "prod-1", Commit: "first"}}
	return runner.Result{Report: result}, err
}

// stall makes the next run wait until release, or until its context ends if it heeds that.
func (l *linter) stall(t *testing.T, heed bool) (await, release func()) {
	var arrived atomic.Bool
	released := make(chan struct{})
	before := func(ctx context.Context) {
		if arrived.Swap(true) {
			return
		}
		if !heed {
			ctx = t.Context()
		}
		select {
		case <-released:
		case <-ctx.Done():
		}
	}
	l.before.Store(&before)
	return func() { testenv.Eventually(t, "the check to run", arrived.Load) }, sync.OnceFunc(func() { close(released) })
}

// rig is a server with the linter, and a fake GitHub that sends it webhooks.
type rig struct {
	t      *testing.T
	hub    *githubtest.Server
	repo   *githubtest.Repo
	linter *linter
	*replica
}

type replica struct {
	store   *store.Store
	queue   *queue.Queue
	runner  *runner.Runner
	webhook *Webhook
	url     string
	stop    func()
}

type rigOptions struct {
	github githubtest.Options
	store  *store.Store
	// sweep is an hour by default.
	sweep, retention time.Duration
	more             []runner.Check
	listen           func(*Webhook)
}

func newRig(t *testing.T, options rigOptions) *rig {
	t.Helper()
	r := &rig{t: t, hub: strict.Start(t, options.github), linter: &linter{name: lint}}
	r.repo = r.hub.CreateRepo(shop.String(), githubtest.Files{"prod-1/values.yaml": "first"})
	r.replica = r.start(options)
	// The first sweep is over before any test begins.
	testenv.Eventually(t, "the first sweep", func() bool {
		var swept int
		err := r.store.QueryRow(t.Context(), `SELECT count(*) FROM delivery_sweep`).Scan(&swept)
		return err == nil && swept > 0 && r.hub.Requests()["GET /repos/{owner}/{repo}/pulls"] > 0
	})
	if options.sweep == 0 {
		r.settle()
	}
	return r
}

func (r *rig) start(options rigOptions) *replica {
	t := r.t
	t.Helper()
	if options.store == nil {
		options.store = storetest.SQLite(t)
	}
	app, sweep := strict.App(t, r.hub), cmp.Or(options.sweep, time.Hour)
	p := &replica{store: options.store, queue: queuetest.New(t, options.store)}
	p.runner = runner.New(runner.Options{
		Store: p.store, Queue: p.queue, GitHub: app, PublicURL: "https://signalbox.example.com", SweepInterval: sweep, Retention: options.retention,
	})
	for _, check := range append([]runner.Check{r.linter}, options.more...) {
		p.runner.Add(check)
	}
	var err error
	p.webhook, err = New(Options{Secrets: []string{secret, oldSecret}, Store: p.store, Queue: p.queue, GitHub: app, Checks: p.runner, SweepInterval: sweep})
	if err != nil {
		t.Fatal(err)
	}
	if options.listen != nil {
		options.listen(p.webhook)
	}
	server := httptest.NewServer(p.webhook)
	t.Cleanup(server.Close)
	p.url, p.stop = server.URL, queuetest.Run(t, p.queue)
	r.hub.SetWebhook(p.url, secret)
	return p
}

// settle waits until every event has been sent, and every job that is due has run.
func (r *rig) settle() {
	r.t.Helper()
	r.hub.Flush()
	queuetest.Settle(r.t, r.queue)
}

// drain is settle for the jobs that wait, too.
func (r *rig) drain() {
	r.t.Helper()
	r.hub.Flush()
	testenv.Eventually(r.t, "every job to end", func() bool {
		depths, err := r.queue.Depths(r.t.Context())
		return err == nil && len(depths) == 0
	})
}

func (r *rig) open(files githubtest.Files) *githubtest.Pull {
	return r.repo.OpenPull(githubtest.PullOptions{Author: "author", Files: files})
}

// capture returns the events that act causes, and sends none of them.
func (r *rig) capture(act func()) []githubtest.Event {
	var events []githubtest.Event
	r.hub.Flush()
	r.hub.Intercept(func(event githubtest.Event) { events = append(events, event) })
	act()
	r.hub.Flush()
	r.hub.Intercept(nil)
	return events
}

func (r *rig) expect(commit string, nth int, conclusion string) githubtest.CheckRun {
	r.t.Helper()
	run := strict.Concluded(r.t, r.repo, commit, lint, nth)
	if run.Conclusion != conclusion {
		r.t.Fatalf("run %d concluded %s, want %s:\n%s", nth, run.Conclusion, conclusion, run.Output.Summary)
	}
	return run
}

// expectRuns counts the runs on a commit once nothing is left to do.
func (r *rig) expectRuns(commit string, want int) {
	r.t.Helper()
	r.drain()
	if got := len(r.repo.CheckRuns(commit, lint)); got != want {
		r.t.Fatalf("the commit has %d runs, want %d", got, want)
	}
}

func (r *rig) expectComment(pull *githubtest.Pull, mentions ...string) githubtest.Comment {
	r.t.Helper()
	comments := pull.BotComments()
	if len(comments) != 1 {
		r.t.Fatalf("the App has %d comments, want 1", len(comments))
	}
	for _, text := range mentions {
		if !strings.Contains(comments[0].Body, text) {
			r.t.Errorf("the comment does not mention %q:\n%.2000s", text, comments[0].Body)
		}
	}
	return comments[0]
}

func (r *rig) write(work func(context.Context, *store.Tx) error) {
	r.t.Helper()
	if err := r.store.Write(r.t.Context(), func(tx *store.Tx) error { return work(r.t.Context(), tx) }); err != nil {
		r.t.Fatal(err)
	}
}

func eventOf(t *testing.T, events []githubtest.Event, eventType string) githubtest.Event {
	t.Helper()
	for _, event := range events {
		if event.Type == eventType {
			return event
		}
	}
	t.Fatalf("there is no %s event", eventType)
	return githubtest.Event{}
}
