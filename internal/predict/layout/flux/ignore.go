package flux

import (
	"bytes"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/fluxcd/pkg/sourceignore"
	"github.com/fluxcd/pkg/sourceignore/gitignore"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/files/tree"
)

// filteredStore lists a tree as it is asked to, less its symlinks and what its rules ignore.
type filteredStore struct {
	files *tree.Tree
	// withholding marks the directories of which the server shows only a part.
	withholding func(dir string) []tree.Entry
	// last are the source's own rules, which outrank those of its files.
	last []gitignore.Pattern
	// sparse, if any, are the only directories that are checked out.
	sparse []string
	// submodules says that they are checked out. Otherwise the artifact has nothing of them.
	submodules bool
}

func withoutIgnored(files *tree.Tree, rules string, spec sourceSpec) (*tree.Tree, error) {
	store := filteredStore{
		files: files.Shown(), withholding: files.Withholding,
		last:   sourceignore.ReadPatterns(strings.NewReader(rules), nil),
		sparse: spec.SparseCheckout, submodules: spec.RecurseSubmodules,
	}
	var err error
	if len(store.last) == 0 {
		// One rule, in any directory, turns the defaults off everywhere.
		var hasRules bool
		if hasRules, err = store.hasRules(); !hasRules {
			store.last = sourceignore.DefaultPatterns(nil)
		}
	}
	return tree.New(store), err
}

func (s filteredStore) hasRules() (found bool, err error) {
	err = s.files.Walk(".", func(name string, entry tree.Entry) error {
		if found || entry.Name == ".git" || !s.checksOut(name) {
			return fs.SkipDir
		}
		if entry.Name != sourceignore.IgnoreFile {
			return nil
		}
		rules, err := s.rulesIn(path.Dir(name))
		found = len(rules) > 0
		return err
	})
	return found, err
}

// rulesIn returns the rules of the files in a directory and above it, weakest first.
func (s filteredStore) rulesIn(dir string) ([]gitignore.Pattern, error) {
	var above []gitignore.Pattern
	var domain []string
	if dir != "." {
		var err error
		if above, err = s.rulesIn(path.Dir(dir)); err != nil {
			return nil, err
		}
		domain = strings.Split(dir, "/")
	}
	data, err := s.files.ReadFile(path.Join(dir, sourceignore.IgnoreFile))
	if errors.Is(err, fs.ErrNotExist) {
		return above, nil
	}
	if err == nil {
		data, err = manifest.Text(data)
	}
	return append(above, sourceignore.ReadPatterns(bytes.NewReader(data), domain)...), err
}

func (s filteredStore) List(dir string) ([]tree.Entry, error) {
	entries, err := s.files.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	rules, err := s.rulesIn(dir)
	matcher := sourceignore.NewMatcher(slices.Concat(sourceignore.VCSPatterns(nil), rules, s.last))
	kept := slices.DeleteFunc(slices.Clone(entries), func(entry tree.Entry) bool {
		name, isDir := path.Join(dir, entry.Name), entry.Kind == tree.Directory
		if entry.Kind == tree.Symlink || entry.Kind == tree.Submodule && !s.submodules || !s.checksOut(name) {
			return true
		}
		if ignored := matcher.Match(strings.Split(name, "/"), entry.Kind != tree.Regular); !ignored || !isDir {
			return ignored
		}
		// Unlike in git, a rule can bring back a file from an ignored directory.
		below, err := s.List(name)
		return err == nil && len(below) == 0
	})
	return append(s.withholding(dir), kept...), err
}

// checksOut reports whether a path is in a sparse directory, or on the way to one.
func (s filteredStore) checksOut(name string) bool {
	return len(s.sparse) == 0 || slices.ContainsFunc(s.sparse, func(dir string) bool {
		dir = path.Clean(dir)
		return dir == "." || strings.HasPrefix(name, dir) || strings.HasPrefix(dir, name+"/")
	})
}

func (s filteredStore) Read(name string) ([]byte, error) { return s.files.ReadFile(name) }
