package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/signalbox-dev/signalbox/internal/predict/layout"
	"github.com/signalbox-dev/signalbox/internal/predict/layout/settings"
	"github.com/signalbox-dev/signalbox/internal/text/escape"
)

type initOptions struct {
	renderOptions
	force, print bool
}

func initCommands(engines Engines) []*cobra.Command {
	var o initOptions
	command := &cobra.Command{
		Use:   "init [DIR]",
		Short: "Write a " + settings.File + " that lists the repository's environments",
		Long: `Find the environments of the repository in DIR and list them in ` + settings.File + `, ready for
you to map them to clusters or leave some out. As it is written, the file changes nothing.`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error { return o.run(cmd, engines, dirArgument(args)) },
	}
	command.Flags().BoolVar(&o.force, "force", false, "replace the file if there is one")
	command.Flags().BoolVar(&o.print, "print", false, "print the file and write nothing")
	o.repositoryFlags.add(command)
	return []*cobra.Command{command}
}

func (o *initOptions) run(cmd *cobra.Command, engines Engines, dir string) error {
	if err := o.repositoryFlags.validate(); err != nil {
		return err
	}
	file := filepath.Join(dir, settings.File)
	if _, err := os.Lstat(file); err == nil && !o.force && !o.print {
		return fmt.Errorf("%s exists; edit it, see what init finds with --print, or replace it with --force", file)
	}
	o.withoutSettings = true
	found, err := o.render(cmd, engines, dir)
	if err != nil {
		return err
	}
	draft := settings.Draft(found.Environments)
	if o.print {
		_, err := cmd.OutOrStdout().Write(draft)
		return err
	}
	// Removing it first keeps a symlink from being written through.
	if err := os.Remove(file); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := os.WriteFile(file, draft, 0o644); err != nil {
		return err
	}
	return describeDraft(cmd, file, found.Environments)
}

func describeDraft(cmd *cobra.Command, file string, environments []layout.Environment) error {
	summary := fmt.Sprintf("Wrote %s. Environments found: %d.\n", file, len(environments))
	for _, environment := range environments {
		if summary += "  " + escape.Line(environment.Name); environment.Failure() != nil {
			summary += " (does not render)"
		}
		summary += "\n"
	}
	_, err := fmt.Fprintln(cmd.OutOrStdout(), summary+"Next: signalbox check --all --no-policies")
	return err
}
