package cli

import (
	"bytes"
	"fmt"

	"github.com/spf13/cobra"
	"sigs.k8s.io/yaml"

	"github.com/signalbox-dev/signalbox/internal/predict/admission"
)

func snapshotCommands(engines Engines) []*cobra.Command {
	var kubeconfig, kubeContext string
	command := &cobra.Command{
		Use:   "snapshot",
		Short: "Print a live cluster's policies and the objects that they look up",
		Long: `Print a live cluster's policies and the objects that they look up, as YAML for --policies.
It only reads, and never a Secret. A ConfigMap is printed only if a policy names it.
Its last object says which kinds were listed in full, so that a check knows what is missing.`,
		Example: `  signalbox snapshot --context prod-1 > prod-1.yaml
  signalbox check --all --policies prod-1.yaml --kube-version 1.34`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			live, err := engines.Snapshot(cmd.Context(), kubeconfig, kubeContext)
			if err != nil {
				return err
			}
			// Nothing is printed until all is read, so that a failure leaves no partial snapshot.
			var text bytes.Buffer
			fmt.Fprintf(&text, "%s%q.\n", admission.SnapshotHeading, live.KubeVersion)
			for _, object := range live.Objects {
				document, err := yaml.Marshal(object.Content)
				if err != nil {
					return fmt.Errorf("write %s: %w", object.Ref(), err)
				}
				text.WriteString("---\n")
				text.Write(document)
			}
			_, err = text.WriteTo(cmd.OutOrStdout())
			return err
		},
	}
	command.Flags().StringVar(&kubeconfig, "kubeconfig", "", "kubeconfig `FILE` (default: as kubectl)")
	command.Flags().StringVar(&kubeContext, "context", "", "`NAME` of the kubeconfig's context (default: the current one)")
	return []*cobra.Command{command}
}
