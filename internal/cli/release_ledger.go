package cli

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/signalbox-dev/signalbox/internal/platform/apiclient"
	"github.com/signalbox-dev/signalbox/internal/release/ledger"
	"github.com/signalbox-dev/signalbox/internal/resource"
	"github.com/signalbox-dev/signalbox/internal/text/escape"
)

func releaseActivateCommand() *cobra.Command {
	var f actionFlags
	command := &cobra.Command{
		Use:   "activate RELEASE",
		Short: "Say that a release is now the one that runs",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			_, err := actOn[resource.Release](cmd, &f, releaseAction{name: args[0], verb: resource.VerbActivate, done: "active"})
			return err
		},
	}
	f.bind(command)
	return command
}

func releaseHealthCommand() *cobra.Command {
	var f actionFlags
	var report ledger.HealthReport
	command := &cobra.Command{
		Use:     "health RELEASE|TARGET healthy|unhealthy|unknown",
		Short:   "Say how a release, or a target's active one, is doing",
		Example: `  signalbox release health shop unhealthy --message "5xx above 2%"`,
		Args:    cobra.ExactArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			for _, status := range []resource.ConditionStatus{resource.True, resource.False, resource.Unknown} {
				if strings.EqualFold(args[1], healthWord(status)) || strings.EqualFold(args[1], string(status)) {
					report.Healthy = status
				}
			}
			if report.Healthy == "" {
				return usageErrorf("%q is not one of healthy, unhealthy, unknown", args[1])
			}
			_, err := actOn[resource.Release](cmd, &f, releaseAction{
				name: args[0], verb: resource.VerbHealth, body: report, done: healthWord(report.Healthy),
				sought: "a target with an active release",
				within: func(ctx context.Context, client *apiclient.Client) ([]string, error) {
					history, err := readHistory(ctx, client, f.namespace(), args[0])
					for _, release := range history.Releases {
						if release.Status.IsTrue(resource.Active) {
							return []string{release.Metadata.Name}, nil
						}
					}
					return nil, err
				},
			})
			return err
		},
	}
	f.bind(command)
	command.Flags().StringVar(&report.Message, "message", "", "what was seen")
	return command
}

func healthWord(status resource.ConditionStatus) string {
	return map[resource.ConditionStatus]string{
		resource.True: "healthy", resource.False: "unhealthy", resource.Unknown: "unknown",
	}[status]
}

func releaseHistoryCommand() *cobra.Command {
	var f actionFlags
	var limit int
	command := &cobra.Command{
		Use:   "history [TARGET]",
		Short: "List a target's releases, newest first",
		Args:  cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			client, err := f.client()
			if err != nil {
				return err
			}
			history, err := readHistory(cmd.Context(), client, f.namespace(), strings.Join(args, ""))
			if err != nil {
				return err
			}
			if limit > 0 {
				history.Releases = history.Releases[:min(limit, len(history.Releases))]
			}
			if f.output.isData() {
				return f.output.write(cmd, history)
			}
			return writeHistory(cmd, history)
		},
	}
	f.bind(command)
	command.Flags().IntVar(&limit, "limit", 0, "show only the newest `N`")
	return command
}

// readHistory takes an empty target for all.
func readHistory(
	ctx context.Context, client *apiclient.Client, namespace, target string,
) (history ledger.History, err error) {
	if target == "" {
		releases, err := resource.List[resource.Release](ctx, client, resource.Query{Namespace: namespace})
		return ledger.History{Releases: ledger.NewestFirst(releases)}, err
	}
	path := "/v0/targets/" + url.PathEscape(target) + "/history"
	err = client.Do(ctx, http.MethodGet, path, url.Values{"namespace": {namespace}}, nil, &history)
	return history, err
}

func stateWord(release *resource.Release) string {
	active, rejected := release.Status.IsTrue(resource.Active), release.Status.IsTrue(resource.ReleaseRejected)
	switch {
	case active && rejected:
		return "active, rejected"
	case active && release.WasRolledBack():
		return "active, rolled back"
	case active:
		return "active"
	case rejected:
		return "rejected"
	case release.WasRolledBack():
		return "rolled back"
	case release.LastActivation() != nil:
		return "superseded"
	}
	return "recorded"
}

func writeHistory(cmd *cobra.Command, history ledger.History) error {
	var rows [][]resource.Column
	for _, release := range history.Releases {
		activated := ""
		if activation := release.LastActivation(); activation != nil {
			activated = activation.ActivationTime.Format(time.RFC3339)
		}
		var revisions []string
		for _, revision := range release.Config.Revisions {
			revisions = append(revisions, revision.Name+"="+escape.Cut(revision.ID, 20))
		}
		rows = append(rows, []resource.Column{
			cell("NAME", release.Metadata.Name), cell("VERSION", release.Version()), cell("STATE", stateWord(release)),
			cell("HEALTH", healthWord(release.Status.Condition(resource.Healthy).Status)),
			cell("ACTIVATED", activated), cell("REVISIONS", strings.Join(revisions, " ")),
		})
	}
	if len(rows) == 0 {
		cmd.PrintErrln("No releases.")
	}
	err := writeColumns(cmd.OutOrStdout(), rows)
	for _, stranded := range history.Stranded {
		if err == nil {
			const line = "%s never landed: %s, in run %s\n"
			_, err = fmt.Fprintf(cmd.OutOrStdout(), line, stranded.Version, stranded.Outcome, stranded.Run)
		}
	}
	return err
}
