package github_test

import (
	"errors"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/vektah/gqlparser/v2"
	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/parser"
	"github.com/vektah/gqlparser/v2/validator"

	"github.com/signalbox-dev/signalbox/internal/dev/testenv"
	"github.com/signalbox-dev/signalbox/internal/platform/github"
	"github.com/signalbox-dev/signalbox/internal/sim/githubtest"
	"github.com/signalbox-dev/signalbox/internal/sim/githubtest/strict"
)

func gitHubsSchema(t *testing.T) *ast.Schema {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(testenv.Path(t, strict.Octokit), "graphql-schema", "schema.graphql"))
	if errors.Is(err, fs.ErrNotExist) {
		testenv.Missing(t, "GitHub's GraphQL schema", "npm install @octokit/graphql-schema beside @octokit/openapi")
	}
	document, err := parser.ParseSchemas(validator.Prelude, &ast.Source{Input: string(text)})
	if err != nil {
		t.Fatal(err)
	}
	schema, err := validator.ValidateSchemaDocument(document)
	if err != nil {
		t.Fatal(err)
	}
	return schema
}

func TestTheQueriesFitGitHubsSchema(t *testing.T) {
	schema := gitHubsSchema(t)
	for _, file := range []string{"changes.graphql", "threads.graphql"} {
		query, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		if _, problems := gqlparser.LoadQueryWithRules(schema, string(query), nil); len(problems) > 0 {
			t.Error(file, problems)
		}
	}
}

func TestOpenChangesAreAllOrNothing(t *testing.T) {

	var afterFirstPage func()
	hub := strict.Start(t, githubtest.Options{Enterprise: true, Observe: func(exchange githubtest.Exchange) {
		if do := afterFirstPage; exchange.Route == "POST /graphql" && do != nil {
			afterFirstPage = nil
			do()
		}
	}})
	repo := hub.CreateRepo("acme/shop", nil)
	for range 51 {
		repo.OpenPull(githubtest.PullOptions{})
	}
	access := github.Permissions{"contents": github.Read, "pull_requests": github.Read, "checks": github.Read, "statuses": github.Read}
	session, err := strict.App(t, hub).Open(t.Context(), github.Repo{Owner: "acme", Name: "shop"}, access)
	if err != nil {
		t.Fatal(err)
	}
	defer session.Close(t.Context())

	afterFirstPage = repo.Pulls()[0].Close
	if open, err := session.OpenChanges(t.Context(), "main"); err != nil || len(open.Changes) != 51 || open.Head != repo.Resolve("main") {
		t.Errorf("with one closed between pages, got %d changes and %v", len(open.Changes), err)
	}
	repo.OpenPull(githubtest.PullOptions{})
	afterFirstPage = func() {
		hub.Inject(githubtest.Fault{Match: "/graphql", Status: http.StatusOK, Body: `{"data": null, "errors": [{"message": "Something went wrong while executing your query"}]}`})
	}
	if open, err := session.OpenChanges(t.Context(), "main"); !github.Temporary(err) || open.Changes != nil {
		t.Errorf("with the second page timing out, got %d changes and %v", len(open.Changes), err)
	}
	if _, err := session.OpenChanges(t.Context(), "gone"); !github.Refused(err) {
		t.Errorf("a branch that does not exist gave %v", err)
	}
}
