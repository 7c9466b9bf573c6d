package cli

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/signalbox-dev/signalbox/internal/platform/oci"
	"github.com/signalbox-dev/signalbox/internal/tracks"
)

type promoteFlags struct {
	trackFlags
	planIn, planOut string
	reason, version string
}

func tracksPromoteCommand() *cobra.Command {
	var f promoteFlags
	command := &cobra.Command{
		Use:   "promote --repo REPOSITORY [--apply]",
		Short: "Move each track to the newest release that is old enough",
		Example: `  signalbox tracks promote --repo acme/app
  signalbox tracks promote --repo acme/app --tracks standard,trailing --plan-out plan.json
  signalbox tracks promote --plan plan.json --apply
  signalbox tracks promote --track-set app --tracks latest --apply`,
		Args: cobra.NoArgs,
		RunE: f.runE(f.run),
	}
	f.bind(command)
	f.bindAges(command)
	f.bindWrites(command)
	flags := command.Flags()
	flags.StringVar(&f.planOut, "plan-out", "", "save the plan of a dry run in `FILE`")
	flags.StringVar(&f.planIn, "plan", "", "follow the plan in `FILE`, and fail if the registry now gives another")
	command.MarkFlagsMutuallyExclusive("plan-out", "plan")
	flags.StringVar(&f.reason, "reason", "", "with --track-set: why, for the approver and the record")
	flags.StringVar(&f.version, "version", "",
		"with --track-set and --tracks latest: a release whose image to wait for")
	f.set.bind(command, "plan", "plan-out", "run-url")
	return command
}

func (f *promoteFlags) run(cmd *cobra.Command) error {
	if f.set.name != "" {
		return f.throughServer(cmd)
	}
	if f.reason+f.version != "" {
		return usageErrorf("--reason and --version go with --track-set; to put a track on a version, hold it")
	}
	if f.planOut != "" && f.apply {
		return usageErrorf("--plan-out saves a plan to apply later; it cannot be used with --apply")
	}
	rules, approved, err := f.rulesOrPlan(cmd)
	if err != nil {
		return err
	}
	now, err := f.now()
	if err != nil {
		return err
	}
	repository, err := f.repository()
	if err != nil {
		return err
	}
	var outcome tracks.Outcome
	plan, err := confirmedPlan(cmd.Context(), repository, rules, approved, now)
	if err == nil {
		printTrackWarnings(cmd, plan.Warnings...)
		outcome = tracks.Promote(cmd.Context(), repository, plan, f.apply, f.lines(cmd))
	} else {
		plan, outcome.Err = tracks.Plan{Repository: f.repo, Today: tracks.DayOf(now), Rules: rules}, err
	}
	// A look around from someone's laptop alarms nobody; the first half of a reviewed run does.
	if f.apply || f.planOut != "" {
		f.tellSlack(cmd, outcome)
	}
	return errors.Join(outcome.Err, f.report(cmd, tracks.NewReport(plan, f.apply, outcome)))
}

func confirmedPlan(
	ctx context.Context, registry tracks.Reader, rules tracks.Rules, approved *tracks.Plan, now time.Time,
) (tracks.Plan, error) {
	live, err := tracks.NewPlan(ctx, registry, rules, now)
	if err != nil || approved == nil {
		return live, err
	}
	return tracks.Confirm(*approved, live)
}

// rulesOrPlan returns the rules to plan by and, with --plan, the plan that they must give.
func (f *promoteFlags) rulesOrPlan(cmd *cobra.Command) (tracks.Rules, *tracks.Plan, error) {
	rules, err := f.rules()
	if err != nil || f.planIn == "" {
		return rules, nil, err
	}
	plan, err := readPlanFile(f.planIn)
	if err != nil {
		return rules, nil, exitWith(exitUsage, err)
	}
	ruleFlags := []string{"scheme", "tracks", "track-days", "latest-days", "standard-days", "trailing-days"}
	if slices.ContainsFunc(ruleFlags, cmd.Flags().Changed) && !rules.Equal(plan.Rules) {
		const advice = "leave those flags out, since a plan carries its own"
		return rules, nil, usageErrorf("%s was made for other tracks or ages; %s", f.planIn, advice)
	}
	if f.repo == "" {
		f.repo = plan.Repository
	}
	if !oci.SameRepository(f.repo, plan.Repository) {
		return rules, nil, usageErrorf("%s is a plan for %s, not for --repo", f.planIn, plan.Repository)
	}
	return plan.Rules, &plan, nil
}

func readPlanFile(path string) (tracks.Plan, error) {
	file, err := os.Open(path)
	if err != nil {
		return tracks.Plan{}, fmt.Errorf("--plan: %w", err)
	}
	defer func() { _ = file.Close() }()
	return tracks.ReadPlan(path, file)
}

// report prints and saves the JSON form. A failed run is saved too, so that an older plan cannot pass for its result.
func (f *promoteFlags) report(cmd *cobra.Command, report tracks.Report) error {
	var encoded bytes.Buffer
	if err := writeJSON(&encoded, report); err != nil {
		return err
	}
	if f.planOut != "" {
		if err := os.WriteFile(f.planOut, encoded.Bytes(), 0o644); err != nil {
			return fmt.Errorf("--plan-out: %w", err)
		}
	}
	if f.output != "json" {
		return nil
	}
	_, err := encoded.WriteTo(cmd.OutOrStdout())
	return err
}
