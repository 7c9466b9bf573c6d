package rollback

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"unicode/utf8"

	"github.com/signalbox-dev/signalbox/internal/files/tree"
	"github.com/signalbox-dev/signalbox/internal/resource"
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
			case len(content) > maxPinBytes || !utf8.Valid(content):
				return nil, fmt.Errorf("%s is not UTF-8 text of up to 1 MiB; leave it out of the paths", name)
			case len(found) == maxPinFiles && found[name] == nil:
				return nil, fmt.Errorf("the paths match more than %d files; narrow them", maxPinFiles)
			}
			found[name] = append([]byte{}, content...)
		}
	}
	return found, nil
}

// replacePins puts one release's ids and tags in place of another's, wherever they stand as whole
// words, and returns the files that change. Everything else keeps its bytes.
func replacePins(present files, from, to *resource.Release) (files, error) {
	swaps := swapsBetween(from, to)
	// Besides these, a pin is bounded by ':', '@', quotes and the like. The first form keeps a digest whole.
	word := regexp.MustCompile(`sha(?:256|512):[0-9a-f]+|[\w.+-]+`)
	changed := files{}
	var err error
	for name, content := range present {
		restored := word.ReplaceAllFunc(content, func(pin []byte) []byte {
			switch choices := swaps[string(pin)]; len(choices) {
			case 0:
				return pin
			case 1:
				return []byte(choices[0])
			default:
				err = fmt.Errorf("%w: %s in %s could stand for %s or for %s; edit the file by hand",
					errCannotRestore, pin, name, choices[0], choices[1])
				return pin
			}
		})
		if !bytes.Equal(restored, content) {
			changed[name] = restored
		}
	}
	return changed, err
}

// swapsBetween maps each pin of one release to what the revisions that have it had in another.
func swapsBetween(from, to *resource.Release) map[string][]string {
	swaps := map[string][]string{}
	add := func(was, becomes string) {
		if !slices.Contains(swaps[was], becomes) {
			swaps[was] = append(swaps[was], becomes)
		}
	}
	for _, newer := range from.Config.Revisions {
		older, found := to.Config.Revisions.Named(newer.Name)
		if !found {
			continue
		}
		add(newer.ID, older.ID)
		olderTags := older.Tags()
		for i, tag := range newer.Tags() {
			// A tag that both have, such as latest, pins nothing.
			if i < len(olderTags) && !slices.Contains(olderTags, tag) {
				add(tag, olderTags[i])
			}
		}
	}
	return swaps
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
