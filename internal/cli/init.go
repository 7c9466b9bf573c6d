package cli

import "github.com/spf13/cobra"

func initCommands(Engines) []*cobra.Command { return nil }
