// Package workdir makes directories of files, and git repositories of them, for tests.
package workdir

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/signalbox-dev/signalbox/internal/dev/testenv"
)

// Absent is the content that removes a file.
const Absent = "\x00absent"

const linkPrefix = "\x00link "

// Link returns the content that makes a file a symlink.
func Link(target string) string { return linkPrefix + target }

// Dir is a directory that goes away with its test.
type Dir struct {
	Path string
	t    testing.TB
}

// New returns a directory of this name that holds these files.
func New(t testing.TB, name string, files map[string]string) *Dir {
	t.Helper()
	d := &Dir{Path: filepath.Join(t.TempDir(), name), t: t}
	d.must(os.Mkdir(d.Path, 0o700))
	d.Write(files)
	return d
}

func (d *Dir) must(err error) {
	d.t.Helper()
	if err != nil {
		d.t.Fatal(err)
	}
}

// Join returns the path of a file in the directory.
func (d *Dir) Join(name string) string { return filepath.Join(d.Path, filepath.FromSlash(name)) }

// Write adds, replaces and removes files.
func (d *Dir) Write(files map[string]string) {
	d.t.Helper()
	for name, content := range files {
		d.must(os.RemoveAll(d.Join(name)))
		if content == Absent {
			continue
		}
		d.must(os.MkdirAll(filepath.Dir(d.Join(name)), 0o700))
		if target, isLink := strings.CutPrefix(content, linkPrefix); isLink {
			d.must(os.Symlink(target, d.Join(name)))
		} else {
			d.must(os.WriteFile(d.Join(name), []byte(content), 0o600))
		}
	}
}

// Commit writes files and commits everything, on main unless another branch is checked out.
func (d *Dir) Commit(files map[string]string) (commit string) {
	d.t.Helper()
	d.Write(files)
	if _, err := os.Stat(d.Join(".git")); err != nil {
		d.Git("init", "--quiet", "--initial-branch=main")
	}
	d.Git("add", "--all")
	d.Git("commit", "--quiet", "--allow-empty", "--message=Change")
	return d.Git("rev-parse", "HEAD")
}

// Git runs git without its user's settings, and returns what it printed.
func (d *Dir) Git(args ...string) string {
	d.t.Helper()
	identity := []string{"-c", "user.name=author", "-c", "user.email=author@example.com"}
	command := exec.CommandContext(d.t.Context(), testenv.Tool(d.t, "git"), append(identity, args...)...)
	command.Dir, command.Env = d.Path, []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1"}
	output, err := command.CombinedOutput()
	if err != nil {
		d.t.Fatalf("git %s: %v\n%s", strings.Join(args, " "), err, output)
	}
	return strings.TrimSpace(string(output))
}
