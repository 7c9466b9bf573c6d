package server

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/http/pprof"

	"github.com/prometheus/client_golang/prometheus/promhttp"
	"golang.org/x/sync/errgroup"

	"github.com/signalbox-dev/signalbox/internal/platform/httpserver"
	"github.com/signalbox-dev/signalbox/internal/platform/version"
)

// Run answers requests and works jobs until ctx ends, and returns when both have stopped.
func (s *Server) Run(ctx context.Context, listener net.Listener) error {
	httpserver.AddProbes(s.mux, s.store.Ready, s.log)
	handlers := map[net.Listener]http.Handler{listener: httpserver.Observe(s.mux, s.metrics, s.log)}
	metrics := promhttp.HandlerFor(s.metrics, promhttp.HandlerOpts{ErrorHandling: promhttp.ContinueOnError})
	if s.config.MetricsListen == "" {
		s.mux.Handle("GET /metrics", s.api.Metrics(metrics))
	} else {
		private, err := httpserver.Listen(ctx, s.config.MetricsListen, "--metrics-listen")
		if err != nil {
			return errors.Join(err, listener.Close())
		}
		metricsMux := http.NewServeMux()
		metricsMux.Handle("GET /metrics", metrics)
		// Not all of pprof, which would show the command line and with it a database's password.
		metricsMux.HandleFunc("GET /debug/pprof/profile", pprof.Profile)
		metricsMux.Handle("GET /debug/pprof/heap", pprof.Handler("heap"))
		metricsMux.Handle("GET /debug/pprof/goroutine", pprof.Handler("goroutine"))
		handlers[private] = metricsMux
	}

	group, ctx := errgroup.WithContext(ctx)
	for listener, handler := range handlers {
		group.Go(func() error { return httpserver.Serve(ctx, listener, handler, s.config.ShutdownGrace, s.log) })
	}
	group.Go(func() error { return s.queue.Run(ctx) })
	s.log.InfoContext(ctx, "serving", "address", listener.Addr().String(), "version", version.Read().Version,
		"database", s.store.Dialect(), "replica", s.store.Replica(), "github", s.github != nil)
	<-ctx.Done()
	s.log.InfoContext(ctx, "stopping")
	return group.Wait()
}
