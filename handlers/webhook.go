// Package handlers takes GitHub's webhooks: it verifies each, stores the jobs that follow from it,
// and only then acknowledges it. Each event has a file.
package handlers

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/palantir/go-githubapp/githubapp"
	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/sync/semaphore"

	"github.com/signalbox-dev/signalbox/checks/runner"
	"github.com/signalbox-dev/signalbox/internal/platform/github"
	"github.com/signalbox-dev/signalbox/internal/platform/logs"
	"github.com/signalbox-dev/signalbox/internal/platform/queue"
	"github.com/signalbox-dev/signalbox/internal/platform/store"
)

// Path is where GitHub is to send webhooks.
const Path = githubapp.DefaultWebhookRoute

// Options are what a Webhook works with. Logger and Metrics may be nil.
type Options struct {
	// Secrets are all accepted, so that one can be rotated.
	Secrets []string
	Store   *store.Store
	Queue   *queue.Queue
	GitHub  *github.App
	Checks  *runner.Runner
	// SweepInterval is how often GitHub is asked for failed deliveries, every 5 minutes by default.
	SweepInterval time.Duration
	Logger        *slog.Logger
	Metrics       prometheus.Registerer
}

// Listener hears an event once, in the transaction that stores it. It queues jobs and makes no
// network call. An error fails the delivery, which is then asked for again.
type Listener func(ctx context.Context, tx *store.Tx, event github.Event) error

type subscription struct {
	listener Listener
	events   []string
}

// Webhook is the HTTP handler for POST requests to Path.
type Webhook struct {
	options       Options
	checks        *runner.Runner
	log           *slog.Logger
	subscriptions []subscription
	buffers       *semaphore.Weighted
	deliveries    *prometheus.CounterVec
}

// New returns a Webhook that the checks listen to, and registers its job. It refuses an empty secret.
func New(options Options) (*Webhook, error) {
	blank := func(secret string) bool { return strings.TrimSpace(secret) == "" }
	if len(options.Secrets) == 0 || slices.ContainsFunc(options.Secrets, blank) {
		return nil, errors.New("the webhook secret is empty, so anyone could send events; " +
			"set SIGNALBOX_GITHUB_WEBHOOK_SECRET to the App's")
	}
	w := &Webhook{
		options: options, checks: options.Checks, log: cmp.Or(options.Logger, slog.New(slog.DiscardHandler)),
		buffers: semaphore.NewWeighted(maxBuffered),
		deliveries: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "signalbox_deliveries_total",
			Help: "Webhooks received, by outcome: stored, duplicate, ignored, refused or failed.",
		}, []string{"outcome"}),
	}
	if options.Metrics != nil {
		options.Metrics.MustRegister(w.deliveries)
	}
	w.listenToPullRequests()
	w.listenToCheckSuites()
	w.listenToCheckRuns()
	w.listenToMergeGroups()
	w.listenToComments()
	w.listenToInstallations()
	redeliverJob.Handle(options.Queue, w.redeliver)
	redeliverJob.Every(options.Queue, cmp.Or(options.SweepInterval, 5*time.Minute), struct{}{})
	options.Queue.Prune("deliveries", deliveryMemory+overlap, w.prune)
	return w, nil
}

// Listen subscribes to events, each a type such as "push" or a type and an action such as
// "check_run.completed". Call it before serving.
func (w *Webhook) Listen(listener Listener, events ...string) {
	w.subscriptions = append(w.subscriptions, subscription{listener, events})
}

// Events lists, in order, the types that something listens to.
func (w *Webhook) Events() []string {
	var types []string
	for _, s := range w.subscriptions {
		for _, event := range s.events {
			eventType, _, _ := strings.Cut(event, ".")
			types = append(types, eventType)
		}
	}
	slices.Sort(types)
	return slices.Compact(types)
}

func (w *Webhook) ServeHTTP(reply http.ResponseWriter, request *http.Request) {
	delivery := deliveryID(request.Header.Get("X-GitHub-Delivery"))
	request = request.WithContext(logs.With(request.Context(), "delivery", delivery))
	if size := bufferSize(request); size > smallPayload {
		if err := w.buffers.Acquire(request.Context(), size); err != nil {
			w.fail(reply, request, err)
			return
		}
		defer w.buffers.Release(size)
	}
	payload, status, err := readPayload(request)
	if err != nil {
		w.refuse(reply, request, status, err)
		return
	}
	secret, signed := signer(w.options.Secrets, request.Header.Get("X-Hub-Signature-256"), payload)
	if !signed {
		w.refuse(reply, request, http.StatusUnauthorized,
			errors.New("the signature is missing or wrong; the App and the server need the same webhook secret"))
		return
	}
	request.Body = io.NopCloser(bytes.NewReader(payload))
	handlers := []githubapp.EventHandler{dispatcher{w}}
	githubapp.NewEventDispatcher(handlers, secret, githubapp.WithErrorCallback(w.fail)).ServeHTTP(reply, request)
}

func (w *Webhook) refuse(reply http.ResponseWriter, request *http.Request, status int, err error) {
	w.deliveries.WithLabelValues("refused").Inc()
	w.log.WarnContext(request.Context(), "delivery refused", "status", status, "error", err)
	http.Error(reply, err.Error(), status)
}

func (w *Webhook) fail(reply http.ResponseWriter, request *http.Request, err error) {
	if errors.As(err, new(githubapp.ValidationError)) {
		w.refuse(reply, request, http.StatusBadRequest, err)
		return
	}
	w.deliveries.WithLabelValues("failed").Inc()
	w.log.ErrorContext(request.Context(), "delivery not stored", "error", err)
	http.Error(reply, "the delivery could not be stored; send it again", http.StatusServiceUnavailable)
}
