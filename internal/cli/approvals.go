package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/signalbox-dev/signalbox/internal/platform/apiclient"
	"github.com/signalbox-dev/signalbox/internal/resource"
	"github.com/signalbox-dev/signalbox/internal/text/escape"
)

func approvalsCommand() *cobra.Command {
	var f clientFlags
	command := &cobra.Command{
		Use: "approvals", Aliases: []string{"approval"}, Short: "Review the writes that wait for approval",
	}
	f.bind(command)
	f.bindNamespace(command)
	command.AddCommand(
		listApprovalsCommand(&f), showApprovalCommand(&f),
		decideCommand(&f, resource.VerbApprove, "Approve a request; the last approval needed applies it"),
		decideCommand(&f, resource.VerbReject, "Reject a request"),
		decideCommand(&f, resource.VerbWithdraw, "Take back your own request"),
	)
	return command
}

func listApprovalsCommand(f *clientFlags) *cobra.Command {
	var output outputFlag
	var all, mine bool
	command := &cobra.Command{
		Use:   "list",
		Short: "List the requests that wait, oldest first, in every namespace unless you name one",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			client, err := f.client()
			if err != nil {
				return err
			}
			approvals, err := listApprovals(cmd.Context(), client, f.namespaceFlag, !all, mine)
			if errors.Is(err, resource.ErrForbidden) {
				if own, _ := listApprovals(cmd.Context(), client, f.namespaceFlag, !all, true); len(own) > 0 {
					cmd.PrintErrln("You may see your own requests only.")
					approvals, err = own, nil
				}
			}
			if err != nil {
				return err
			}
			if len(approvals) == 0 && !output.isData() {
				cmd.PrintErrln("No requests found.")
			}
			elsewhere := slices.ContainsFunc(approvals, func(a resource.Object) bool {
				return a.Head().Metadata.Namespace != f.namespace()
			})
			return output.writeResources(cmd, approvals, elsewhere)
		},
	}
	output.bind(command, "table", "wide", "name", "json", "yaml")
	command.Flags().BoolVar(&all, "all", false, "include those that are settled")
	command.Flags().BoolVar(&mine, "mine", false, "only your own")
	return command
}

func listApprovals(
	ctx context.Context, client *apiclient.Client, namespace string, pending, mine bool,
) (approvals []resource.Object, _ error) {
	filters := url.Values{"pending": {strconv.FormatBool(pending)}, "mine": {strconv.FormatBool(mine)}}
	query := resource.Query{Kind: resource.KindApproval, Namespace: namespace, Limit: resource.MaxPageSize}
	for more := true; more; more = query.Continue != "" {
		page, err := client.ListWith(ctx, query, filters)
		if err != nil {
			return nil, err
		}
		approvals, query.Continue = append(approvals, page.Items...), page.Continue
	}
	slices.SortStableFunc(approvals, func(a, b resource.Object) int {
		return a.Head().Metadata.CreationTimestamp.Compare(b.Head().Metadata.CreationTimestamp)
	})
	return approvals, nil
}

// approvalRef also reads what `-o name` prints.
func approvalRef(f *clientFlags, name string) resource.Ref {
	return resource.Ref{Kind: resource.KindApproval, Namespace: f.namespace(), Name: strings.TrimPrefix(name, "approval/")}
}

func showApprovalCommand(f *clientFlags) *cobra.Command {
	var output outputFlag
	command := &cobra.Command{
		Use:   "show NAME",
		Short: "Show a request with its diff",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			client, err := f.client()
			if err != nil {
				return err
			}
			ref := approvalRef(f, args[0])
			approval, err := resource.Get[resource.Approval](cmd.Context(), client, ref.Namespace, ref.Name)
			if err != nil {
				return err
			}
			if output.isData() {
				return output.write(cmd, approval)
			}
			_, err = io.WriteString(cmd.OutOrStdout(), describeApproval(approval, time.Now()))
			return err
		},
	}
	output.bind(command, "text", "json", "yaml")
	return command
}

func describeApproval(approval *resource.Approval, now time.Time) string {
	var text strings.Builder
	line := func(label, format string, args ...any) {
		fmt.Fprintf(&text, "%-12s%s\n", label+":", escape.Printable(fmt.Sprintf(format, args...)))
	}
	spec, condition := approval.Spec, approval.Status.Condition(resource.Approved)
	line("Name", "%s", approval.Metadata.Name)
	line("Request", "%s %s", spec.Verb, spec.Target)
	line("Requester", "%s, at %s", spec.Requester, approval.Metadata.CreationTimestamp.Format(time.RFC3339))
	if state := approval.State(now); state == condition.Reason {
		line("State", "%s: %s", state, condition.Message)
	} else {
		line("State", "%s", state)
	}
	if approval.State(now) == resource.ApprovalPending {
		line("Expires", "%s", spec.ExpiresAt.Format(time.RFC3339))
	}
	for _, quorum := range approval.Quorums() {
		line("Needs", "%d of %s (%s)", quorum.RequiredApprovals,
			cmp.Or(resource.JoinSubjects(quorum.Approvers), "those who may approve"),
			cmp.Or(quorum.Policy, "the kind's default"))
	}
	for _, vote := range approval.Status.Approvals {
		given := fmt.Sprintf("%s, at %s: %s", vote.By, vote.Time.Format(time.RFC3339), vote.Comment)
		line("Approved", "%s", strings.TrimSuffix(given, ": "))
	}
	for diffLine := range strings.SplitSeq("\n"+strings.TrimSuffix(spec.Diff, "\n"), "\n") {
		text.WriteString(escape.Printable(diffLine) + "\n")
	}
	return text.String()
}

func decideCommand(f *clientFlags, verb, short string) *cobra.Command {
	var output outputFlag
	var decision resource.Decision
	command := &cobra.Command{
		Use:   verb + " NAME",
		Short: short,
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			client, err := f.client()
			if err != nil {
				return err
			}
			var approval resource.Approval
			if err := client.Act(cmd.Context(), approvalRef(f, args[0]), verb, decision, &approval); err != nil {
				return err
			}
			if output.isData() {
				return output.write(cmd, &approval)
			}
			_, err = fmt.Fprintf(cmd.OutOrStdout(), "✓ Approval/%s %s\n", approval.Metadata.Name, describeDecision(&approval))
			return err
		},
	}
	output.bind(command, "text", "json", "yaml")
	command.Flags().StringVarP(&decision.Comment, "comment", "m", "", "`TEXT` for the requester and the audit log")
	command.Flags().StringVar(&decision.Comment, "reason", "", "the same as --comment `TEXT`")
	return command
}

func describeDecision(approval *resource.Approval) string {
	condition, target := approval.Status.Condition(resource.Approved), approval.Spec.Target
	switch condition.Reason {
	case resource.ApprovalPending:
		return "approved; " + condition.Message
	case resource.ApprovalApplied:
		outcomes := map[string]string{
			resource.VerbCreate: resource.Created,
			resource.VerbUpdate: resource.Configured, resource.VerbDelete: resource.Deleted,
		}
		return fmt.Sprintf("approved; %s/%s %s", target.Kind, target.Name, outcomes[approval.Spec.Verb])
	}
	return strings.ToLower(condition.Reason)
}
