package cli

import "github.com/spf13/cobra"

func snapshotCommands(Engines) []*cobra.Command { return nil }
