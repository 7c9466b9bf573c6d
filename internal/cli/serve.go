package cli

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/pprof"

	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/signalbox-dev/signalbox/config"
	"github.com/signalbox-dev/signalbox/internal/platform/httpserver"
	"github.com/signalbox-dev/signalbox/internal/platform/logs"
	"github.com/signalbox-dev/signalbox/internal/platform/version"
)

func serverCommands(engines Engines) []*cobra.Command {
	return []*cobra.Command{serveCommand(engines), backupCommand(), versionCommand()}
}

func serveCommand(engines Engines) *cobra.Command {
	command := &cobra.Command{
		Use:   "serve",
		Short: "Run the GitHub App, the API and the web pages",
		Long: `Run the GitHub App, the API and the web pages. Without an App's credentials, it is an API alone.

Every flag is also a key in the --config file and a SIGNALBOX_* variable; flags outrank variables,
which outrank the file. SIGNALBOX_ADMIN_TOKEN and SIGNALBOX_GITHUB_WEBHOOK_SECRET have no flag.`,
		Example: `  SIGNALBOX_ADMIN_TOKEN=$(openssl rand -hex 32) signalbox serve --data-dir ./data
  signalbox serve --config signalbox.yaml --database postgres://signalbox@db/signalbox`,
		Args: cobra.NoArgs,
	}
	sources := configFlags(command)
	command.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		ctx := cmd.Context()
		cfg, err := config.Load(sources())
		if err != nil {
			return exitWith(exitUsage, err)
		}
		s, err := newServer(ctx, cfg, engines, logs.To(cmd.ErrOrStderr(), cfg.Log.Format, cfg.Log.Level))
		if err != nil {
			return err
		}
		defer func() { err = errors.Join(err, s.close()) }()
		listener, err := listen(ctx, cfg.Listen, "--listen")
		if err != nil {
			return err
		}
		return s.run(ctx, listener)
	}
	return command
}

func listen(ctx context.Context, address, flag string) (net.Listener, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return nil, fmt.Errorf("%w; pass another %s", err, flag)
	}
	return listener, nil
}

// run answers requests and works jobs until ctx ends, and returns when both have stopped.
func (s *server) run(ctx context.Context, listener net.Listener) error {
	httpserver.AddProbes(s.mux, s.store.Ping, s.log)
	handlers := map[net.Listener]http.Handler{listener: httpserver.Observe(s.mux, s.metrics, s.log)}
	metricsMux := s.mux
	if s.config.MetricsListen != "" {
		private, err := listen(ctx, s.config.MetricsListen, "--metrics-listen")
		if err != nil {
			return errors.Join(err, listener.Close())
		}
		metricsMux = http.NewServeMux()
		// Not all of pprof, which would show the command line and with it a database's password.
		metricsMux.HandleFunc("GET /debug/pprof/profile", pprof.Profile)
		metricsMux.Handle("GET /debug/pprof/heap", pprof.Handler("heap"))
		metricsMux.Handle("GET /debug/pprof/goroutine", pprof.Handler("goroutine"))
		handlers[private] = metricsMux
	}
	metricsMux.Handle("GET /metrics", promhttp.HandlerFor(s.metrics, promhttp.HandlerOpts{ErrorHandling: promhttp.ContinueOnError}))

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
