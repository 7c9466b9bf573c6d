package server

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/signalbox-dev/signalbox/internal/access/apply"
	"github.com/signalbox-dev/signalbox/internal/access/apply/applytest"
	"github.com/signalbox-dev/signalbox/internal/access/approval"
	"github.com/signalbox-dev/signalbox/internal/access/authz"
	"github.com/signalbox-dev/signalbox/internal/access/identity"
	"github.com/signalbox-dev/signalbox/internal/dev/testenv"
	"github.com/signalbox-dev/signalbox/internal/platform/queue/queuetest"
	"github.com/signalbox-dev/signalbox/internal/platform/store"
	"github.com/signalbox-dev/signalbox/internal/platform/store/storetest"
	"github.com/signalbox-dev/signalbox/internal/resource"
	"github.com/signalbox-dev/signalbox/internal/sim/githubtest"
	"github.com/signalbox-dev/signalbox/internal/sim/githubtest/strict"
	"github.com/signalbox-dev/signalbox/internal/sim/ocitest"
)

const (
	earlierState = "testdata/schema-7/"
	// earlierToken is the one token in that state.
	earlierToken = "sbx_qoey5zkh6v2d_jtkonk5a43kude43tzvy34ypg2e7qpjv5rpnu4tute3vpevwqukr"
	// earlierRegistry is where its TrackSet's repository was.
	earlierRegistry = "127.0.0.1:36311"
)

// earlierJobs counts that state's unfinished jobs. Equal ones count once, as a restore merges them.
var earlierJobs = map[string]int{
	"approval_expire": 4, "check": 3, "clock_schedule": 1, "clock_trackset": 1, "policy-watch": 2, "rollback": 1, "train": 1,
}

// migrated turns what the earlier version answered about resources into what it means today.
var migrated = strings.NewReplacer(
	`["GET", "watch", "patch", "Apply"]`, `["get", "list", "update", "apply"]`,
	`["actas", "act-as"]`, `["impersonate"]`,
	`["reject"]`, `["approve"]`,
	`["watch"]`, `["list"]`,
	`["create", "patch"]`, `["create", "update"]`,
	`"name": "acme/web"}`, `"name": "acme/web", "ref": "*"}`,
	`"name": "acme/docs"}`, `"name": "acme/docs", "ref": "*"}`,
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func earlierFile(name string) []byte {
	content := must(os.ReadFile(earlierState + name))
	if strings.HasSuffix(name, ".gz") {
		return must(io.ReadAll(must(gzip.NewReader(bytes.NewReader(content)))))
	}
	return content
}

func TestWhatAnEarlierVersionStoredOpensWhole(t *testing.T) {
	t.Run("database", func(t *testing.T) {
		dir := t.TempDir()
		if err := os.WriteFile(filepath.Join(dir, "signalbox.db"), earlierFile("signalbox.db.gz"), 0o600); err != nil {
			t.Fatal(err)
		}
		checkUpgrade(t, store.Options{DataDir: dir})
	})
	t.Run("backup", func(t *testing.T) {
		storetest.EachDatabase(t, func(t *testing.T, options store.Options) {
			must(store.Restore(t.Context(), options, bytes.NewReader(earlierFile("signalbox.backup"))))
			checkUpgrade(t, options)
		})
	})
}

func checkUpgrade(t *testing.T, options store.Options) {
	asked := new(sync.Map)
	hub := strict.Start(t, githubtest.Options{Observe: func(exchange githubtest.Exchange) {
		var body struct{ Variables struct{ Name, Number any } }
		_ = json.Unmarshal(exchange.RequestBody, &body) // Only GraphQL has variables.
		asked.Store(fmt.Sprintf("%v#%v", body.Variables.Name, body.Variables.Number), true)
	}})
	s := newAppFor(t, hub, "SIGNALBOX_DATA_DIR", options.DataDir, "SIGNALBOX_DATABASE", options.URL)
	checkAnswers(t, s)
	checkAccess(t, s.store)
	checkJobs(t, s, hub, asked)
}

func checkAnswers(t *testing.T, s *Server) {
	var answers map[string]json.RawMessage
	if err := json.Unmarshal(earlierFile("answers.json.gz"), &answers); err != nil {
		t.Fatal(err)
	}
	for path, earlier := range answers {
		if !strings.HasPrefix(path, "/v0/audit") {
			earlier = []byte(migrated.Replace(string(earlier)))
		}
		request, reply := httptest.NewRequestWithContext(t.Context(), http.MethodGet, path, http.NoBody), httptest.NewRecorder()
		request.Header.Set("Authorization", "Bearer "+adminToken)
		s.mux.ServeHTTP(reply, request)
		var want, got any
		if json.Unmarshal(earlier, &want) != nil || json.Unmarshal(reply.Body.Bytes(), &got) != nil {
			t.Fatalf("%s: %d %s", path, reply.Code, reply.Body)
		}
		if difference := lost(want, got); difference != "" {
			t.Errorf("%s: %.600s", path, difference)
		}
	}
}

// lost describes the first part of want that got does not have. Later versions may add fields.
func lost(want, got any) string {
	wantedFields, isMap := want.(map[string]any)
	wantedItems, isList := want.([]any)
	fields, _ := got.(map[string]any)
	items, _ := got.([]any)
	for key, value := range wantedFields {
		if difference := lost(value, fields[key]); difference != "" {
			return "." + key + difference
		}
	}
	if !isMap && (isList && len(items) != len(wantedItems) || !isList && !reflect.DeepEqual(want, got)) {
		return fmt.Sprintf(" is %v, and was %v", got, want)
	}
	for i, item := range wantedItems {
		if difference := lost(item, items[i]); difference != "" {
			return fmt.Sprintf("[%d]%s", i, difference)
		}
	}
	return ""
}

// checkJobs has the server's own handlers work the jobs, with a new GitHub and registry in place of the state's.
func checkJobs(t *testing.T, s *Server, hub *githubtest.Server, asked *sync.Map) {
	ctx, registry := t.Context(), must(ocitest.Start(t.Context()))
	defer registry.Close()
	must(s.store.Exec(ctx, `UPDATE resources SET body = replace(body, $1, $2)`, earlierRegistry, registry.Host))
	checked := []string{"gitops-search", "gitops-payments", "gitops-accounts"}
	for _, name := range checked {
		// No sweep asks about a closed pull request.
		hub.CreateRepo("acme/"+name, nil).OpenPull(githubtest.PullOptions{Files: githubtest.Files{"a": "b"}}).Close()
	}
	count := func(condition string) (jobs int) {
		if err := s.store.QueryRow(ctx, `SELECT count(*) FROM river_job WHERE `+condition).Scan(&jobs); err != nil {
			t.Fatal(err)
		}
		return jobs
	}
	for kind, want := range earlierJobs {
		if got := count(`finalized_at IS NULL AND queue = '` + kind + `'`); got < want {
			t.Errorf("%d jobs of the kind %s are left of %d", got, kind, want)
		}
	}
	// A job's creation time marks it as one of these.
	must(s.store.Exec(ctx, `UPDATE river_job SET state = 'available', created_at = '2000-01-01 00:00:00',
		scheduled_at = '2000-01-01 00:00:00' WHERE finalized_at IS NULL`))
	const earlier = `created_at < '2001-01-01 00:00:00' AND `
	defer queuetest.Run(t, s.queue)()
	testenv.Eventually(t, "every job to be worked", func() bool {
		return count(earlier+`(state = 'running' OR finalized_at IS NULL AND scheduled_at < '2001-01-01 00:00:00')`) == 0
	})
	for kind := range earlierJobs {
		if failed := count(earlier + `errors IS NOT NULL AND queue = '` + kind + `'`); failed > 0 {
			t.Errorf("%d jobs of the kind %s failed", failed, kind)
		}
	}
	for _, name := range checked {
		if _, was := asked.Load(name + "#1"); !was {
			t.Errorf("no job looked at %s#1", name)
		}
	}
}

// checkAccess goes back to the time of the state, when its token and its requests had not expired.
func checkAccess(t *testing.T, s *store.Store) {
	ctx := t.Context()
	then := applytest.Get[resource.Role](t, store.ResourcesIn(s), "aliased").Metadata.CreationTimestamp.Add(time.Minute)
	service := apply.New(s, apply.Options{Now: func() time.Time { return then }})
	approvals := approval.New(service, queuetest.New(t, s), approval.Options{})
	account := must(identity.NewTokens(service, s).Authenticate(ctx, earlierToken))
	anyBranch := resource.Subject{Kind: resource.SubjectGitHubActions, Name: "acme/web", Ref: "refs/heads/topic"}
	project := resource.Ref{Kind: resource.KindProject, Namespace: "default", Name: "shop"}
	rights := []resource.Permission{
		project.Do("get"), project.Do("list"), project.Do("update"), authz.ActAs("default", "releaser"),
		{Verb: resource.VerbApprove, Kind: resource.KindApproval, Namespace: "default"},
	}
	for _, subject := range []resource.Subject{account, anyBranch, {Kind: resource.SubjectUser, Name: "operator"}} {
		if err := authz.Review(ctx, service, subject, rights...); err != nil {
			t.Error(err)
		}
	}
	anyBranch.Name = "acme/app"
	applytest.Refused(t, authz.Review(ctx, service, anyBranch, project.Do("get")), resource.ErrForbidden)

	staged := must(resource.List[resource.Approval](ctx, service, resource.Query{
		Terms: []string{resource.PendingApproval, resource.RequestedBy(account)},
	}))
	for _, request := range staged {
		if _, err := approvals.Approve(ctx, apply.Action{Subject: resource.Admin(), Name: request.Metadata.Name}); err != nil {
			t.Error(err)
		}
	}
	anyBranch.Name = "acme/docs"
	if err := authz.Review(ctx, service, anyBranch, rights...); err != nil || len(staged) != 2 {
		t.Errorf("after %d approvals: %v", len(staged), err)
	}
}
