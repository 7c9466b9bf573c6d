package tree

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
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
	listing, err := Git(ctx, dir, "ls-tree", "-r", "-z", "--full-tree", "--end-of-options", commit)
	if err != nil {
		return nil, err
	}
	blobs, files := newBlobReader(ctx, dir), map[string]File{}
	for line := range strings.SplitSeq(listing, "\x00") {
		header, name, _ := strings.Cut(line, "\t")
		if fields := strings.Fields(header); len(fields) == 3 {
			files[name] = blobs.file(name, fields[0], fields[2])
		}
	}
	return Snapshot(files)
}

// Unabridged adds to the working files of dir those that a sparse checkout keeps off the disk.
func Unabridged(ctx context.Context, dir string, working *Tree) (*Tree, error) {
	if sparse, _ := Git(ctx, dir, "config", "--bool", "core.sparseCheckout"); sparse != "true" {
		return working, nil
	}
	listing, err := Git(ctx, dir, "ls-files", "-z", "-t", "--stage")
	if err != nil {
		return nil, err
	}
	blobs, absent := newBlobReader(ctx, dir), map[string]*File{}
	for line := range strings.SplitSeq(listing, "\x00") {
		// tag mode blob stage
		header, name, _ := strings.Cut(line, "\t")
		if fields := strings.Fields(header); len(fields) == 4 && fields[0] == "S" {
			absent[name] = new(blobs.file(name, fields[1], fields[2]))
		}
	}
	return working.with(absent), nil
}

// Before returns what a commit holds of the directory dir, whose working files are head. It has from
// head all that git finds unchanged, and the files that git ignores, which are no part of any change.
func Before(ctx context.Context, dir, commit string, head *Tree) (*Tree, error) {
	var differing, untracked string
	var group errgroup.Group
	group.Go(func() (err error) {
		differing, err = Git(ctx, dir, "diff-index", "-z", "--no-renames", "--relative", "--end-of-options", commit, "--")
		return err
	})
	group.Go(func() (err error) {
		untracked, err = Git(ctx, dir, "ls-files", "-z", "--others", "--exclude-standard")
		return err
	})
	if err := group.Wait(); err != nil {
		return nil, err
	}
	blobs, edits := newBlobReader(ctx, dir), map[string]*File{}
	for name := range strings.SplitSeq(untracked, "\x00") {
		if name != "" {
			// Another repository is listed as its directory.
			edits[path.Clean(name)] = nil
		}
	}
	for records := strings.Split(differing, "\x00"); len(records) > 1; records = records[2:] {
		// :old-mode new-mode old-blob new-blob status
		fields, name := strings.Fields(records[0][1:]), records[1]
		if edits[name] = nil; strings.Trim(fields[0], "0") != "" {
			edits[name] = new(blobs.file(name, fields[0], fields[2]))
		}
	}
	if strings.Contains(differing, " D\x00") {
		if err := spareUnwritten(ctx, dir, edits); err != nil {
			return nil, err
		}
	}
	return head.with(edits), nil
}

// spareUnwritten takes back the edits of files that are gone from the disk only because git, which
// lacks their content, could never write them.
func spareUnwritten(ctx context.Context, dir string, edits map[string]*File) error {
	gone, err := Git(ctx, dir, "ls-files", "-z", "--stage", "--deleted")
	for line := range strings.SplitSeq(gone, "\x00") {
		// mode blob stage
		header, name, _ := strings.Cut(line, "\t")
		if file := edits[name]; file != nil && file.Kind == Regular && strings.Contains(header, " "+file.Blob+" ") {
			if _, loadErr := file.Load(); errors.Is(loadErr, errNotFetched) {
				delete(edits, name)
			}
		}
	}
	return err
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

var errNotFetched = errors.New("git does not have its content; fetch the commit in full")

// blobReader asks one long-lived git process for blobs, one at a time.
type blobReader struct {
	mu    sync.Mutex
	start func() (*bufio.ReadWriter, error)
}

func newBlobReader(ctx context.Context, dir string) *blobReader {
	return &blobReader{start: sync.OnceValues(func() (*bufio.ReadWriter, error) { return startCatFile(ctx, dir) })}
}

func (b *blobReader) file(name, mode, blob string) File {
	return File{Kind: KindOfMode(mode), Blob: blob, Load: func() ([]byte, error) { return b.read(name, blob) }}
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
	if err != nil {
		return nil, fmt.Errorf("read %s from git: %w", name, err)
	}
	if sizeErr != nil {
		return nil, fmt.Errorf("%s: %w", name, errNotFetched)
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
