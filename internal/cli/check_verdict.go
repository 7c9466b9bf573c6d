package cli

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/signalbox-dev/signalbox/internal/files/tree"
	"github.com/signalbox-dev/signalbox/internal/platform/version"
	"github.com/signalbox-dev/signalbox/internal/predict/admission"
	"github.com/signalbox-dev/signalbox/internal/predict/report"
)

const (
	exitDenied      = 1
	exitUnevaluated = 3

	exitCodesHelp = `The exit code is 0 for pass, warn or skipped; 1 for deny; 2 for wrong usage; and 3 if anything
could not be evaluated, which outranks deny.`
)

// verdictFlags say who asks the cluster, and how its answer is shown.
type verdictFlags struct {
	user   admission.User
	strict bool
	output string
	// files are FORMAT=PATH.
	files []string
}

func (f *verdictFlags) add(command *cobra.Command) {
	flags := command.Flags()
	flags.StringVar(&f.user.Name, "as", "", "send the requests as this `USER` instead of the deployer")
	flags.StringArrayVar(&f.user.Groups, "as-group", nil, "add a `GROUP` to the user; repeatable")
	flags.BoolVar(&f.strict, "strict", false, "exit 3 if anything is undecided")
	flags.StringVarP(&f.output, "output", "o", string(report.Table),
		"the `FORMAT`: table, json, markdown, sarif, junit or github")
	flags.StringArrayVar(&f.files, "output-file", nil, "also write the report to a file, as `FORMAT=PATH`; repeatable")
	var formats []string
	for _, format := range report.Formats() {
		formats = append(formats, string(format))
	}
	_ = command.RegisterFlagCompletionFunc("output", cobra.FixedCompletions(formats, cobra.ShellCompDirectiveNoFileComp))
}

func (f *verdictFlags) validate() error {
	if _, err := report.ParseFormat(f.output); err != nil {
		return usageErrorf("--output: %w", err)
	}
	for _, file := range f.files {
		format, path, _ := strings.Cut(file, "=")
		if _, err := report.ParseFormat(format); err != nil || path == "" {
			return usageErrorf("--output-file %q: write a format and a path, as in sarif=signalbox.sarif", file)
		}
	}
	return nil
}

// conclude writes the report on the files in dir, and ends the command with its verdict's exit code.
func (f *verdictFlags) conclude(cmd *cobra.Command, result report.Report, dir string) error {
	width, isTerminal := terminalWidth(cmd.OutOrStdout())
	style := report.Style{Color: isTerminal && os.Getenv("NO_COLOR") == "", Width: width, Version: version.Read().Version}
	formats := f.output + strings.Join(f.files, "")
	if strings.Contains(formats, string(report.SARIF)) || strings.Contains(formats, string(report.GitHub)) {
		style.Dir, _ = tree.Git(cmd.Context(), dir, "rev-parse", "--show-prefix") // Outside git, dir is the root.
	}
	if err := result.Write(cmd.OutOrStdout(), report.Format(f.output), style); err != nil {
		return exitWith(exitUnevaluated, err)
	}
	for _, file := range f.files {
		format, path, _ := strings.Cut(file, "=")
		var text bytes.Buffer
		err := result.Write(&text, report.Format(format), report.Style{Version: style.Version, Dir: style.Dir})
		if err = cmp.Or(err, os.WriteFile(path, text.Bytes(), 0o644)); err != nil {
			return exitWith(exitUnevaluated, fmt.Errorf("--output-file: %w", err))
		}
	}
	switch {
	case result.Verdict == report.Deny:
		return exitWith(exitDenied, nil)
	case result.Verdict.Blocks():
		return exitWith(exitUnevaluated, nil)
	}
	return nil
}

// terminalWidth reports whether a stream is a terminal that understands escape codes.
func terminalWidth(stream io.Writer) (width int, isTerminal bool) {
	file, isFile := stream.(*os.File)
	if !isFile || os.Getenv("TERM") == "dumb" {
		return 0, false
	}
	width, _, err := term.GetSize(int(file.Fd()))
	return max(width, 0), err == nil
}
