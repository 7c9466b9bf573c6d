package tree

import (
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// Dir returns the tree of a directory on disk, less anything named .git.
func Dir(dir string) (*Tree, error) {
	info, err := os.Stat(dir)
	if err != nil {
		return nil, err
	}
	if !info.IsDir() {
		return nil, fmt.Errorf("%s is not a directory", dir)
	}
	return New(dirStore(dir)), nil
}

type dirStore string

func (s dirStore) List(dir string) ([]Entry, error) {
	dir = filepath.Join(string(s), filepath.FromSlash(dir))
	found, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	entries := make([]Entry, 0, len(found))
	for _, item := range found {
		entry := Entry{Name: item.Name()}
		switch {
		case item.Name() == ".git":
			continue
		case item.IsDir():
			entry.Kind = Directory
		case item.Type().IsRegular():
			entry.Kind = Regular
		case item.Type()&fs.ModeSymlink != 0:
			target, err := os.Readlink(filepath.Join(dir, item.Name()))
			if err != nil {
				return nil, err
			}
			entry.Kind, entry.Target = Symlink, filepath.ToSlash(target)
		default:
			// git holds no pipes or devices, and reading one might never end.
			continue
		}
		entries = append(entries, entry)
	}
	return entries, nil
}

func (s dirStore) Read(name string) ([]byte, error) {
	file, err := os.Open(filepath.Join(string(s), filepath.FromSlash(name)))
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	if info.Size() > MaxFileBytes {
		return nil, tooLarge(name)
	}
	data := make([]byte, info.Size())
	_, err = io.ReadFull(file, data)
	return data, err
}

var errTooLarge = fmt.Errorf("larger than %d MiB; split it", MaxFileBytes>>20)

func tooLarge(name string) error {
	return fmt.Errorf("%s: %w", name, errTooLarge)
}
