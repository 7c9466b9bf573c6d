package cli

import (
	"context"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/signalbox-dev/signalbox/internal/platform/apiclient"
	"github.com/signalbox-dev/signalbox/internal/release/ledger"
	"github.com/signalbox-dev/signalbox/internal/resource"
	"github.com/signalbox-dev/signalbox/internal/text/escape"
)

const (
	// maxTaintWait is how long a command stays to tell how its taints went, and taintPoll how often it asks.
	maxTaintWait = 5 * time.Second
	taintPoll    = 200 * time.Millisecond
)

func releaseRejectCommand() *cobra.Command {
	var f actionFlags
	var rejection ledger.Rejection
	command := &cobra.Command{
		Use:   "reject RELEASE",
		Short: "Mark a release as bad: no rollback goes to it, and no track moves onto its image",
		Long: `Mark a release as bad: no rollback goes to it, and no track moves onto its image.

It changes nothing about what runs. To leave an active release, roll back.`,
		Example: `  signalbox release reject shop-3978d50 --reason "corrupts baskets"`,
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			action := releaseAction{name: args[0], verb: resource.VerbReject, body: rejection, done: "rejected"}
			if rejection.Undo {
				action.done = "is no longer rejected"
			}
			release, err := actOn[resource.Release](cmd, &f, action)
			if err != nil {
				return err
			}
			if rejection.Undo {
				if len(release.Status.Taints) > 0 {
					cmd.PrintErrln("  its taints stay; lift them with `signalbox tracks admin --action untaint`")
				}
				return nil
			}
			if release.Status.IsTrue(resource.Active) {
				cmd.PrintErrf("  it is still active; leave it with `signalbox release rollback %s`\n", release.AccessName())
			}
			client, err := f.client()
			if err == nil {
				tellTaints(cmd, client, release)
			}
			return err
		},
	}
	f.bind(command)
	command.Flags().StringVar(&rejection.Reason, "reason", "", "why, for the record")
	command.Flags().BoolVar(&rejection.Undo, "undo", false, "let rollbacks go to it again; its taints stay")
	return command
}

// tellRollback says where a new rollback goes and what it taints, to a caller who may read that.
func tellRollback(cmd *cobra.Command, client *apiclient.Client, result resource.Result) {
	rollback, err := resource.Get[resource.Rollback](cmd.Context(), client, result.Namespace, result.Name)
	if err == nil {
		cmd.PrintErrf("  from %s to %s\n", rollback.Status.FromReleaseRef.Name, rollback.Spec.ToReleaseRef.Name)
		tellTaints(cmd, client, rollback)
	}
}

// tellTaints prints on standard error how the taints of a rollback or a release went, or how far they are.
func tellTaints(cmd *cobra.Command, client *apiclient.Client, cause resource.Object) {
	ctx, cancel := context.WithTimeout(cmd.Context(), maxTaintWait)
	defer cancel()
	waiting := func(report resource.TaintReport) bool { return report.Tainted == resource.Unknown }
	for slices.ContainsFunc(taintsOf(cause), waiting) {
		time.Sleep(taintPoll)
		later, err := client.Get(ctx, resource.RefOf(cause))
		if err != nil {
			break
		}
		cause = later
	}
	for _, report := range taintsOf(cause) {
		cmd.PrintErrln(" ", escape.Line(report.String()))
	}
}

func taintsOf(cause resource.Object) []resource.TaintReport {
	switch cause := cause.(type) {
	case *resource.Rollback:
		return cause.Status.Taints
	case *resource.Release:
		return cause.Status.Taints
	}
	return nil
}
