package cli

import (
	"cmp"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/signalbox-dev/signalbox/internal/platform/apiclient"
	"github.com/signalbox-dev/signalbox/internal/resource"
	"github.com/signalbox-dev/signalbox/internal/text/escape"
)

// clientFlags say which server a command talks to, and as whom.
type clientFlags struct {
	server, token, namespaceFlag string
}

// bind adds --server and --token, for the command and those below it. The variables are not
// the flags' defaults, which --help would print.
func (f *clientFlags) bind(command *cobra.Command) {
	command.PersistentFlags().StringVar(&f.server, "server", "", "the signalbox server's `URL` (or SIGNALBOX_SERVER)")
	command.PersistentFlags().StringVar(&f.token, "token", "",
		"the bearer `TOKEN` (or SIGNALBOX_TOKEN; in GitHub Actions, the job's OIDC token by default)")
}

// bindNamespace adds -n and --namespace.
func (f *clientFlags) bindNamespace(command *cobra.Command) {
	command.PersistentFlags().StringVarP(&f.namespaceFlag, "namespace", "n", "",
		"the `NAMESPACE` (or SIGNALBOX_NAMESPACE; default \"default\")")
}

func (f *clientFlags) namespace() string {
	return cmp.Or(f.namespaceFlag, os.Getenv("SIGNALBOX_NAMESPACE"), resource.DefaultNamespace)
}

// address is empty if no server is named.
func (f *clientFlags) address() string {
	return strings.TrimSpace(cmp.Or(f.server, os.Getenv("SIGNALBOX_SERVER")))
}

func (f *clientFlags) client() (*apiclient.Client, error) {
	if f.address() == "" {
		return nil, usageErrorf("no server is named; pass --server URL or set SIGNALBOX_SERVER")
	}
	token := strings.TrimSpace(cmp.Or(f.token, os.Getenv("SIGNALBOX_TOKEN")))
	source := apiclient.StaticToken(token)
	if runner := os.Getenv("ACTIONS_ID_TOKEN_REQUEST_URL"); token == "" && runner != "" {
		audience := cmp.Or(os.Getenv("SIGNALBOX_OIDC_AUDIENCE"), resource.DefaultAudience)
		source = apiclient.ActionsToken(runner, os.Getenv("ACTIONS_ID_TOKEN_REQUEST_TOKEN"), audience)
	}
	client, err := apiclient.New(f.address(), source)
	if err != nil {
		return nil, usageErrorf("--server: %w", err)
	}
	return client, nil
}

// printResults prints a line for each result, and fails the command if any failed.
func printResults(cmd *cobra.Command, dryRun bool, results ...resource.Result) error {
	for _, result := range results {
		mark, suffix := "✓", ""
		if dryRun {
			suffix = " (dry run)"
		}
		if result.Status == resource.Failed {
			mark, suffix = "✗", suffix+": "+result.Error
		}
		line := escape.Printable(result.Kind + "/" + result.Name + " " + result.Status + suffix)
		if _, err := fmt.Fprintln(cmd.OutOrStdout(), mark, line); err != nil {
			return err
		}
		if result.Approval != "" {
			cmd.PrintErrf("  it waits for approval: signalbox approvals show %s%s\n",
				result.Approval, namespaceArgument(result.Namespace))
		}
	}
	return failuresAmong(results)
}

func failuresAmong(results []resource.Result) error {
	failed := 0
	for _, result := range results {
		if result.Status == resource.Failed {
			failed++
		}
	}
	if failed > 0 {
		return fmt.Errorf("%d of %d failed", failed, len(results))
	}
	return nil
}

func namespaceArgument(namespace string) string {
	if namespace == resource.DefaultNamespace {
		return ""
	}
	return " -n " + namespace
}
