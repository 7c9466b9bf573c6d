package cli

import (
	"fmt"
	"net/http"
	"strings"

	"github.com/spf13/cobra"

	"github.com/signalbox-dev/signalbox/internal/resource"
)

func canICommand() *cobra.Command {
	var f clientFlags
	var question resource.AccessQuestion
	command := &cobra.Command{
		Use:   "can-i VERB KIND [NAME]",
		Short: "Ask whether you may do something",
		Long: "Ask whether you may do something. " +
			"It prints yes and exits 0, or prints no and exits 1.\nWithout a name, the question is about every name.",
		Example: `  signalbox can-i create releaserun web
  signalbox can-i use repository acme/web --as serviceaccount:default/ci`,
		Args: cobra.RangeArgs(2, 3),
		RunE: func(cmd *cobra.Command, args []string) error {
			question.Verb, question.Namespace = args[0], f.namespace()
			question.Kind, question.Name, _ = strings.Cut(strings.Join(args[1:], "/"), "/")
			if _, err := question.Permissions(); err != nil {
				return exitWith(exitUsage, err)
			}
			client, err := f.client()
			if err != nil {
				return err
			}
			var answer resource.AccessAnswer
			if err := client.Do(cmd.Context(), http.MethodPost, "/v0/accessreviews", nil, question, &answer); err != nil {
				return err
			}
			if answer.Allowed {
				_, err = fmt.Fprintln(cmd.OutOrStdout(), "yes")
				return err
			}
			_, err = fmt.Fprintln(cmd.OutOrStdout(), "no")
			return exitWith(exitFailure, err)
		},
	}
	f.bind(command)
	f.bindNamespace(command)
	command.Flags().StringVar(&question.As, "as", "",
		"ask about another `SUBJECT`: serviceaccount:NAMESPACE/NAME, "+
			"user:LOGIN or githubactions:OWNER/NAME[@REF][#ENVIRONMENT]")
	return command
}

func whoAmICommand() *cobra.Command {
	var f clientFlags
	var output outputFlag
	command := &cobra.Command{
		Use:   "whoami",
		Short: "Show whom the server takes you for",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			client, err := f.client()
			if err != nil {
				return err
			}
			var subject resource.Subject
			if err := client.Do(cmd.Context(), http.MethodGet, "/v0/whoami", nil, nil, &subject); err != nil {
				return err
			}
			if output.isData() {
				return output.write(cmd, subject)
			}
			_, err = fmt.Fprintln(cmd.OutOrStdout(), subject)
			return err
		},
	}
	f.bind(command)
	output.bind(command, "text", "json", "yaml")
	return command
}
