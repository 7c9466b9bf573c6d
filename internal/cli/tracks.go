package cli

import "github.com/spf13/cobra"

func tracksCommands() []*cobra.Command { return nil }
