package cli

import "github.com/spf13/cobra"

func serverCommands(Engines) []*cobra.Command { return nil }
