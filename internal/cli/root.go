// Package cli holds signalbox's commands: flags in, text out.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/signalbox-dev/signalbox/internal/platform/version"
)

// Exit codes that all commands share.
const (
	exitFailure = 1
	exitUsage   = 2
)

// Streams are a command's standard input, output and error.
type Streams struct {
	In       io.Reader
	Out, Err io.Writer
}

// exitError ends a command with a given code. Without a cause, the command has said it all.
type exitError struct {
	code  int
	cause error
}

func (e *exitError) Error() string {
	if e.cause == nil {
		return fmt.Sprintf("exit status %d", e.code)
	}
	return e.cause.Error()
}

func (e *exitError) Unwrap() error { return e.cause }

func exitWith(code int, cause error) error { return &exitError{code: code, cause: cause} }

func usageErrorf(format string, args ...any) error {
	return exitWith(exitUsage, fmt.Errorf(format, args...))
}

// Run runs one command line, without the program's name, and returns its exit code.
func Run(ctx context.Context, args []string, streams Streams, engines Engines) int {
	root := newRoot(engines)
	root.SetArgs(append([]string{}, args...))
	root.SetIn(streams.In)
	root.SetOut(streams.Out)
	root.SetErr(streams.Err)
	command, err := root.ExecuteContextC(ctx)
	if err == nil {
		return 0
	}
	var exit *exitError
	if !errors.As(err, &exit) {
		// Every RunE returns an exitError, so this is cobra refusing the command line.
		_, _ = fmt.Fprintf(streams.Err, "signalbox: %v\nUsage: %s\nSee '%s --help'.\n",
			err, command.UseLine(), command.CommandPath())
		return exitUsage
	}
	if exit.cause != nil {
		_, _ = fmt.Fprintf(streams.Err, "signalbox: %v\n", exit.cause)
	}
	return exit.code
}

func newRoot(engines Engines) *cobra.Command {
	root := &cobra.Command{
		Use:           "signalbox",
		Short:         "A release gatekeeper for GitOps teams on GitHub",
		Version:       version.Read().Version,
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	for _, group := range []struct {
		title    string
		commands []*cobra.Command
	}{
		{"Check changes:", slices.Concat(checkCommands(engines), initCommands(engines), snapshotCommands(engines))},
		{"Release and promote:", slices.Concat(releaseCommands(), tracksCommands())},
		{"Manage resources and access:", resourceCommands()},
		{"Run the server:", []*cobra.Command{
			serveCommand(), backupCommand(), versionCommand(), demoCommand(), setupCommand(), doctorCommand(),
		}},
	} {
		root.AddGroup(&cobra.Group{ID: group.title, Title: group.title})
		for _, command := range group.commands {
			command.GroupID = group.title
			root.AddCommand(command)
		}
	}
	giveExitCodes(root)
	return root
}

// giveExitCodes makes a plain error exit 1, and a missing or unknown subcommand exit 2.
func giveExitCodes(command *cobra.Command) {
	for _, child := range command.Commands() {
		giveExitCodes(child)
	}
	if run := command.RunE; run != nil {
		command.RunE = func(cmd *cobra.Command, args []string) error {
			err := run(cmd, args)
			if exit := (*exitError)(nil); err == nil || errors.As(err, &exit) {
				return err
			}
			return exitWith(exitFailure, err)
		}
	} else if command.HasParent() && !command.Runnable() {
		command.Args = cobra.NoArgs
		command.RunE = func(*cobra.Command, []string) error { return errors.New("name a subcommand") }
	}
}
