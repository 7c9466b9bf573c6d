// Package testenv finds or starts what tests need from the machine. A test whose service is absent
// skips by name, but fails when CI=true.
package testenv

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"
)

// Patience is how long Eventually waits. It is generous because machines are busy.
const Patience = 90 * time.Second

// Missing ends a test that lacks something: it skips, or fails when CI=true.
func Missing(t testing.TB, what, remedy string) {
	t.Helper()
	if os.Getenv("CI") == "true" {
		t.Fatalf("%s is absent, and CI skips nothing; %s", what, remedy)
	}
	skip(t, what+" is absent; "+remedy)
}

// skip also notes the test in the file that `make test` prints, as go test names skips only under -v.
func skip(t testing.TB, reason string) {
	t.Helper()
	if list, err := os.OpenFile(os.Getenv("SIGNALBOX_TEST_SKIPPED"), os.O_WRONLY|os.O_APPEND, 0); err == nil {
		test, _, _ := strings.Cut(t.Name(), "/")
		if test != t.Name() {
			test = "part of " + test
		}
		_, _ = fmt.Fprintf(list, "skipped %s: %s\n", test, reason)
		_ = list.Close()
	}
	t.Skip(reason)
}

// Tool returns the path of the first of these programs that is on PATH.
func Tool(t testing.TB, names ...string) string {
	t.Helper()
	for _, name := range names {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	Missing(t, names[0], "put it on PATH, as .ci/run does")
	return ""
}

// Path returns the existing file or directory that an environment variable names.
func Path(t testing.TB, variable string) string {
	t.Helper()
	path := os.Getenv(variable)
	if _, err := os.Stat(path); err != nil {
		Missing(t, "what "+variable+" names", "set it, as .ci/run does")
	}
	return path
}

// Root returns the checkout's top directory.
func Root() string { return root }

// root is found before any test changes the working directory.
var root = func() string {
	dir, _ := os.Getwd()
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			break
		}
	}
	return dir
}()

// Shared returns a path under the shared directory beside the checkout, or under
// SIGNALBOX_TEST_SHARED. That directory is optional, so without it the test skips even in CI.
func Shared(t testing.TB, elements ...string) string {
	t.Helper()
	dir := os.Getenv("SIGNALBOX_TEST_SHARED")
	if dir == "" {
		dir = filepath.Join(Root(), "..", "shared")
	}
	path := filepath.Join(append([]string{dir}, elements...)...)
	if _, err := os.Stat(path); err != nil {
		skip(t, path+" is absent")
	}
	return path
}

// Binary returns the built signalbox: SIGNALBOX_BINARY, or else bin/signalbox brought up to date.
func Binary(t testing.TB) string {
	t.Helper()
	path, err := builtBinary()
	if err != nil {
		t.Fatal(err)
	}
	return path
}

var builtBinary = sync.OnceValues(func() (string, error) {
	if path := os.Getenv("SIGNALBOX_BINARY"); path != "" {
		return filepath.Abs(path)
	}
	build := exec.CommandContext(context.Background(), "make", "build")
	build.Dir = Root()
	if output, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("make build: %w\n%s", err, output)
	}
	return filepath.Join(Root(), "bin", "signalbox"), nil
})

// Eventually waits until done returns true, and fails the test if it never does.
func Eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	deadline := time.Now().Add(Patience)
	for wait := time.Millisecond; !done(); wait = min(2*wait, 100*time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("still waiting after %s for %s", Patience, what)
		}
		time.Sleep(wait)
	}
}
