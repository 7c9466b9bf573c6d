package tree

import (
	"errors"
	"path"
)

// withheld returns the reason for which a sorted listing is partial, if it is.
func withheld(entries []Entry) error {
	if len(entries) > 0 && entries[0].Kind == Withheld {
		return errors.New(entries[0].Target)
	}
	return nil
}

// Shown returns a tree in which what is withheld is absent. It is for a store that filters this
// one, which must put back in each listing what Withholding gives.
func (t *Tree) Shown() *Tree {
	if t.Withholding(".") == nil {
		return t
	}
	return New(shownStore{t})
}

// Withholding returns the Withheld entry of a directory with no symlink in its path, if it has one.
func (t *Tree) Withholding(dir string) []Entry {
	entries, _ := t.store.List(path.Join(t.root, dir)) // Whoever lists it hears of a failure.
	if withheld(entries) == nil {
		return nil
	}
	return entries[:1:1]
}

type shownStore struct{ whole *Tree }

func (s shownStore) List(dir string) ([]Entry, error) {
	entries, err := s.whole.store.List(path.Join(s.whole.root, dir))
	return entries[len(s.whole.Withholding(dir)):], err
}

func (s shownStore) Read(name string) ([]byte, error) { return s.whole.ReadFile(name) }
