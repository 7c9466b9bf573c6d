package cli

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/signalbox-dev/signalbox/internal/release/train"
	"github.com/signalbox-dev/signalbox/internal/resource"
	"github.com/signalbox-dev/signalbox/internal/text/escape"
)

func releaseStartCommand() *cobra.Command {
	var f intentFlags
	var changes []string
	var bump string
	command := &cobra.Command{
		Use:   "start PROJECT [NUMBER]...",
		Short: "Release a project's green changes, or the named ones, now",
		Long: `Release a project's green changes now, and record those that were skipped.

Pull requests that are named must all be green, and no others are taken.`,
		Example: "  signalbox release start shop --wait\n  signalbox release start shop 41 43 --bump minor",
		Args:    cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			run := &resource.ReleaseRun{Spec: resource.ReleaseRunSpec{ProjectRef: resource.LocalRef{Name: args[0]}, Bump: bump}}
			if cmd.Flags().Changed("changes") && len(changes) == 0 {
				return usageErrorf("--changes is empty; leave it out to take every green change")
			}
			for _, text := range slices.Concat(args[1:], changes) {
				number, err := strconv.Atoi(strings.TrimPrefix(strings.TrimSpace(text), "#"))
				if err != nil || number < 1 {
					return usageErrorf("%q is not a pull request's number", text)
				}
				run.Spec.Changes = append(run.Spec.Changes, number)
			}
			if !slices.Contains([]string{"", resource.BumpMajor, resource.BumpMinor, resource.BumpPatch}, bump) {
				return usageErrorf("--bump takes major, minor or patch, not %q", bump)
			}
			return f.declare(cmd, run)
		},
	}
	f.bind(command)
	flags := command.Flags()
	flags.StringSliceVar(&changes, "changes", nil, "the `NUMBERS` of the pull requests to release, with commas between")
	flags.StringVar(&bump, "bump", "",
		"the `PART` of a SemVer version to raise: major, minor or patch (default: as the semver: labels say)")
	return command
}

func releaseCancelCommand() *cobra.Command {
	var f actionFlags
	var rollback bool
	command := &cobra.Command{
		Use:   "cancel RUN|PROJECT",
		Short: "End a run that has not yet moved the branch",
		Long: `End a run, or a project's active run, that has not yet moved the branch.

A policy does not try the same changes again until "signalbox release retry".`,
		Example: "  signalbox release cancel shop\n  signalbox release cancel --rollback shop",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			action := releaseAction{name: args[0], verb: resource.VerbCancel, done: "cancelled"}
			if rollback {
				action.within = namesWhere(&f, func(r *resource.Rollback) bool { return r.Active() && r.AccessName() == args[0] })
				action.sought = "a target with a rollback in progress"
				_, err = actOn[resource.Rollback](cmd, &f, action)
				return err
			}
			action.within = namesWhere(&f, func(r *resource.ReleaseRun) bool { return r.Active() && r.AccessName() == args[0] })
			action.sought = "a project with an active run"
			_, err = actOn[resource.ReleaseRun](cmd, &f, action)
			return err
		},
	}
	f.bind(command)
	command.Flags().BoolVar(&rollback, "rollback", false,
		"stop following a rollback, named itself or by its target, instead")
	return command
}

func releaseRetryCommand() *cobra.Command {
	var f actionFlags
	command := &cobra.Command{
		Use:   "retry POLICY|PROJECT",
		Short: "Give a release policy its attempts back",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			_, err := actOn[resource.ReleasePolicy](cmd, &f, releaseAction{
				name: args[0], verb: resource.VerbRetry, done: "has its attempts back", sought: "a project that has one",
				within: namesWhere(&f, func(p *resource.ReleasePolicy) bool { return p.Spec.ProjectRef.Name == args[0] }),
			})
			return err
		},
	}
	f.bind(command)
	return command
}

func releaseFreezeCommand() *cobra.Command {
	var f actionFlags
	var request train.FreezeRequest
	command := &cobra.Command{
		Use:     "freeze PROJECT",
		Short:   "Stop all of a project's releases, the active run included",
		Example: `  signalbox release freeze shop --reason "database migration" --for 2h`,
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			freeze := releaseAction{name: args[0], verb: resource.VerbFreeze, body: request, done: "frozen"}
			_, err := actOn[resource.Project](cmd, &f, freeze)
			return err
		},
	}
	f.bind(command)
	command.Flags().StringVar(&request.Reason, "reason", "", "why, for whoever finds the project frozen")
	command.Flags().Var(durationFlag{&request.For}, "for",
		"thaw by itself after this long, such as 2h or 3d; 0s waits for resume")
	return command
}

func releaseResumeCommand() *cobra.Command {
	var f actionFlags
	var only string
	command := &cobra.Command{
		Use:   "resume PROJECT",
		Short: "Lift a project's freeze, and the pause that follows a rollback",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			request := train.ResumeRequest{Only: resource.HoldKind(only)}
			action := releaseAction{name: args[0], verb: resource.VerbResume, body: request, done: "resumed"}
			project, err := actOn[resource.Project](cmd, &f, action)
			if err != nil {
				return err
			}
			for _, hold := range project.HoldsAt(time.Now()) {
				cmd.PrintErrf("  it is still "+stillHeld[hold.Kind]+"\n", escape.Line(hold.String()))
			}
			return nil
		},
	}
	f.bind(command)
	command.Flags().StringVar(&only, "only", "", "lift only this `HOLD`: freeze or pause")
	return command
}

var stillHeld = map[resource.HoldKind]string{
	resource.HoldFreeze: "frozen %s",
	resource.HoldWindow: "frozen %s; to release now, change its spec.freezeWindows",
	resource.HoldPause:  "paused %s",
}
