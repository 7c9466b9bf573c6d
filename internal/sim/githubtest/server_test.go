package githubtest_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/signalbox-dev/signalbox/internal/platform/github"
	"github.com/signalbox-dev/signalbox/internal/sim/githubtest"
	"github.com/signalbox-dev/signalbox/internal/sim/githubtest/strict"
)

func TestTheFakeRefusesWhatGitHubWould(t *testing.T) {
	// These requests are wrong on purpose, so they are not validated.
	server, err := githubtest.Start(githubtest.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer server.Close()
	repo := server.CreateRepo("acme/shop", nil)
	server.CreateRepo("acme/payroll", nil)
	for range 31 {
		repo.OpenPull(githubtest.PullOptions{})
	}
	permissions := github.Permissions{"checks": github.Write, "pull_requests": github.Write}
	if _, err := strict.App(t, server).Open(t.Context(), github.Repo{Owner: "acme", Name: "shop"}, permissions); err != nil {
		t.Fatal(err)
	}
	token := server.Tokens()[0].Secret
	run := func(summary string, annotations int) string {
		list := strings.TrimPrefix(strings.Repeat(`,{"path": "a", "start_line": 1, "message": "m"}`, annotations), ",")
		return fmt.Sprintf(`{"name": "x", "head_sha": %q, "output": {"summary": %q, "annotations": [%s]}}`, repo.Resolve("main"), summary, list)
	}
	comment := func(characters int) string { return `{"body": "` + strings.Repeat("é", characters) + `"}` }
	for name, test := range map[string]struct {
		route, token, body string
		want               int
		paged              bool
	}{
		"an unknown token":        {"GET /repos/acme/shop", "ghs_other", "", http.StatusUnauthorized, false},
		"a token as the App":      {"GET /app", token, "", http.StatusUnauthorized, false},
		"another repository":      {"GET /repos/acme/payroll", token, "", http.StatusNotFound, false},
		"another permission":      {"GET /repos/acme/shop/git/trees/main", token, "", http.StatusForbidden, false},
		"thirty to a page":        {"GET /repos/acme/shop/pulls", token, "", http.StatusOK, true},
		"the last page":           {"GET /repos/acme/shop/pulls?page=2", token, "", http.StatusOK, false},
		"the longest comment":     {"POST /repos/acme/shop/issues/1/comments", token, comment(65536), http.StatusCreated, false},
		"a longer comment":        {"POST /repos/acme/shop/issues/1/comments", token, comment(65537), http.StatusUnprocessableEntity, false},
		"the largest output":      {"POST /repos/acme/shop/check-runs", token, run(strings.Repeat("x", 65535), 50), http.StatusCreated, false},
		"a summary in bytes":      {"POST /repos/acme/shop/check-runs", token, run(strings.Repeat("é", 32768), 0), http.StatusUnprocessableEntity, false},
		"one annotation too many": {"POST /repos/acme/shop/check-runs", token, run("x", 51), http.StatusUnprocessableEntity, false},
	} {
		method, path, _ := strings.Cut(test.route, " ")
		request, err := http.NewRequestWithContext(t.Context(), method, server.URL+path, strings.NewReader(test.body))
		if err != nil {
			t.Fatal(err)
		}
		request.Header.Set("Authorization", "Bearer "+test.token)
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		_ = response.Body.Close()
		if link := response.Header.Get("Link"); response.StatusCode != test.want || (link != "") != test.paged {
			t.Errorf("%s: got %d and the link %q", name, response.StatusCode, link)
		}
	}
}
