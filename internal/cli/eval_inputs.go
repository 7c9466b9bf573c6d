package cli

import (
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/files/tree"
)

const (
	stdinName = "-"
	// maxInputBytes bounds all that one eval reads.
	maxInputBytes = 256 << 20
)

// inputs reads eval's files, and keeps them for tracing findings to their lines.
type inputs struct {
	stdin io.Reader
	files map[string][]byte
	bytes int
}

func newInputs(stdin io.Reader) *inputs { return &inputs{stdin: stdin, files: map[string][]byte{}} }

func (in *inputs) content(name string) ([]byte, error) {
	if data, ok := in.files[name]; ok {
		return data, nil
	}
	return nil, fs.ErrNotExist
}

func (in *inputs) read(paths []string) ([]manifest.Object, error) {
	var objects []manifest.Object
	for _, path := range paths {
		names, err := manifestsAt(path)
		if err != nil {
			return nil, err
		}
		for _, name := range names {
			found, err := in.readOne(name)
			if err != nil {
				return nil, err
			}
			objects = append(objects, found...)
		}
	}
	return objects, nil
}

func (in *inputs) readOne(name string) ([]manifest.Object, error) {
	if name == stdinName {
		_, objects, err := in.parse("standard input", in.stdin)
		return objects, err
	}
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	name = filepath.ToSlash(name)
	data, objects, err := in.parse(name, file)
	in.files[name] = data
	return objects, err
}

func (in *inputs) parse(name string, source io.Reader) ([]byte, []manifest.Object, error) {
	data, err := io.ReadAll(io.LimitReader(source, manifest.MaxFileBytes+1))
	if err != nil {
		return nil, nil, fmt.Errorf("read %s: %w", name, err)
	}
	if in.bytes += len(data); in.bytes > maxInputBytes {
		return nil, nil, fmt.Errorf("%s: the input is larger than %d MiB in all; judge it in parts", name, maxInputBytes>>20)
	}
	objects, err := manifest.Parse(name, data)
	return data, objects, err
}

// manifestsAt returns a path itself or, for a directory, its YAML and JSON files that are not hidden.
func manifestsAt(path string) ([]string, error) {
	if info, err := os.Stat(path); path == stdinName || err != nil || !info.IsDir() {
		return []string{path}, nil //nolint:nilerr // opening it reports the trouble
	}
	files, err := tree.Dir(path)
	if err != nil {
		return nil, err
	}
	var names []string
	err = files.Walk(".", func(name string, entry tree.Entry) error {
		full := filepath.Join(path, name)
		if strings.HasPrefix(entry.Name, ".") {
			return fs.SkipDir
		}
		if entry.Kind == tree.Symlink {
			if info, err := os.Stat(full); err == nil && info.IsDir() {
				const fix = "name it as an argument and move it out of"
				return fmt.Errorf("%s is a symlink to a directory, which is not entered; %s %s", full, fix, path)
			}
		}
		if entry.Kind != tree.Directory && manifest.HasExtension(name) {
			names = append(names, full)
		}
		return nil
	})
	return names, err
}
