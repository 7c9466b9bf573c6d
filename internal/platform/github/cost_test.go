package github_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/vektah/gqlparser/v2"

	"github.com/signalbox-dev/signalbox/internal/files/tree"
	"github.com/signalbox-dev/signalbox/internal/platform/github"
	"github.com/signalbox-dev/signalbox/internal/sim/githubtest"
	"github.com/signalbox-dev/signalbox/internal/sim/githubtest/strict"
)

const trees = "GET /repos/{owner}/{repo}/git/trees/{tree_sha}"

// withoutGraphQL leaves only REST, as a proxy may.
var withoutGraphQL = githubtest.Fault{Match: "/graphql", Status: http.StatusNotFound}

// pushed compares a new commit with main, as a check does.
func (h hub) pushed(t *testing.T, branch string, files githubtest.Files) string {
	t.Helper()
	commit := h.repo.Commit(branch, "Change", files)
	if _, err := h.open(t).Compare(t.Context(), "main", commit); err != nil {
		t.Fatal(err)
	}
	return commit
}

func TestNewFilesCostNoRequestEach(t *testing.T) {
	for count, most := range map[int]githubtest.Cost{1: {Requests: 1, Queries: 1}, 40: {Requests: 1, Queries: 1}, 200: {Requests: 2, Queries: 5}} {
		h := newHub(t, githubtest.Options{}, githubtest.Files{"a.yaml": "a: 1"})
		if _, err := h.readAll(t, h.repo.Resolve("main")); err != nil {
			t.Fatal(err)
		}
		h.ResetCost()
		got, err := h.readAll(t, h.pushed(t, "topic", manyFiles(count)))
		if cost := h.Cost(); err != nil || len(got) != count+1 || cost.Requests > most.Requests || cost.Queries > most.Queries {
			t.Errorf("%d new files: read %d for %+v, %v", count, len(got), cost, err)
		}
	}
}

func TestAListingThatIsDerivedIsGitHubsOwn(t *testing.T) {
	names := []string{"a", "a.b/c", "a-b", "b/c/d", "b/c.d", "b/c0", "b.yaml", "é/x"}
	contents := []string{"", "text", "more\r\n", "\x00binary", "\xff", strings.Repeat("long", 200_000),
		githubtest.Deleted, githubtest.Symlink("a"), githubtest.Submodule(strings.Repeat("1", 40))}
	random := rand.New(rand.NewPCG(1, 2))
	h := newHub(t, githubtest.Options{}, githubtest.Files{"a": "1", "b/c/d": "2", "kept": "3"})
	describe := func(app *github.App, commit string) map[string]string {
		files, err := hub{app: app}.open(t).Tree(t.Context(), commit)
		if err != nil {
			t.Fatal(err)
		}
		all := map[string]string{}
		_ = files.Walk(".", func(name string, entry tree.Entry) error {
			content, err := files.ReadFile(name)
			all[name] = fmt.Sprint(entry, tree.BlobID(content), err)
			return nil
		})
		return all
	}
	describe(h.app, h.repo.Resolve("main"))
	derived := 0
	for i := range 25 {
		change := githubtest.Files{"kept": fmt.Sprint(i)}
		for range random.IntN(4) {
			change[names[random.IntN(len(names))]] = contents[random.IntN(len(contents))]
		}
		commit, listings := h.pushed(t, fmt.Sprint("topic-", i), change), h.Requests()[trees]
		got := describe(h.app, commit)
		if h.Requests()[trees] == listings {
			derived++
		}
		if diff := cmp.Diff(describe(strict.App(t, h.Server), commit), got); diff != "" {
			t.Errorf("after %.40q:\n%s", change, diff)
		}
	}
	if derived < 10 || derived == 25 {
		t.Errorf("%d of 25 listings were derived; want both ways tried", derived)
	}
}

func TestARevisionThatHasNotMovedIsFreeUnderANewToken(t *testing.T) {
	h := newHub(t, githubtest.Options{}, nil)
	for i, want := range []int{1, 0, 1, 0} {
		if i == 2 {
			h.repo.Commit("main", "Move", githubtest.Files{"a": "1"})
		}
		h.ResetCost()
		got, err := h.open(t).Resolve(t.Context(), "main")
		if got != h.repo.Resolve("main") || h.Cost().Requests != want {
			t.Errorf("look %d: got %s, %v for %+v", i, got, err, h.Cost())
		}
	}
}

func TestAThreadKeepsOneCommentWithOrWithoutGraphQL(t *testing.T) {
	for name, tc := range map[string]struct {
		fault    githubtest.Fault
		chatter  int
		requests int
	}{
		"one query":     {requests: 1},
		"a long thread": {chatter: 100, requests: 3},
		"no GraphQL":    {fault: withoutGraphQL, requests: 3},
	} {
		h := newHub(t, githubtest.Options{}, nil)
		if tc.fault.Match != "" {
			h.Inject(tc.fault)
		}
		pull, session := h.repo.OpenPull(githubtest.PullOptions{}), h.open(t)
		pull.Comment("other[bot]", "<!-- m -->\ncopy")
		for range tc.chatter {
			pull.Comment("someone", "hello")
		}
		for _, body := range []string{"first", "second"} {
			h.ResetCost()
			thread, err := session.Thread(t.Context(), pull.Number, true)
			if err != nil || thread.Head.SHA != pull.Head() || thread.Base.Ref != "main" || !thread.Open() {
				t.Fatalf("%s: got %+v, %v", name, thread, err)
			}
			if err := session.KeepCommentIn(t.Context(), thread, github.Sticky{Marker: "<!-- m -->", Body: body}); err != nil {
				t.Fatal(err)
			}
		}
		if ours := pull.BotComments(); len(ours) != 1 || !strings.HasSuffix(ours[0].Body, "second") || h.Cost().Requests != tc.requests {
			t.Errorf("%s: got %+v for %+v", name, ours, h.Cost())
		}
		pull.Close()
		if thread, err := session.Thread(t.Context(), pull.Number, false); err != nil || thread.Open() {
			t.Errorf("%s: once closed, got %+v, %v", name, thread, err)
		}
	}
}

func TestTheShortcutsFitGitHubsSchema(t *testing.T) {
	schema, queries := gitHubsSchema(t), make(chan string, 10)
	h := newHub(t, githubtest.Options{Observe: func(exchange githubtest.Exchange) {
		var request struct{ Query string }
		if json.Unmarshal(exchange.RequestBody, &request) == nil && request.Query != "" {
			queries <- request.Query
		}
	}}, manyFiles(2))
	_, _ = h.open(t).Thread(t.Context(), h.repo.OpenPull(githubtest.PullOptions{}).Number, true)
	if _, _ = h.readAll(t, h.repo.Resolve("main")); len(queries) != 2 {
		t.Fatalf("got %d queries", len(queries))
	}
	for range 2 {
		if _, problems := gqlparser.LoadQueryWithRules(schema, <-queries, nil); len(problems) > 0 {
			t.Error(problems)
		}
	}
}

func TestASymlinkThatNoSystemCouldHoldIsNotFetched(t *testing.T) {
	h := newHub(t, githubtest.Options{}, githubtest.Files{"link": githubtest.Symlink(strings.Repeat("x", 5000))})
	if _, err := h.readAll(t, h.repo.Resolve("main")); err == nil || !strings.Contains(err.Error(), "symlink link") {
		t.Errorf("got %.200v", err)
	}
}

func TestRepliesInTheUsualMediaTypeDoToo(t *testing.T) {
	h := newHub(t, githubtest.Options{}, githubtest.Files{"a": "hi"})
	tip := h.repo.Resolve("main")
	h.Inject(withoutGraphQL)
	h.Inject(githubtest.Fault{Match: "/commits/", Status: http.StatusOK, Body: `{"sha": "` + tip + `"}`})
	h.Inject(githubtest.Fault{Match: "/git/blobs/", Status: http.StatusOK, Body: `{"content": "aGk=\n", "encoding": "base64"}`})
	commit, _ := h.open(t).Resolve(t.Context(), "main")
	if got, err := h.readAll(t, commit); got["a"] != "hi" {
		t.Errorf("got %v, %v", got, err)
	}
}
