package tree_test

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/signalbox-dev/signalbox/internal/dev/testenv"
	"github.com/signalbox-dev/signalbox/internal/dev/testenv/workdir"
	"github.com/signalbox-dev/signalbox/internal/files/tree"
)

type contents = map[string]string

func mergeContents(t *testing.T, base, change, branch contents) (contents, []string) {
	t.Helper()
	merged, err := tree.Merge(tree.Of(base), tree.Of(change), tree.Of(branch))
	if err != nil {
		t.Fatal(err)
	}
	got := contents{}
	err = merged.Walk(".", func(name string, entry tree.Entry) error {
		if entry.Kind != tree.Regular {
			return nil
		}
		content, err := merged.ReadFile(name)
		got[name] = string(content)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return got, merged.Conflicts()
}

func TestMerge(t *testing.T) {
	for name, tc := range map[string]struct {
		base, change, branch, want contents
		conflicts                  []string
	}{
		"each edits, adds and deletes its own": {
			base:   contents{"a": "1", "b": "2", "c": "3", "d": "4"},
			change: contents{"a": "one", "b": "2", "d": "4", "new/e": "5"}, branch: contents{"a": "1", "b": "two", "c": "3", "new/f": "6"},
			want: contents{"a": "one", "b": "two", "new/e": "5", "new/f": "6"},
		},
		"both edit one file": {
			base: contents{"a": "1\r\n2\r\n3"}, change: contents{"a": "one\r\n2\r\n3"}, branch: contents{"a": "1\r\n2\r\nthree"}, want: contents{"a": "one\r\n2\r\nthree"},
		},
		"both make one edit, and one another": {
			base: contents{"a": "1\n2\n3\n"}, change: contents{"a": "one\n2\n3\n"}, branch: contents{"a": "one\n2\n"}, want: contents{"a": "one\n2\n"},
		},
		"the branch moves what the change edits": {base: contents{"a": "1"}, change: contents{"a": "one"}, branch: contents{"b": "1"}, want: contents{"b": "one"}},
		"the change moves what the branch edits": {base: contents{"a": "1"}, change: contents{"b": "1"}, branch: contents{"a": "one"}, want: contents{"b": "one"}},
		"conflicts": {
			base:      contents{"line": "1\n", "end": "1\n", "deleted": "2", "edited": "3", "binary": "\x00\n1\n2\n3"},
			change:    contents{"line": "ours\n", "end": "1\nours\n", "edited": "ours", "added": "ours", "binary": "\x00\nours\n2\n3"},
			branch:    contents{"line": "theirs\n", "end": "1\ntheirs\n", "deleted": "theirs", "added": "theirs", "binary": "\x00\n1\n2\ntheirs"},
			want:      contents{"line": "ours\n", "end": "1\nours\n", "edited": "ours", "added": "ours", "binary": "\x00\nours\n2\n3"},
			conflicts: []string{"added", "binary", "deleted", "edited", "end", "line"},
		},
	} {
		got, conflicts := mergeContents(t, tc.base, tc.change, tc.branch)
		if diff := cmp.Diff(tc.want, got); diff != "" || !slices.Equal(conflicts, tc.conflicts) {
			t.Errorf("%s: the conflicts are %v\n%s", name, conflicts, diff)
		}
	}
	if _, err := tree.Merge(tree.Of(nil), tree.Of(contents{"a": ""}), tree.Of(contents{"a/b": ""})); !errors.Is(err, tree.ErrClash) {
		t.Errorf("a file against a directory: got %v", err)
	}
}

func TestWhatGitMergesIsMergedAlike(t *testing.T) {
	testenv.Tool(t, "git")
	dir, random, compared := t.TempDir(), rand.New(rand.NewPCG(1, 2)), 0
	var lines []string
	for i := range 30 {
		lines = append(lines, fmt.Sprintf("key%d: %d\n", i, i))
	}
	edited := func() string {
		own := slices.Clone(lines)
		for range 3 {
			at := random.IntN(len(own))
			own[at] = []string{"", fmt.Sprintln("edit:", random.Int()), fmt.Sprintln("more:", random.Int()) + own[at]}[random.IntN(3)]
		}
		return strings.Join(own, "")
	}
	for range 60 {
		sides := contents{"base": strings.Join(lines, ""), "change": edited(), "branch": edited()}
		for name, content := range sides {
			if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		want, err := tree.Git(t.Context(), dir, "merge-file", "--stdout", "change", "base", "branch")
		if err != nil {
			continue
		}
		compared++
		got, conflicts := mergeContents(t, contents{"a": sides["base"]}, contents{"a": sides["change"]}, contents{"a": sides["branch"]})
		if got["a"] != want+"\n" || len(conflicts) > 0 {
			t.Errorf("the conflicts are %v\n%s", conflicts, cmp.Diff(want+"\n", got["a"]))
		}
	}
	if compared < 10 {
		t.Errorf("git merged only %d", compared)
	}
}

func TestLineIn(t *testing.T) {
	here, there := tree.Of(contents{"a": "1\n2\n3\n4\n5", "b": "1"}), tree.Of(contents{"a": "0\n0\n1\n3\nfour\n5"})
	for line, want := range map[int]int{1: 3, 2: 0, 3: 4, 4: 0, 5: 6} {
		if got := here.LineIn(there, "a", line); got != want {
			t.Errorf("line %d is %d, want %d", line, got, want)
		}
	}
	if got := here.LineIn(there, "b", 1); got != 0 {
		t.Errorf("a file that is not there: got line %d", got)
	}
}

func TestBeforeAndChangedAgreeWithGit(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	draw := func() contents {
		files := contents{".gitignore": "*.tgz\n"}
		for _, dir := range []string{"a", "b", "c/d"} {
			for _, name := range [][]string{nil, {""}, {"/x"}, {"/x", "/y/z"}}[random.IntN(4)] {
				files[dir+name] = fmt.Sprint(random.IntN(2))
			}
		}
		return files
	}
	for range 15 {
		before, after := draw(), draw()
		dir := workdir.New(t, "repo", before)
		commit := dir.Commit(nil)
		for _, name := range []string{"a", "b", "c"} {
			if err := os.RemoveAll(dir.Join(name)); err != nil {
				t.Fatal(err)
			}
		}
		if dir.Write(after); random.IntN(2) == 0 {
			dir.Commit(nil)
		}
		head := must(tree.Dir(dir.Path))
		base := must(tree.Before(t.Context(), dir.Path, commit, head))
		if differing := must(tree.Changed(base, must(tree.Commit(t.Context(), dir.Path, commit)))); differing != nil {
			t.Fatalf("from %v to %v, the base differs from its commit in %v", before, after, differing)
		}
		var want []string
		for _, name := range slices.Sorted(maps.Keys(with(before, after))) {
			if before[name] != after[name] {
				want = append(want, name)
			}
		}
		if got := must(tree.Changed(base, head)); !slices.Equal(got, want) {
			t.Fatalf("from %v to %v, got %v, want %v", before, after, got, want)
		}
	}
}

func with(a, b contents) contents {
	both := maps.Clone(a)
	maps.Copy(both, b)
	return both
}
