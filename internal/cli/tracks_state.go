package cli

import (
	"github.com/spf13/cobra"

	"github.com/signalbox-dev/signalbox/internal/tracks"
)

func tracksStateCommand() *cobra.Command {
	var f trackFlags
	command := &cobra.Command{
		Use:   "state --repo REPOSITORY",
		Short: "Show every track, its markers and when it will next move",
		Args:  cobra.NoArgs,
		RunE:  f.runE(f.showState),
	}
	f.bind(command)
	f.bindAges(command)
	return command
}

func (f *trackFlags) showState(cmd *cobra.Command) error {
	rules, err := f.rules()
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
	state, err := tracks.ReadState(cmd.Context(), repository, rules, now)
	if err != nil {
		return err
	}
	printTrackWarnings(cmd, state.Warnings...)
	if f.output == "json" {
		return writeTracksJSON(cmd.OutOrStdout(), state)
	}
	return state.WriteText(cmd.OutOrStdout())
}
