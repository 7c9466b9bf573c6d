package rollback

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"unicode/utf8"

	"github.com/signalbox-dev/signalbox/internal/files/tree"
)

const (
	maxPinFiles = 200
	maxPinBytes = 1 << 20
)

var errCannotRestore = errors.New("the pins cannot be restored")

// files maps paths to contents. In a set of changes, nil removes a file.
type files map[string][]byte

// matching reads the text files that some patterns match. A link stands for the file that it leads to.
func matching(repository *tree.Tree, patterns []string) (files, error) {
	found := files{}
	for _, pattern := range patterns {
		names, err := repository.Glob(pattern)
		if err != nil {
			return nil, err
		}
		for _, name := range slices.DeleteFunc(names, func(name string) bool { return !repository.IsFile(name) }) {
			if name, err = repository.Resolve(name); err != nil {
				return nil, err
			}
			content, err := repository.ReadFile(name)
			switch {
			case err != nil:
				return nil, err
			case len(content) > maxPinBytes || !utf8.Valid(content) || bytes.ContainsRune(content, 0):
				return nil, fmt.Errorf("%s is not UTF-8 text of up to 1 MiB; leave it out of the paths", name)
			case len(found) == maxPinFiles && found[name] == nil:
				return nil, fmt.Errorf("the paths match more than %d files; narrow them", maxPinFiles)
			}
			found[name] = append([]byte{}, content...)
		}
	}
	return found, nil
}

// restoreFiles returns the changes that turn the present files into the earlier ones.
func restoreFiles(present, earlier files) files {
	changed := files{}
	for name := range present {
		if earlier[name] == nil {
			changed[name] = nil
		}
	}
	for name, content := range earlier {
		if present[name] == nil || !bytes.Equal(content, present[name]) {
			changed[name] = content
		}
	}
	return changed
}
