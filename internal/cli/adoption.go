package cli

import "github.com/spf13/cobra"

func adoptionCommands(Engines) []*cobra.Command { return nil }
