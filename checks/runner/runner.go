// Package runner runs checks on pull requests and commits, and sees each through to a concluded
// check run and a comment. It keeps the reports, and repairs what a lost event left undone.
package runner

import (
	"cmp"
	"errors"
	"log/slog"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/signalbox-dev/signalbox/internal/platform/github"
	"github.com/signalbox-dev/signalbox/internal/platform/queue"
	"github.com/signalbox-dev/signalbox/internal/platform/store"
)

// longestSnooze is how long a job goes on waiting out rate limits before they count as failures.
const longestSnooze = 6 * time.Hour

// Options are what a Runner works with. Store, Queue and GitHub are required.
type Options struct {
	Store  *store.Store
	Queue  *queue.Queue
	GitHub *github.App
	// PublicURL is where people reach this server. Without it, check runs link nowhere.
	PublicURL string
	// Advisory says that no cluster blocks, so neither does a failure that comes before any is known.
	Advisory bool
	// SweepInterval is 5 minutes by default. With no Retention, reports are kept for ever.
	SweepInterval, Retention time.Duration
	Logger                   *slog.Logger
	Metrics                  prometheus.Registerer
}

// Runner runs checks as durable jobs. It is safe for concurrent use.
type Runner struct {
	options Options
	store   *store.Store
	queue   *queue.Queue
	app     *github.App
	log     *slog.Logger
	checks  []Check
	shares  shares
	// verdicts counts concluded runs, and latency times them from the event that asked for them.
	verdicts *prometheus.CounterVec
	latency  *prometheus.HistogramVec
}

// New registers the runner's jobs. Add its checks before the queue runs.
func New(options Options) *Runner {
	options.SweepInterval = cmp.Or(options.SweepInterval, 5*time.Minute)
	r := &Runner{
		options: options, store: options.Store, queue: options.Queue, app: options.GitHub,
		shares: shares{byRepo: map[string]*share{}},
		log:    cmp.Or(options.Logger, slog.New(slog.DiscardHandler)),
		verdicts: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "signalbox_verdicts_total", Help: "Check runs concluded, by check and verdict.",
		}, []string{"check", "verdict"}),
		latency: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name: "signalbox_delivery_to_verdict_seconds", Help: "Time from a delivery to its concluded check run.",
			Buckets: prometheus.ExponentialBuckets(0.05, 2, 15),
		}, []string{"check"}),
	}
	if options.Metrics != nil {
		options.Metrics.MustRegister(r.verdicts, r.latency)
	}
	checkJob.Handle(r.queue, r.visit)
	branchJob.Handle(r.queue, r.followBranch)
	retestJob.Handle(r.queue, r.retest)
	sweepJob.Handle(r.queue, r.sweep)
	installationJob.Handle(r.queue, r.sweepInstallation)
	repoJob.Handle(r.queue, r.sweepRepo)
	awaitJob.Handle(r.queue, r.lookAgain)
	sweepJob.Every(r.queue, options.SweepInterval, struct{}{})
	r.queue.Prune("reports", options.Retention, r.prune)
	r.queue.Prune("branch-verdicts", options.Retention, r.pruneBranchVerdicts)
	return r
}

// Add makes a check run on every change, after those added before it.
func (r *Runner) Add(check Check) { r.checks = append(r.checks, check) }

func (r *Runner) has(name string) bool {
	return slices.ContainsFunc(r.checks, func(check Check) bool { return check.Name() == name })
}

func (r *Runner) detailsURL(id string) string {
	if r.options.PublicURL == "" {
		return ""
	}
	return strings.TrimRight(r.options.PublicURL, "/") + "/checks/" + id
}

// refused reports whether GitHub has said no, and would again.
func refused(err error) bool {
	answered := github.Status(err) != 0 && !github.Temporary(err)
	return answered || errors.Is(err, github.ErrNotInstalled) || errors.Is(err, github.ErrScope)
}

// outcome tells the queue what to make of a job's error.
func outcome(err error, queued time.Time) error {
	if wait, limited := github.RetryAfter(err); limited && time.Since(queued) < longestSnooze {
		// An installation's jobs should not all come back at once.
		return queue.Snooze(wait + rand.N(wait/20+1))
	}
	if refused(err) {
		return queue.Permanent(err)
	}
	return err
}
