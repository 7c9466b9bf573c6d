package cli

import (
	"context"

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
	f.set.bind(command, "tracks")
	return command
}

func (f *trackFlags) showState(cmd *cobra.Command) error {
	read := f.readState
	if f.set.name != "" {
		read = f.set.state
	}
	state, err := read(cmd.Context())
	if err != nil {
		return err
	}
	printTrackWarnings(cmd, state.Warnings...)
	if f.output == "json" {
		return writeJSON(cmd.OutOrStdout(), state)
	}
	return state.WriteText(cmd.OutOrStdout())
}

func (f *trackFlags) readState(ctx context.Context) (tracks.State, error) {
	rules, err := f.rules()
	if err != nil {
		return tracks.State{}, err
	}
	now, err := f.now()
	if err != nil {
		return tracks.State{}, err
	}
	repository, err := f.repository()
	if err != nil {
		return tracks.State{}, err
	}
	return tracks.ReadState(ctx, repository, rules, now)
}
