package cli

import (
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/signalbox-dev/signalbox/config"
)

// configFlags gives a command --config and the named flags of the server, or all of them. The
// function that it returns says, once the command runs, where its settings come from.
func configFlags(command *cobra.Command, only ...string) func() config.Sources {
	sources := config.Sources{Getenv: os.Getenv, Flags: map[string][]string{}}
	command.Flags().StringVar(&sources.File, "config", "", "Read settings from this YAML `FILE` ("+config.FileVariable+")")
	for _, flag := range config.Flags() {
		if len(only) == 0 || slices.Contains(only, flag.Name) {
			added := command.Flags().VarPF(settingFlag{flag, sources.Flags}, flag.Name, "", flag.Usage)
			if flag.Switch {
				added.NoOptDefVal = "true"
			}
		}
	}
	return func() config.Sources { return sources }
}

// settingFlag collects a flag's values as text, for config to parse.
type settingFlag struct {
	config.Flag
	given map[string][]string
}

func (f settingFlag) String() string { return f.Default }

func (f settingFlag) Set(value string) error {
	f.given[f.Name] = append(f.given[f.Name], value)
	return nil
}

// Type is the placeholder in the help: the last word of the name, as in --data-dir DIR.
func (f settingFlag) Type() string {
	if f.Switch {
		return "bool"
	}
	word := strings.ToUpper(f.Name[strings.LastIndex(f.Name, "-")+1:])
	return strings.NewReplacer("LISTEN", "ADDR", "DATABASE", "URL").Replace(word)
}
