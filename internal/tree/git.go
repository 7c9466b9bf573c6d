package tree

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"strconv"
	"strings"
	"sync"
)

// Git runs the git command in dir and returns what it printed, less the final newline.
func Git(ctx context.Context, dir string, args ...string) (string, error) {
	var complaint bytes.Buffer
	command := exec.CommandContext(ctx, "git", args...)
	command.Dir, command.Stderr = dir, &complaint
	out, err := command.Output()
	if exit := (*exec.ExitError)(nil); errors.As(err, &exit) && complaint.Len() > 0 {
		err = errors.New(strings.Join(strings.Fields(complaint.String()), " "))
	}
	if err != nil {
		return "", fmt.Errorf("git %s: %w", args[0], err)
	}
	return strings.TrimSuffix(string(out), "\n"), nil
}

// Commit returns the whole tree of a commit in the git repository at or above dir.
// Files are read from git as they are needed, until ctx ends.
func Commit(ctx context.Context, dir, commit string) (*Tree, error) {
	listing, err := Git(ctx, dir, "ls-tree", "-r", "-z", "--full-tree", "--end-of-options", commit)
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
	return Snapshot(files)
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
	command := exec.CommandContext(ctx, "git", "cat-file", "--batch")
	command.Dir = dir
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
