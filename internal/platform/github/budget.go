package github

import (
	"context"
	"net/http"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

const (
	// shortLimit is the longest rate limit that a request sits out; a longer one is its job's to snooze for.
	shortLimit = 2 * time.Second
	// writeTurn is how long a write waits for the one before it, so that one that hangs stops no others.
	writeTurn = time.Second
)

// budget is what GitHub still allows one installation, or the App itself.
type budget struct {
	name    string
	metrics *metrics
	writing chan struct{}
	// shortcutsPausedUntil is in Unix seconds.
	shortcutsPausedUntil atomic.Int64

	mu          sync.Mutex
	pausedUntil time.Time
	scarceUntil time.Time
}

func newBudget(name string, metrics *metrics) *budget {
	return &budget{name: name, metrics: metrics, writing: make(chan struct{}, 1)}
}

// await sits out a short rate limit. During a long one it refuses without troubling GitHub,
// which may ban an App that keeps asking.
func (b *budget) await(ctx context.Context) error {
	b.mu.Lock()
	wait := time.Until(b.pausedUntil)
	b.mu.Unlock()
	if wait > shortLimit {
		return &Error{Status: http.StatusTooManyRequests, RetryAfter: wait}
	}
	return sleep(ctx, wait)
}

func (b *budget) pause(wait time.Duration) {
	b.metrics.limited.WithLabelValues(b.name).Inc()
	b.mu.Lock()
	defer b.mu.Unlock()
	if until := time.Now().Add(wait); until.After(b.pausedUntil) {
		b.pausedUntil = until
	}
}

// takeTurn keeps an installation's writes apart, as GitHub's secondary limits ask.
func (b *budget) takeTurn(ctx context.Context) (done func()) {
	select {
	case b.writing <- struct{}{}:
		return func() { <-b.writing }
	case <-time.After(writeTurn):
	case <-ctx.Done():
	}
	return func() {}
}

func (b *budget) observe(header http.Header) {
	remaining, err := strconv.Atoi(header.Get("X-RateLimit-Remaining"))
	if err != nil {
		return
	}
	resource := header.Get("X-RateLimit-Resource")
	if resource == "" {
		resource = "core"
	}
	b.metrics.remaining.WithLabelValues(b.name, resource).Set(float64(remaining))
	if resource != "core" {
		return
	}
	limit, _ := strconv.Atoi(header.Get("X-RateLimit-Limit"))
	reset, _ := strconv.ParseInt(header.Get("X-RateLimit-Reset"), 10, 64)
	b.mu.Lock()
	defer b.mu.Unlock()
	b.scarceUntil = time.Time{}
	if remaining < limit/4 {
		b.scarceUntil = time.Unix(reset, 0)
	}
}

func (b *budget) scarce() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	now := time.Now()
	return b.scarceUntil.After(now) || b.pausedUntil.After(now)
}

func sleep(ctx context.Context, wait time.Duration) error {
	if wait <= 0 {
		return nil
	}
	select {
	case <-time.After(wait):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

type metrics struct {
	requests  *prometheus.CounterVec
	limited   *prometheus.CounterVec
	remaining *prometheus.GaugeVec
}

func newMetrics(registerer prometheus.Registerer) *metrics {
	m := &metrics{
		requests: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "signalbox_github_requests_total",
			Help: "Requests sent to GitHub, by method and status; 0 is no answer.",
		}, []string{"method", "status"}),
		limited: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "signalbox_github_rate_limited_total",
			Help: "Requests that GitHub refused for a rate limit.",
		}, []string{"installation"}),
		remaining: prometheus.NewGaugeVec(prometheus.GaugeOpts{
			Name: "signalbox_github_rate_limit_remaining",
			Help: "What is left of an installation's hourly budget.",
		}, []string{"installation", "resource"}),
	}
	if registerer != nil {
		registerer.MustRegister(m.requests, m.limited, m.remaining)
	}
	return m
}
