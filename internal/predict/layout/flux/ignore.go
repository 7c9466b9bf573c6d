package flux

import (
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/format/gitignore"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/files/tree"
)

const ignoreFile = ".sourceignore"

// defaultIgnores apply to a source that has no rules of its own.
const defaultIgnores = "*.jpg *.jpeg *.gif *.png *.wmv *.flv *.tar.gz *.zip .github/ .circleci/ .travis.yml .gitlab-ci.yml appveyor.yml" +
	" .drone.yml cloudbuild.yaml codeship-services.yml codeship-steps.yml **/.goreleaser.yml **/.sops.yaml **/.flux.yaml"

// filteredStore lists a tree as it is asked to, less its symlinks and what its rules ignore.
type filteredStore struct {
	files *tree.Tree
	// last are the source's own rules, which outrank those of its files.
	last []gitignore.Pattern
	// sparse, if any, are the only directories that are checked out.
	sparse []string
}

func withoutIgnored(files *tree.Tree, rules string, sparse []string) (*tree.Tree, error) {
	store := filteredStore{files: files, last: parseRules(rules, nil), sparse: sparse}
	atRoot, err := store.rulesIn(".")
	if len(atRoot)+len(store.last) == 0 {
		store.last = parseRules(strings.ReplaceAll(defaultIgnores, " ", "\n"), nil)
	}
	return tree.New(store), err
}

func parseRules(text string, domain []string) []gitignore.Pattern {
	var rules []gitignore.Pattern
	for line := range strings.SplitSeq(text, "\n") {
		if strings.TrimSpace(line) != "" && !strings.HasPrefix(line, "#") {
			rules = append(rules, gitignore.ParsePattern(line, domain))
		}
	}
	return rules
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
	data, err := s.files.ReadFile(path.Join(dir, ignoreFile))
	if errors.Is(err, fs.ErrNotExist) {
		return above, nil
	}
	if err == nil {
		data, err = manifest.Text(data)
	}
	return append(above, parseRules(string(data), domain)...), err
}

func (s filteredStore) List(dir string) ([]tree.Entry, error) {
	entries, err := s.files.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	rules, err := s.rulesIn(dir)
	matcher := gitignore.NewMatcher(append(rules, s.last...))
	return slices.DeleteFunc(slices.Clone(entries), func(entry tree.Entry) bool {
		name, isDir := path.Join(dir, entry.Name), entry.Kind == tree.Directory
		if entry.Kind == tree.Symlink || !s.checksOut(name) {
			return true
		}
		if ignored := matcher.Match(strings.Split(name, "/"), isDir); !ignored || !isDir {
			return ignored
		}
		// Unlike in git, a rule can bring back a file from an ignored directory.
		kept, err := s.List(name)
		return err == nil && len(kept) == 0
	}), err
}

// checksOut reports whether a path is in a sparse directory, or on the way to one.
func (s filteredStore) checksOut(name string) bool {
	return len(s.sparse) == 0 || slices.ContainsFunc(s.sparse, func(dir string) bool {
		dir = path.Clean(dir)
		return dir == "." || strings.HasPrefix(name, dir) || strings.HasPrefix(dir, name+"/")
	})
}

func (s filteredStore) Read(name string) ([]byte, error) { return s.files.ReadFile(name) }
