package cli

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"slices"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"

	"github.com/signalbox-dev/signalbox/config"
	"github.com/signalbox-dev/signalbox/internal/platform/github"
	"github.com/signalbox-dev/signalbox/internal/platform/queue"
	"github.com/signalbox-dev/signalbox/internal/platform/store"
	"github.com/signalbox-dev/signalbox/internal/platform/version"
)

// server is what `signalbox serve` is made of. Each feature adds its routes, jobs and services to
// it in a serve_*.go file of its own.
type server struct {
	config  *config.Config
	engines Engines
	log     *slog.Logger
	metrics *prometheus.Registry
	store   *store.Store
	queue   *queue.Queue
	mux     *http.ServeMux
	// github is nil when the server is an API alone.
	github *github.App
	// cacheDir exists, and holds only what can be fetched again.
	cacheDir string

	applyServices
	policyServices
	appServices
	trainServices
	trackServices

	// afterWiring runs once every feature is wired, for what needs a later feature's services.
	afterWiring []func(context.Context) error
	// closers run in reverse order, when no request or job is left.
	closers []func() error
}

// newServer opens the database and wires the features. The caller must close the server.
func newServer(ctx context.Context, cfg *config.Config, engines Engines, log *slog.Logger) (*server, error) {
	s := &server{config: cfg, engines: engines, log: log, metrics: prometheus.NewRegistry(), mux: http.NewServeMux()}
	for _, wire := range []func(context.Context) error{
		s.wireMetrics, s.wireGitHub, s.wireStore, s.wireCache,
		s.wireApply, s.wirePolicies, s.wireApp, s.wireTrain, s.wireTracks, s.wireWeb,
		s.finishWiring,
	} {
		if err := wire(ctx); err != nil {
			return nil, errors.Join(err, s.close())
		}
	}
	return s, nil
}

func (s *server) finishWiring(ctx context.Context) error {
	for _, wire := range s.afterWiring {
		if err := wire(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (s *server) close() error {
	var err error
	for _, closer := range slices.Backward(s.closers) {
		err = errors.Join(err, closer())
	}
	return err
}

func (s *server) wireMetrics(context.Context) error {
	build := prometheus.NewGauge(prometheus.GaugeOpts{
		Name:        "signalbox_build_info",
		Help:        "Always 1; its label says which signalbox this is.",
		ConstLabels: prometheus.Labels{"version": version.Read().Version},
	})
	build.Set(1)
	s.metrics.MustRegister(build, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return nil
}

func (s *server) wireGitHub(context.Context) error {
	settings := s.config.GitHub
	if !settings.Enabled() {
		return nil
	}
	keys, err := settings.PrivateKeys()
	if err != nil {
		return err
	}
	s.github, err = github.NewApp(github.Config{URL: settings.URL, AppID: settings.AppID, PrivateKeys: keys, Logger: s.log, Metrics: s.metrics})
	return err
}

func (s *server) wireStore(ctx context.Context) (err error) {
	if s.store, err = store.Open(ctx, storeOptions(s.config)); err != nil {
		return err
	}
	s.closers = append(s.closers, s.store.Close)
	s.metrics.MustRegister(collectors.NewDBStatsCollector(s.store.Pool(), string(s.store.Dialect())))
	s.queue, err = queue.New(ctx, s.store, queue.Options{Logger: s.log, Metrics: s.metrics, Retention: s.config.Retention.Jobs, Grace: s.config.ShutdownGrace})
	return err
}

func storeOptions(cfg *config.Config) store.Options {
	return store.Options{DataDir: cfg.DataDir, URL: string(cfg.Database)}
}

func (s *server) wireCache(context.Context) (err error) {
	s.cacheDir = s.config.CacheDir
	if s.cacheDir == "" && s.config.DataDir != "" {
		s.cacheDir = filepath.Join(s.config.DataDir, "cache")
	}
	if s.cacheDir != "" {
		err = os.MkdirAll(s.cacheDir, 0o700)
	} else if s.cacheDir, err = os.MkdirTemp("", "signalbox-cache"); err == nil {
		s.closers = append(s.closers, func() error { return os.RemoveAll(s.cacheDir) })
	}
	if err != nil {
		return fmt.Errorf("make the cache directory: %w; set cacheDir to one that this user can write", err)
	}
	return nil
}
