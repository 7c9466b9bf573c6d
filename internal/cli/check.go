package cli

import "github.com/spf13/cobra"

func checkCommands(Engines) []*cobra.Command { return nil }
