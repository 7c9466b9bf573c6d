package cli

import (
	"encoding/json"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/signalbox-dev/signalbox/internal/platform/version"
)

func versionCommand() *cobra.Command {
	var output string
	command := &cobra.Command{
		Use:   "version",
		Short: "Print the version of signalbox and of its engines",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			info := version.Read()
			if output == "json" {
				return json.NewEncoder(cmd.OutOrStdout()).Encode(info)
			}
			if output != "text" {
				return usageErrorf("--output is %q; pass text or json", output)
			}
			text := fmt.Sprintf("signalbox %s %s\n", info.Version, info.Platform)
			for _, part := range [][2]string{
				{"Kubernetes", info.Kubernetes}, {"Kyverno", info.Kyverno},
				{"Helm", info.Helm}, {"Kustomize API", info.Kustomize}, {"Go", info.Go},
			} {
				if part[1] != "" {
					text += fmt.Sprintf("  %-14s %s\n", part[0], part[1])
				}
			}
			_, err := fmt.Fprint(cmd.OutOrStdout(), text)
			return err
		},
	}
	command.Flags().StringVarP(&output, "output", "o", "text", "text or json")
	return command
}
