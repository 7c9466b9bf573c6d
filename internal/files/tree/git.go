package tree

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

// Git runs the git command in dir and returns what it printed, less the final newline.
func Git(ctx context.Context, dir string, args ...string) (string, error) {
	var complaint bytes.Buffer
	command := gitCommand(ctx, dir, args...)
	command.Stderr = &complaint
	out, err := command.Output()
	if exit := (*exec.ExitError)(nil); errors.As(err, &exit) && complaint.Len() > 0 {
		err = errors.New(strings.Join(strings.Fields(complaint.String()), " "))
	}
	if err != nil {
		return "", fmt.Errorf("git %s: %w", args[0], err)
	}
	return strings.TrimSuffix(string(out), "\n"), nil
}

// gitCommand works on the repository at dir even inside a git hook, whose variables name another.
func gitCommand(ctx context.Context, dir string, args ...string) *exec.Cmd {
	command := exec.CommandContext(ctx, "git", args...)
	command.Dir, command.WaitDelay = dir, time.Second
	command.Env = slices.DeleteFunc(os.Environ(), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return name == "GIT_DIR" || name == "GIT_WORK_TREE" || name == "GIT_INDEX_FILE" || name == "GIT_COMMON_DIR"
	})
	// A repository's files choose URLs, so there are no prompts and no transports that run commands.
	command.Env = append(command.Env, "GIT_TERMINAL_PROMPT=0", "GIT_ALLOW_PROTOCOL=https:http:ssh:git:file")
	return command
}

// Commit returns the whole tree of a commit in the git repository at or above dir.
// Files are read from git as they are needed, until ctx ends.
func Commit(ctx context.Context, dir, commit string) (*Tree, error) {
	files, err := commitFiles(ctx, dir, commit, "--full-tree")
	if err != nil {
		return nil, err
	}
	return Snapshot(files)
}

// Before returns what a commit holds of the directory dir, whose working files are head.
// Files that git ignores are no part of any change, so it has them as head does.
func Before(ctx context.Context, dir, commit string, head *Tree) (*Tree, error) {
	files, err := commitFiles(ctx, dir, commit)
	if err != nil {
		return nil, err
	}
	committed, err := Snapshot(files)
	if err != nil {
		return nil, err
	}
	ignored, err := Git(ctx, dir, "ls-files", "-z", "--others", "--ignored", "--exclude-standard")
	if err != nil {
		return nil, err
	}
	files = maps.Clone(files)
	for name := range strings.SplitSeq(ignored, "\x00") {
		if head.IsFile(name) && committed.hasRoomFor(name) {
			files[name] = File{Load: func() ([]byte, error) { return head.ReadFile(name) }}
		}
	}
	return Snapshot(files)
}

// hasRoomFor reports whether a path is absent, and has only directories above it.
func (t *Tree) hasRoomFor(name string) bool {
	current := located{Entry{Kind: Directory}, "."}
	for step := range strings.SplitSeq(name, "/") {
		next, err := t.step(current, step)
		if err != nil {
			return current.Kind == Directory
		}
		current = next
	}
	return false
}

// commitFiles lists what a commit holds below dir, unless an option widens that.
func commitFiles(ctx context.Context, dir, commit string, options ...string) (map[string]File, error) {
	listing, err := Git(ctx, dir, slices.Concat([]string{"ls-tree", "-r", "-z"}, options, []string{"--end-of-options", commit})...)
	if err != nil {
		return nil, err
	}
	blobs := &blobReader{start: sync.OnceValues(func() (*bufio.ReadWriter, error) { return startCatFile(ctx, dir) })}
	files := map[string]File{}
	for line := range strings.SplitSeq(listing, "\x00") {
		header, name, _ := strings.Cut(line, "\t")
		fields := strings.Fields(header)
		if len(fields) != 3 {
			continue
		}
		files[name] = File{Kind: KindOfMode(fields[0]), Blob: fields[2], Load: func() ([]byte, error) {
			return blobs.read(name, fields[2])
		}}
	}
	return files, nil
}

// KindOfMode returns the kind of entry that a git file mode, such as 100644, stands for.
func KindOfMode(mode string) Kind {
	switch strings.TrimLeft(mode, "0") {
	case "120000":
		return Symlink
	case "160000":
		return Submodule
	case "40000":
		return Directory
	}
	return Regular
}

// blobReader asks one long-lived git process for blobs, one at a time.
type blobReader struct {
	mu    sync.Mutex
	start func() (*bufio.ReadWriter, error)
}

func startCatFile(ctx context.Context, dir string) (*bufio.ReadWriter, error) {
	command := gitCommand(ctx, dir, "cat-file", "--batch")
	in, err := command.StdinPipe()
	if err != nil {
		return nil, err
	}
	out, err := command.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := command.Start(); err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, func() { _ = command.Wait() })
	return bufio.NewReadWriter(bufio.NewReader(out), bufio.NewWriter(in)), nil
}

func (b *blobReader) read(name, blob string) ([]byte, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	git, err := b.start()
	if err != nil {
		return nil, fmt.Errorf("read %s from git: %w", name, err)
	}
	_, _ = git.WriteString(blob + "\n")
	_ = git.Flush() // A git that has gone shows in the read below.
	header, err := git.ReadString('\n')
	size, sizeErr := strconv.Atoi(strings.TrimSpace(header[strings.LastIndexByte(header, ' ')+1:]))
	if err != nil || sizeErr != nil {
		return nil, fmt.Errorf("git does not have the content of %s; fetch the commit in full", name)
	}
	if size > MaxFileBytes {
		_, _ = git.Discard(size + 1)
		return nil, tooLarge(name)
	}
	data := make([]byte, size+1)
	if _, err := io.ReadFull(git, data); err != nil {
		return nil, fmt.Errorf("read %s from git: %w", name, err)
	}
	return data[:size], nil
}
