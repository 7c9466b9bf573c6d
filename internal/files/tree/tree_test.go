package tree_test

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/signalbox-dev/signalbox/internal/dev/testenv/workdir"
	"github.com/signalbox-dev/signalbox/internal/files/tree"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// eachStore runs a test on the same files as a directory and as a commit.
func eachStore(t *testing.T, files map[string]string, test func(*testing.T, *tree.Tree)) {
	t.Helper()
	dir := workdir.New(t, "repo", files)
	dir.Write(map[string]string{"../outside.txt": "password"})
	commit := dir.Commit(nil)
	t.Run("directory", func(t *testing.T) { test(t, must(tree.Dir(dir.Path))) })
	t.Run("commit", func(t *testing.T) { test(t, must(tree.Commit(t.Context(), dir.Path, commit))) })
}

func TestReadingStaysInsideTheTree(t *testing.T) {
	eachStore(t, map[string]string{
		"a/b/file": "content", "a/near": workdir.Link("b/file"), "short": workdir.Link("a/b"), "a/b/up": workdir.Link("../near"),
		"out": workdir.Link("../outside.txt"), "round": workdir.Link("../repo/a/b/file"), "absolute": workdir.Link("/outside.txt"),
		"loop": workdir.Link("loop"), "dangling": workdir.Link("nothing"),
	}, func(t *testing.T, files *tree.Tree) {
		for _, name := range []string{"a/b/file", "./a/../a/b/file", "a/near", "short/file", "short/up"} {
			if data, err := files.ReadFile(name); string(data) != "content" {
				t.Errorf("%s: got %q, %v", name, data, err)
			}
		}
		for name, want := range map[string]error{
			"out": tree.ErrOutside, "round": tree.ErrOutside, "absolute": tree.ErrOutside, "../outside.txt": tree.ErrOutside, "/a/b/file": tree.ErrOutside,
			"dangling": fs.ErrNotExist, "a/b/file/below": fs.ErrNotExist, ".git/config": fs.ErrNotExist,
		} {
			if _, err := files.ReadFile(name); !errors.Is(err, want) {
				t.Errorf("%s: got %v, want %v", name, err, want)
			}
		}
		if _, err := files.ReadFile("loop"); err == nil || !strings.Contains(err.Error(), "form a loop") {
			t.Errorf("loop: got %v", err)
		}
		if _, err := must(files.Sub("a/b")).ReadFile("up"); !errors.Is(err, tree.ErrOutside) {
			t.Errorf("a symlink out of a subtree: got %v", err)
		}
	})
}

func TestGlob(t *testing.T) {
	files := tree.Of(map[string]string{"a/x.yaml": "", "a/b/y.yaml": "", "a/b/z.json": "", "top.yaml": ""})
	for pattern, want := range map[string]string{
		"*.yaml": "top.yaml", "a/*": "a/b a/x.yaml", "**/*.yaml": "a/b/y.yaml a/x.yaml top.yaml",
		"a/*/*.{json,yaml}": "a/b/y.yaml a/b/z.json", "a/x.yaml": "a/x.yaml", "absent/*": "",
	} {
		if got := strings.Join(must(files.Glob(pattern)), " "); got != want {
			t.Errorf("%s: got %q, want %q", pattern, got, want)
		}
	}
	for _, pattern := range []string{"[", "../*"} {
		if _, err := files.Glob(pattern); err == nil {
			t.Errorf("%s was accepted", pattern)
		}
	}
}

func TestASubmoduleIsNamedAndNotTakenForEmpty(t *testing.T) {
	files := must(tree.Snapshot(map[string]tree.File{"vendor": {Kind: tree.Submodule}}))
	if _, err := files.ReadFile("vendor/Chart.yaml"); err == nil || errors.Is(err, fs.ErrNotExist) || !strings.Contains(err.Error(), "submodule") {
		t.Errorf("got %v", err)
	}
}

func TestReadsOfASubtreeAreRecordedFromTheRoot(t *testing.T) {
	files, recorder := tree.Of(map[string]string{"a/b": ""}).Record()
	inner, innerRecorder := must(files.Sub("a")).Record()
	_, _ = inner.ReadFile("b")
	_, _ = inner.ReadFile("absent")
	_, _ = inner.Unrecorded().ReadFile("quiet")
	if got := recorder.Reads().Files(); !slices.Equal(got, []string{"a/absent", "a/b"}) {
		t.Errorf("outer reads are %v", got)
	}
	if got := innerRecorder.Reads().Files(); !slices.Equal(got, []string{"absent", "b"}) {
		t.Errorf("inner reads are %v", got)
	}
}

func TestDigestsAgreeExactlyWhenTheAnswersDo(t *testing.T) {
	names := rapid.SampledFrom([]string{"a", "b", "d/a", "d/b", "d/e/a"})
	contents := rapid.MapOf(names, rapid.SampledFrom([]string{"", "1"}))
	rapid.Check(t, func(t *rapid.T) {
		file, dir, pattern := names.Draw(t, "file"), rapid.SampledFrom([]string{".", "d", "d/e"}).Draw(t, "dir"), rapid.SampledFrom([]string{"*/a", "**/b"}).Draw(t, "glob")
		ask := func(files *tree.Tree) (answers []string) {
			data, err := files.ReadFile(file)
			answers = append(must(files.Glob(pattern)), "content "+string(data), map[bool]string{true: "present"}[err == nil])
			entries, _ := files.ReadDir(dir)
			for _, entry := range entries {
				answers = append(answers, entry.Name)
			}
			return answers
		}
		first, recorder := tree.Of(contents.Draw(t, "first")).Record()
		second := tree.Of(contents.Draw(t, "second"))
		same := slices.Equal(ask(first), ask(second))
		if agree := first.Digest(recorder.Reads()) == second.Digest(recorder.Reads()); agree != same {
			t.Fatalf("the digests agree: %v; the answers: %v", agree, same)
		}
	})
}

func TestBeforeShowsASubdirectoryWithItsIgnoredFiles(t *testing.T) {
	dir := workdir.New(t, "repo", map[string]string{".gitignore": "*.tgz\n", "sub/kept": "1", "sub/edited": "old", "sub/replaced": "", "other": ""})
	commit := dir.Commit(nil)
	dir.Write(map[string]string{"sub/replaced": workdir.Absent})
	dir.Write(map[string]string{"sub/edited": "new", "sub/added": "", "sub/charts/lib.tgz": "built", "sub/replaced/x.tgz": ""})
	head := must(tree.Dir(dir.Join("sub")))
	base := must(tree.Before(t.Context(), dir.Join("sub"), commit, head))
	for name, changed := range map[string]bool{"kept": false, "charts/lib.tgz": false, "other": false, "edited": true, "added": true, "replaced": true} {
		reads := tree.Reads{{Aspect: tree.ReadContent, Path: name}}
		if got := head.Digest(reads) != base.Digest(reads); got != changed {
			t.Errorf("%s changed: %v, want %v", name, got, changed)
		}
	}
}

func TestAnEmptyDirectoryIsNoChange(t *testing.T) {
	dir := workdir.New(t, "repo", map[string]string{"chart/Chart.yaml": ""})
	commit := must(tree.Commit(t.Context(), dir.Path, dir.Commit(nil)))
	if err := os.MkdirAll(dir.Join("chart/charts/old"), 0o700); err != nil {
		t.Fatal(err)
	}
	working, recorder := must(tree.Dir(dir.Path)).Record()
	_, _ = working.Glob("chart/*")
	if err := working.Walk(".", func(string, tree.Entry) error { return nil }); err != nil || working.Digest(recorder.Reads()) != commit.Digest(recorder.Reads()) {
		t.Errorf("the digests of %v differ: %v", recorder.Reads(), err)
	}
}

func TestAFileThatGitCouldNotWriteIsNoChange(t *testing.T) {
	dir := workdir.New(t, "repo", map[string]string{"unwritten": "1", "deleted": "2", "removed": "3"})
	commit := dir.Commit(nil)
	dir.Commit(map[string]string{"removed": workdir.Absent})
	dir.Write(map[string]string{"unwritten": workdir.Absent, "deleted": workdir.Absent})
	for _, content := range []string{"1", "3"} {
		blob := tree.BlobID([]byte(content))
		if err := os.Remove(dir.Join(".git/objects/" + blob[:2] + "/" + blob[2:])); err != nil {
			t.Fatal(err)
		}
	}
	head := must(tree.Dir(dir.Join(".")))
	changed := must(tree.Changed(must(tree.Before(t.Context(), dir.Join("."), commit, head)), head))
	if fmt.Sprint(changed) != "[deleted removed]" {
		t.Errorf("changed: %v", changed)
	}
}

func TestASparseCheckoutIsReadWhole(t *testing.T) {
	dir := workdir.New(t, "repo", map[string]string{"in/a": "1", "out/kept": "2", "out/edited": "3"})
	commit := dir.Commit(nil)
	dir.Commit(map[string]string{"out/edited": "4"})
	must(tree.Git(t.Context(), dir.Join("."), "sparse-checkout", "set", "in"))
	head := must(tree.Unabridged(t.Context(), dir.Join("."), must(tree.Dir(dir.Join(".")))))
	base := must(tree.Before(t.Context(), dir.Join("."), commit, head))
	got := fmt.Sprintf("%s %s %s %s", must(tree.Changed(base, head)),
		must(head.ReadFile("out/kept")), must(base.ReadFile("out/edited")), must(head.ReadFile("out/edited")))
	if got != "[out/edited] 2 3 4" {
		t.Errorf("got %s", got)
	}
}
