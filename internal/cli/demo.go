package cli

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/signalbox-dev/signalbox/internal/platform/httpserver"
	"github.com/signalbox-dev/signalbox/internal/platform/logs"
	"github.com/signalbox-dev/signalbox/internal/server"
	"github.com/signalbox-dev/signalbox/internal/sim/demo"
)

func demoCommand() *cobra.Command {
	var address string
	var keepServing bool
	command := &cobra.Command{
		Use:   "demo",
		Short: "Play a change's whole way, against stand-ins for GitHub and a registry",
		Long: `Run the real server against a local fake GitHub and an in-memory registry, and play a red pull
request, its fix, a release, a track move and a rollback. It needs no account, cluster or network,
reads none of your settings and keeps nothing.`,
		Example: "  signalbox demo\n  signalbox demo --serve",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			// Anyone who can reach the fake GitHub can sign in as anyone.
			if host, _, _ := net.SplitHostPort(address); host != "localhost" && !net.ParseIP(host).IsLoopback() {
				return usageErrorf("--listen is %q, but the demo is for this machine alone; write it like 127.0.0.1:8080", address)
			}
			return runDemo(cmd, address, keepServing)
		},
	}
	command.Flags().BoolVar(&keepServing, "serve", false, "Keep serving after the story, so that you can browse the pages")
	command.Flags().StringVar(&address, "listen", "127.0.0.1:0", "Loopback `ADDR` to listen on; port 0 is any free one")
	return command
}

func runDemo(cmd *cobra.Command, address string, keepServing bool) (err error) {
	ctx, stop := context.WithCancel(cmd.Context())
	defer stop()
	listener, err := httpserver.Listen(ctx, address, "--listen")
	if err != nil {
		return err
	}
	defer func() { _ = listener.Close() }() // The server closes it too, once it has run.
	stage, err := demo.Set(ctx, listener.Addr().String(), cmd.OutOrStdout())
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, stage.Close()) }()
	s, err := server.New(ctx, stage.Config, logs.To(cmd.ErrOrStderr(), "text", slog.LevelError))
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.Close()) }()

	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return s.Run(ctx, listener) })
	group.Go(func() error {
		if err := stage.Play(ctx); err != nil {
			return err
		}
		if keepServing {
			return stage.Invite(ctx)
		}
		stop()
		_, err := fmt.Fprintln(cmd.OutOrStdout(),
			"\nThat is the whole story. To see it in the web pages: signalbox demo --serve")
		return err
	})
	if err = group.Wait(); err != nil && cmd.Context().Err() != nil {
		return errors.New("interrupted")
	}
	return err
}
