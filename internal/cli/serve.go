package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/signalbox-dev/signalbox/config"
	"github.com/signalbox-dev/signalbox/internal/platform/httpserver"
	"github.com/signalbox-dev/signalbox/internal/platform/logs"
	"github.com/signalbox-dev/signalbox/internal/server"
)

func serveCommand() *cobra.Command {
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
		s, err := server.New(ctx, cfg, logs.To(cmd.ErrOrStderr(), cfg.Log.Format, cfg.Log.Level))
		if err != nil {
			return err
		}
		defer func() { err = errors.Join(err, s.Close()) }()
		listener, err := httpserver.Listen(ctx, cfg.Listen, "--listen")
		if err != nil {
			return err
		}
		return s.Run(ctx, listener)
	}
	return command
}
