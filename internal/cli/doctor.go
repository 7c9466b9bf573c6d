package cli

import (
	"github.com/spf13/cobra"

	"github.com/signalbox-dev/signalbox/internal/server"
	"github.com/signalbox-dev/signalbox/internal/server/doctor"
)

func doctorCommand() *cobra.Command {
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
	command.Flags().StringSliceVar(&d.Images, "registry", nil,
		"Also try to list and write this `REPOSITORY`, such as ghcr.io/acme/shop")
	var output outputFlag
	output.bind(command, "table", "json", "yaml")
	command.RunE = func(cmd *cobra.Command, _ []string) error {
		report, err := server.Examine(cmd.Context(), d, settings())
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
