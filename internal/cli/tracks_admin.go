package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/signalbox-dev/signalbox/internal/tracks"
)

type adminFlags struct {
	trackFlags
	request tracks.AdminRequest
}

func tracksAdminCommand() *cobra.Command {
	var f adminFlags
	command := &cobra.Command{
		Use:   "admin --repo REPOSITORY --action taint|untaint|hold|release-hold [--apply]",
		Short: "Taint or untaint a release, hold a track or release its hold",
		Example: `  signalbox tracks admin --repo acme/app --action taint --version 26.06.16-01 --apply
  signalbox tracks admin --repo acme/app --action hold --track standard --version 26.06.02-01 --apply
  signalbox tracks admin --repo acme/app --action release-hold --track standard --apply`,
		Args: cobra.NoArgs,
		RunE: f.runE(f.run),
	}
	f.bind(command)
	f.bindWrites(command)
	flags := command.Flags()
	flags.StringVar((*string)(&f.request.Action), "action", "", "taint, untaint, hold or release-hold")
	flags.StringVar(&f.request.Version, "version", "", "the release to taint, untaint or hold on")
	flags.StringVar(&f.request.Track, "track", "", "the track to hold or release")
	flags.BoolVar(&f.request.Force, "force", false, "allow a hold on a tainted release")
	return command
}

func (f *adminFlags) run(cmd *cobra.Command) error {
	if f.request.Action == "" {
		return usageErrorf("--action is required: taint, untaint, hold or release-hold")
	}
	rules, err := f.rules()
	if err != nil {
		return err
	}
	// No action depends on the date, but scripts pass every command the same flags.
	if _, err := f.now(); err != nil {
		return err
	}
	repository, err := f.repository()
	if err != nil {
		return err
	}
	change, err := tracks.PlanAdmin(cmd.Context(), repository, rules, f.request)
	outcome := tracks.Outcome{Err: err}
	if err == nil {
		outcome = tracks.Administer(cmd.Context(), repository, change, f.apply, f.lines(cmd))
		change.Warnings = append(change.Warnings, outcome.Warnings...)
		printTrackWarnings(cmd, change.Warnings...)
	}
	if f.apply {
		f.tellSlack(cmd, outcome)
	}
	if f.output != "json" || errors.As(outcome.Err, new(tracks.Refusal)) {
		return outcome.Err
	}
	report := struct {
		Repository string `json:"repository"`
		tracks.Change
		DryRun bool   `json:"dryRun"`
		Error  string `json:"error,omitempty"`
	}{Repository: f.repo, Change: change, DryRun: !f.apply}
	if outcome.Err != nil {
		report.Error = outcome.Err.Error()
	}
	return errors.Join(outcome.Err, writeJSON(cmd.OutOrStdout(), report))
}
