package tree

import (
	"cmp"
	"errors"
	"maps"
	"slices"
)

// Changed returns the files, symlinks and submodules in which two trees differ, by name.
func Changed(a, b *Tree) ([]string, error) {
	a, b = a.Unrecorded(), b.Unrecorded()
	suspects := map[string]bool{}
	if fromA, fromB := a.origin(suspects), b.origin(suspects); fromA.store != fromB.store || fromA.root != fromB.root {
		suspects["."] = true
	}
	// What is edited may be a whole directory.
	for _, dir := range slices.Collect(maps.Keys(suspects)) {
		for _, side := range []*Tree{a, b} {
			if entry, _ := side.lookUp(dir); entry.Kind != Directory {
				continue
			}
			err := side.Walk(dir, func(name string, _ Entry) error {
				suspects[name] = true
				return nil
			})
			if err != nil {
				return nil, err
			}
		}
	}
	var changed []string
	for _, name := range slices.Sorted(maps.Keys(suspects)) {
		before, beforeErr := a.version(name)
		after, afterErr := b.version(name)
		if err := cmp.Or(beforeErr, afterErr); err != nil {
			return nil, err
		}
		if before.identity != after.identity {
			changed = append(changed, name)
		}
	}
	return changed, nil
}

// version is a file as one tree has it. It is zero where that tree has none.
type version struct {
	identity
	size int64
	load func() ([]byte, error)
}

type identity struct {
	kind Kind
	blob string
}

func (v version) absent() bool { return v.kind == "" }

func (t *Tree) version(name string) (version, error) {
	entry, err := t.lookUp(name)
	v := version{identity{entry.Kind, entry.Blob}, entry.Size, func() ([]byte, error) { return t.ReadFile(name) }}
	switch entry.Kind {
	case Submodule:
	case Symlink:
		target := []byte(entry.Target)
		v.blob, v.load = BlobID(target), func() ([]byte, error) { return target, nil }
	case Regular:
		if v.blob, err = t.blobOf(located{entry, name}); errors.Is(err, errTooLarge) {
			// No render can read it, so it matters only that it is there.
			v.blob, err = "too large", nil
		}
	default:
		v = version{}
	}
	return v, err
}
