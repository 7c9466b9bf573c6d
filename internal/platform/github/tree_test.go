package github_test

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/signalbox-dev/signalbox/internal/files/tree"
	"github.com/signalbox-dev/signalbox/internal/platform/github"
	"github.com/signalbox-dev/signalbox/internal/sim/githubtest"
)

func manyFiles(count int) githubtest.Files {
	files := githubtest.Files{}
	for i := range count {
		files[fmt.Sprintf("cluster-%d/env-%d/values-%d.yaml", i%3, i%7, i)] = fmt.Sprintf("number: %d # $Format:%%H$\n", i)
	}
	return files
}

func (h hub) readAll(t *testing.T, commit string) (githubtest.Files, error) {
	t.Helper()
	files, err := h.open(t).Tree(t.Context(), commit)
	if err != nil {
		return nil, err
	}
	all := githubtest.Files{}
	return all, files.Walk(".", func(name string, entry tree.Entry) error {
		if entry.Kind == tree.Directory {
			return nil
		}
		content, err := files.ReadFile(name)
		all[name] = string(content)
		return err
	})
}

func TestFault08TheTreeIsTheAuthority(t *testing.T) {
	for name, test := range map[string]struct {
		options    githubtest.Options
		attributes string
		fault      githubtest.Fault
	}{
		"a truncated tree": {options: githubtest.Options{TreeEntries: 9}},
		"export-ignore":    {attributes: "cluster-2 export-ignore\n"},
		"export-subst":     {attributes: "*.yaml export-subst\n"},
		"no archive":       {fault: githubtest.Fault{Match: "/tarball/", Status: http.StatusNotFound}},
		"a broken archive": {fault: githubtest.Fault{Match: "/tarball/", Status: http.StatusOK}},
	} {
		t.Run(name, func(t *testing.T) {
			want := manyFiles(40)
			want[".gitattributes"] = test.attributes
			h := newHub(t, test.options, want)
			// Queries would fetch so few files before the archive is due.
			h.Inject(withoutGraphQL)
			if test.fault.Match != "" {
				h.Inject(test.fault)
			}
			got, err := h.readAll(t, h.repo.Resolve("main"))
			if diff := cmp.Diff(want, got); err != nil || diff != "" {
				t.Errorf("error %v, difference:\n%s", err, diff)
			}
		})
	}
}

func TestADirectoryThatGitHubCannotListIsAnError(t *testing.T) {
	h := newHub(t, githubtest.Options{TreeEntries: 5}, manyFiles(40))
	if _, err := h.readAll(t, h.repo.Resolve("main")); !errors.Is(err, github.ErrTooLarge) {
		t.Errorf("got %v, want ErrTooLarge", err)
	}
}

func TestACommitCostsFewRequestsAndTheNextOnlyItsChanges(t *testing.T) {
	h := newHub(t, githubtest.Options{}, manyFiles(500))
	if got, err := h.readAll(t, h.repo.Resolve("main")); err != nil || len(got) != 500 || h.RequestCount() > 12 {
		t.Fatalf("got %d files and %v in %d requests", len(got), err, h.RequestCount())
	}
	h.ResetCost()
	got, err := h.readAll(t, h.repo.Commit("main", "Add", githubtest.Files{"new.yaml": "a: 1"}))
	if err != nil || got["new.yaml"] != "a: 1" || h.Cost() != (githubtest.Cost{Requests: 1, Queries: 1}) {
		t.Errorf("got %q and %v for %+v", got["new.yaml"], err, h.Cost())
	}
}

func TestABlobWithOtherContentIsTrouble(t *testing.T) {
	h := newHub(t, githubtest.Options{}, githubtest.Files{"values.yaml": "a: 1"})
	h.Inject(githubtest.Fault{Match: "/graphql", Status: http.StatusOK, Body: `{"data": {"repository": {"o0": {"text": "a: 2"}}}}`})
	h.Inject(githubtest.Fault{Match: "/git/blobs/", Status: http.StatusOK, Body: `{"content": "", "encoding": "base64"}`})
	if _, err := h.readAll(t, h.repo.Resolve("main")); !github.Temporary(err) {
		t.Errorf("got %v, want a temporary error", err)
	}
}

func TestSymlinksAndSubmodulesKeepTheirKind(t *testing.T) {
	h := newHub(t, githubtest.Options{}, githubtest.Files{
		"a/values.yaml": "a: 1", "b/inside": githubtest.Symlink("../a/values.yaml"), "b/outside": githubtest.Symlink("../../x"),
		"vendor": githubtest.Submodule(strings.Repeat("1", 40)),
	})
	files, err := h.open(t).Tree(t.Context(), h.repo.Resolve("main"))
	if err != nil {
		t.Fatal(err)
	}
	if content, err := files.ReadFile("b/inside"); string(content) != "a: 1" {
		t.Errorf("a link inside: got %q, %v", content, err)
	}
	if _, err := files.ReadFile("b/outside"); !errors.Is(err, tree.ErrOutside) {
		t.Errorf("a link outside: got %v", err)
	}
	if entry, err := files.Stat("vendor"); entry.Kind != tree.Submodule {
		t.Errorf("a submodule: got %+v, %v", entry, err)
	}
}

func TestCompareFindsTheMergeBase(t *testing.T) {
	h := newHub(t, githubtest.Options{}, nil)
	fork := h.repo.Resolve("main")
	head := h.repo.Commit("topic", "Change", githubtest.Files{"a": "1"})
	tip := h.repo.Commit("release/1 #2", "Move on", githubtest.Files{"b": "1"})
	session := h.open(t)
	if got, err := session.Compare(t.Context(), "refs/heads/release/1 #2", head); err != nil || got != (github.Comparison{Base: tip, MergeBase: fork}) {
		t.Errorf("got %+v, %v", got, err)
	}
	if _, err := session.Resolve(t.Context(), "absent"); !github.IsNotFound(err) {
		t.Errorf("an absent branch: got %v", err)
	}
}

func TestHEADIsTheDefaultBranchAndNoTagOfItsName(t *testing.T) {
	h := newHub(t, githubtest.Options{}, nil)
	h.repo.SetRef("refs/tags/main", h.repo.Resolve("main"))
	tip := h.repo.Commit("main", "Move on", githubtest.Files{"a": "1"})
	h.Inject(githubtest.Fault{Match: "/commits/HEAD", Status: http.StatusNotFound})
	session := h.open(t)
	before := h.RequestCount()
	if got, err := session.Resolve(t.Context(), "HEAD"); got != tip || h.RequestCount() != before+1 {
		t.Errorf("got %s, %v, in %d requests", got, err, h.RequestCount()-before)
	}
}
