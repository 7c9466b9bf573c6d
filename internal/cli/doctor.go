package cli

import (
	"context"
	"errors"
	"os"

	"github.com/spf13/cobra"

	"github.com/signalbox-dev/signalbox/checks/policyvalidation"
	"github.com/signalbox-dev/signalbox/config"
	"github.com/signalbox-dev/signalbox/handlers"
	"github.com/signalbox-dev/signalbox/internal/platform/github"
	"github.com/signalbox-dev/signalbox/internal/platform/slack"
	"github.com/signalbox-dev/signalbox/internal/predict/bundle"
	"github.com/signalbox-dev/signalbox/internal/predict/render/sources"
	"github.com/signalbox-dev/signalbox/internal/server/doctor"
)

func doctorCommand(engines Engines) *cobra.Command {
	command := &cobra.Command{
		Use:   "doctor",
		Short: "Try out the server's configuration, and say how to mend it",
		Long: `Try out the server's configuration: the database, the App's key, permissions, webhook and
installations, each cluster's policies, the registries and Slack. Each problem comes with its fix.

It takes the flags, variables and file that serve takes. It changes nothing, prints no secret and
can run beside the server. It exits 1 if anything fails.`,
		Example: `  signalbox doctor --config signalbox.yaml
  signalbox doctor --config signalbox.yaml --cluster prod-1 --registry ghcr.io/acme/shop -o json`,
		Args: cobra.NoArgs,
	}
	settings := configFlags(command)
	var d doctor.Doctor
	command.Flags().StringSliceVar(&d.Clusters, "cluster", nil, "Also try the policies of the cluster with this `NAME`")
	command.Flags().StringSliceVar(&d.Images, "registry", nil, "Also try to list and write this `REPOSITORY`, such as ghcr.io/acme/shop")
	var output outputFlag
	output.bind(command, "table", "json", "yaml")
	command.RunE = func(cmd *cobra.Command, _ []string) error {
		report, err := examine(cmd.Context(), d, settings(), engines)
		switch {
		case err != nil:
		case output.isData():
			err = output.write(cmd, report)
		default:
			err = report.Write(cmd.OutOrStdout())
		}
		if err == nil && !report.OK {
			return exitWith(exitFailure, nil)
		}
		return err
	}
	return command
}

// examine gives the doctor the clients that serve would make, but a cache of its own.
func examine(ctx context.Context, d doctor.Doctor, settings config.Sources, engines Engines) (_ doctor.Report, err error) {
	if d.Config, d.Invalid = config.Load(settings); d.Invalid != nil {
		// What can be read of it is still worth trying.
		d.Config, _ = config.Read(settings)
	}
	cfg := d.Config
	if cfg == nil {
		return doctor.Unreadable(d.Invalid), nil
	}
	cache, err := os.MkdirTemp("", "signalbox-doctor")
	if err != nil {
		return doctor.Report{}, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(cache)) }()
	tools := newToolbox(engines, false)
	defer tools.close()

	d.Database, d.Registries, d.Slack = storeOptions(cfg), newRegistries(cfg.Registries), slack.New(slackOptions(cfg.Slack))
	d.WebhookPath = handlers.Path
	d.Broker = func(app *github.App) *bundle.Broker {
		broker := bundle.NewBroker(app, cfg.PolicyValidation, tools.runner)
		remote := sources.New(sources.Options{CacheDir: cache, Registry: d.Registries})
		broker.Sources = policyvalidation.Check{GitHub: app, Settings: cfg.PolicyValidation, Broker: broker, Remote: remote.Session}.Sources
		return broker
	}
	return d.Run(ctx), context.Cause(ctx)
}
