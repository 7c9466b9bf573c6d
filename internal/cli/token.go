package cli

import (
	"fmt"
	"net/http"
	"net/url"
	"time"

	"github.com/spf13/cobra"

	"github.com/signalbox-dev/signalbox/internal/access/identity"
	"github.com/signalbox-dev/signalbox/internal/resource"
)

func tokenCommand() *cobra.Command {
	var f clientFlags
	command := &cobra.Command{Use: "token", Short: "Manage service accounts' tokens"}
	f.bind(command)
	f.bindNamespace(command)
	command.AddCommand(createTokenCommand(&f), listTokensCommand(&f), revokeTokenCommand(&f))
	return command
}

func createTokenCommand(f *clientFlags) *cobra.Command {
	var output outputFlag
	var life string
	command := &cobra.Command{
		Use:     "create SERVICEACCOUNT",
		Short:   "Make a token and print it, this once",
		Example: "  SIGNALBOX_TOKEN=$(signalbox token create ci --duration 90d)",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			expiresAfter, err := resource.ParseDuration(life)
			if err != nil || expiresAfter == 0 {
				return usageErrorf("--duration is %q, but every token expires; write it like 90s, 12h or 30d", life)
			}
			client, err := f.client()
			if err != nil {
				return err
			}
			var token resource.Token
			account := resource.Ref{Kind: resource.KindServiceAccount, Namespace: f.namespace(), Name: args[0]}
			request := resource.TokenRequest{ExpiresAfter: expiresAfter}
			if err := client.Act(cmd.Context(), account, resource.VerbToken, request, &token); err != nil {
				return fmt.Errorf("make a token for %s: %w", account, err)
			}
			if output.isData() {
				return output.write(cmd, token)
			}
			if _, isTerminal := terminalWidth(cmd.ErrOrStderr()); isTerminal {
				cmd.PrintErrf("Token %s expires at %s. It is not shown again.\n", token.ID, token.ExpiresAt.Format(time.RFC3339))
			}
			_, err = fmt.Fprintln(cmd.OutOrStdout(), token.Secret)
			return err
		},
	}
	output.bind(command, "text", "json", "yaml")
	command.Flags().StringVar(&life, "duration", "30d",
		"how long the token lasts, up to 366d, as a `DURATION` such as 12h")
	command.Flags().StringVar(&life, "ttl", "30d", "the same as --duration `DURATION`")
	return command
}

func listTokensCommand(f *clientFlags) *cobra.Command {
	var output outputFlag
	command := &cobra.Command{
		Use:   "list SERVICEACCOUNT",
		Short: "List an account's tokens by ID",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			client, err := f.client()
			if err != nil {
				return err
			}
			var tokens resource.Tokens
			path := "/v0/serviceaccounts/" + url.PathEscape(args[0]) + "/tokens"
			query := url.Values{"namespace": {f.namespace()}}
			if err := client.Do(cmd.Context(), http.MethodGet, path, query, nil, &tokens); err != nil {
				return err
			}
			if output.isData() {
				return output.write(cmd, tokens)
			}
			if len(tokens.Items) == 0 {
				cmd.PrintErrln("No tokens found.")
			}
			rows := make([][]resource.Column, len(tokens.Items))
			for i, token := range tokens.Items {
				rows[i] = []resource.Column{
					cell("ID", token.ID), cell("CREATOR", token.CreatedBy),
					cell("CREATED", token.CreatedAt.Format(time.RFC3339)), cell("EXPIRES", token.ExpiresAt.Format(time.RFC3339)),
				}
			}
			return writeColumns(cmd.OutOrStdout(), rows)
		},
	}
	output.bind(command, "table", "json", "yaml")
	return command
}

func revokeTokenCommand(f *clientFlags) *cobra.Command {
	return &cobra.Command{
		Use:   "revoke ID|TOKEN",
		Short: "End a token at once",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			id, ok := identity.TokenID(args[0])
			if !ok {
				return usageErrorf("that is neither a token nor its ID; see `signalbox token list SERVICEACCOUNT`")
			}
			client, err := f.client()
			if err != nil {
				return err
			}
			var token resource.Token
			if err := client.Do(cmd.Context(), http.MethodDelete, "/v0/tokens/"+id, nil, nil, &token); err != nil {
				return err
			}
			_, err = fmt.Fprintf(cmd.OutOrStdout(), "✓ token %s of ServiceAccount/%s revoked\n", token.ID, token.ServiceAccount)
			return err
		},
	}
}
