package server

import (
	"bytes"
	"compress/gzip"
	"context"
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
	"github.com/signalbox-dev/signalbox/internal/platform/queue"
	"github.com/signalbox-dev/signalbox/internal/platform/queue/queuetest"
	"github.com/signalbox-dev/signalbox/internal/platform/store"
	"github.com/signalbox-dev/signalbox/internal/platform/store/storetest"
	"github.com/signalbox-dev/signalbox/internal/resource"
)

const (
	earlierState = "testdata/schema-7/"
	// earlierToken is the one token in that state.
	earlierToken = "sbx_qoey5zkh6v2d_jtkonk5a43kude43tzvy34ypg2e7qpjv5rpnu4tute3vpevwqukr"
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
	s := newApp(t, "SIGNALBOX_DATA_DIR", options.DataDir, "SIGNALBOX_DATABASE", options.URL)
	checkAnswers(t, s)
	checkJobs(t, s.store)
	checkAccess(t, s.store)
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

// checkJobs has stand-ins work the jobs, since the GitHub and the registry that those name are gone.
func checkJobs(t *testing.T, s *store.Store) {
	var handled strings.Builder
	for _, family := range must(newApp(t, "SIGNALBOX_DATA_DIR", t.TempDir()).metrics.Gather()) {
		if family.GetName() == "signalbox_queue_depth" {
			handled.WriteString(family.String())
		}
	}
	jobs, worked := queuetest.New(t, s), new(sync.Map)
	for _, depth := range must(jobs.Depths(t.Context())) {
		if !strings.Contains(handled.String(), `"`+depth.Kind+`"`) {
			t.Errorf("the server no longer works jobs of the kind %s", depth.Kind)
		}
		queue.Kind[any]{Name: depth.Kind}.Handle(jobs, func(_ context.Context, job queue.Job[any]) error {
			worked.Store(fmt.Sprint(depth.Kind, job.Args), depth.Kind)
			return nil
		})
	}
	must(s.Exec(t.Context(),
		`UPDATE river_job SET state = 'available', scheduled_at = '2000-01-01 00:00:00' WHERE finalized_at IS NULL`))
	defer queuetest.Run(t, jobs)()
	testenv.Eventually(t, "every job to be worked", func() bool { return len(must(jobs.Depths(t.Context()))) == 0 })
	found := map[string]int{}
	for _, kind := range worked.Range {
		found[kind.(string)]++
	}
	if !reflect.DeepEqual(found, earlierJobs) {
		t.Errorf("the unfinished jobs are %v, and were %v", found, earlierJobs)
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
