// Package e2e drives the built binary, as its users do. The binary is SIGNALBOX_BINARY, or else is
// built once for the test run.
package e2e

import (
	"bytes"
	"context"
	"errors"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/signalbox-dev/signalbox/internal/dev/testenv"
)

// Command is how to run the binary once. The zero value runs it in the test's directory.
type Command struct {
	Dir, Stdin string
	// Env is added to the test's environment, less its SIGNALBOX_* variables.
	Env []string
}

// Result is how a command ended.
type Result struct {
	Stdout, Stderr string
	Code           int
}

// Run runs the binary to its end.
func (c Command) Run(t testing.TB, args ...string) Result {
	t.Helper()
	binary := testenv.Binary(t)
	ctx, cancel := context.WithTimeout(t.Context(), testenv.Patience)
	defer cancel()
	var stdout, stderr bytes.Buffer
	command := exec.CommandContext(ctx, binary, args...)
	command.Dir, command.Env = c.Dir, environment(c.Env)
	command.Stdin, command.Stdout, command.Stderr = strings.NewReader(c.Stdin), &stdout, &stderr
	if err := command.Run(); ctx.Err() != nil || err != nil && !errors.As(err, new(*exec.ExitError)) {
		t.Fatalf("signalbox %s: %v\n%s", strings.Join(args, " "), errors.Join(err, ctx.Err()), &stderr)
	}
	return Result{Stdout: stdout.String(), Stderr: stderr.String(), Code: command.ProcessState.ExitCode()}
}

func environment(more []string) []string {
	isSetting := func(entry string) bool { return strings.HasPrefix(entry, "SIGNALBOX_") }
	return append(slices.DeleteFunc(os.Environ(), isSetting), more...)
}
