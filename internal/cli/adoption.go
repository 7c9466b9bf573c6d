package cli

import "github.com/spf13/cobra"

func adoptionCommands(engines Engines) []*cobra.Command {
	return []*cobra.Command{demoCommand(engines), setupCommand(), doctorCommand(engines)}
}
