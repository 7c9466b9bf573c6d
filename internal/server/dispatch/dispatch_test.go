package dispatch_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/signalbox-dev/signalbox/internal/access/apply"
	"github.com/signalbox-dev/signalbox/internal/access/apply/applytest"
	"github.com/signalbox-dev/signalbox/internal/access/authz"
	"github.com/signalbox-dev/signalbox/internal/platform/github"
	"github.com/signalbox-dev/signalbox/internal/platform/queue/queuetest"
	"github.com/signalbox-dev/signalbox/internal/platform/store"
	"github.com/signalbox-dev/signalbox/internal/platform/store/storetest"
	"github.com/signalbox-dev/signalbox/internal/resource"
	"github.com/signalbox-dev/signalbox/internal/server/dispatch"
	"github.com/signalbox-dev/signalbox/internal/server/schedule"
	"github.com/signalbox-dev/signalbox/internal/sim/githubtest"
	"github.com/signalbox-dev/signalbox/internal/sim/githubtest/strict"
)

func firing(t *testing.T) schedule.Firing {
	stored, _ := applytest.Decode(t, `kind: Schedule
metadata: {name: nightly, namespace: ci}
spec: {cron: "@daily", dispatch: {repository: acme/app, eventType: build, payload: {suite: full, shards: [1, 2]}}}`)[0].(*resource.Schedule)
	return schedule.Firing{ID: "firing-1", Due: time.Date(2027, 1, 2, 0, 0, 0, 0, time.UTC), Schedule: stored}
}

func TestASchedulesDispatchUsesATokenForThatRepositoryAlone(t *testing.T) {
	server := strict.Start(t, githubtest.Options{})
	repo := server.CreateRepo("acme/app", githubtest.Files{"README": "x"})
	server.CreateRepo("acme/other", githubtest.Files{"README": "x"})
	if _, err := dispatch.Sender(strict.App(t, server))(t.Context(), firing(t)); err != nil {
		t.Fatal(err)
	}
	want := []githubtest.Dispatch{{EventType: "build", Payload: map[string]any{
		"suite": "full", "shards": []any{1.0, 2.0},
		"signalbox": map[string]any{"id": "firing-1", "schedule": "ci/nightly", "scheduleTime": "2027-01-02T00:00:00Z"},
	}}}
	if got := repo.Dispatches(); !reflect.DeepEqual(got, want) {
		t.Errorf("dispatched %v, want %v", got, want)
	}
	tokens := server.Tokens()
	delete(tokens[0].Permissions, "metadata")
	if token := tokens[0]; len(tokens) != 1 || !token.Revoked || !slices.Equal(token.Repositories, []string{"app"}) ||
		!maps.Equal(token.Permissions, map[string]string{"contents": "write"}) {
		t.Errorf("tokens = %+v", tokens)
	}
}

func TestADispatchWhoseReplyIsLostIsLeftToTheJobToRepeat(t *testing.T) {
	server := strict.Start(t, githubtest.Options{})
	repo := server.CreateRepo("acme/app", githubtest.Files{"README": "x"})
	server.Inject(githubtest.Fault{Match: "POST /dispatches", Times: 1, LoseReply: true})
	if _, err := dispatch.Sender(strict.App(t, server))(t.Context(), firing(t)); !github.Temporary(err) || len(repo.Dispatches()) != 1 {
		t.Errorf("%v after %v", err, repo.Dispatches())
	}
}

func elevenKeys() map[string]any {
	payload := map[string]any{}
	for i := range 11 {
		payload[fmt.Sprint("key", i)] = i
	}
	return payload
}

func TestFault22AnOversizedDispatchIsNotSent(t *testing.T) {
	server := strict.Start(t, githubtest.Options{})
	server.CreateRepo("acme/app", githubtest.Files{"README": "x"})
	session, err := strict.App(t, server).Open(t.Context(), github.Repo{Owner: "acme", Name: "app"}, github.Permissions{"contents": github.Write})
	if err != nil {
		t.Fatal(err)
	}
	defer session.Close(t.Context())
	before := server.RequestCount()
	for want, err := range map[string]error{
		"11 keys":        session.Dispatch(t.Context(), "build", elevenKeys()),
		"64 KB":          session.Dispatch(t.Context(), "build", map[string]string{"a": strings.Repeat("é", 32<<10)}),
		"100 characters": session.Dispatch(t.Context(), strings.Repeat("x", 101), struct{}{}),
		"JSON object":    session.Dispatch(t.Context(), "build", []int{1}),
	} {
		if err == nil || !strings.Contains(err.Error(), want) || server.RequestCount() != before {
			t.Errorf("%v after %d requests, want %q", err, server.RequestCount()-before, want)
		}
	}
}

func TestFault22IncomingDispatches(t *testing.T) {
	server, s := strict.Start(t, githubtest.Options{}), storetest.SQLite(t)
	repo := server.CreateRepo("acme/app", githubtest.Files{"README": "x"})
	events, reruns := make(chan githubtest.Event, 1), make(chan string, 100)
	server.Intercept(func(event githubtest.Event) { events <- event })
	resources, q := apply.New(s, apply.Options{}), queuetest.New(t, s)
	inbox := dispatch.NewInbox(strict.App(t, server), resources, q)
	inbox.Handle(dispatch.Recheck, dispatch.Rechecker([]string{"Pipeline", githubtest.Bot}, func(_ context.Context, repo github.Repo, pull int) error {
		reruns <- fmt.Sprintf("rerun %s#%d", repo, pull)
		return nil
	}))
	queuetest.Run(t, q)

	var audited int64
	for _, tc := range []struct {
		sender, eventType string
		payload           map[string]any
		want              string
	}{
		{"pipeline", dispatch.Recheck, nil, "rerun acme/app#0"},
		{"pipeline", dispatch.Recheck, map[string]any{"pullRequest": 7}, "rerun acme/app#7"},
		{"pipeline", dispatch.Recheck, map[string]any{"pullRequest": "8"}, "rerun acme/app#8"},
		{"pipeline", "someone-elses", nil, ""},
		{"stranger", dispatch.Recheck, nil, "not among the server's dispatch.recheckSenders"},
		{githubtest.Bot, dispatch.Recheck, nil, "its own dispatches"},
		{"pipeline", dispatch.Recheck, elevenKeys(), "11 keys"},
		{"pipeline", dispatch.Recheck, map[string]any{"a": strings.Repeat("x", 64<<10)}, "64 KB"},
		{"pipeline", dispatch.Recheck, map[string]any{"pull": 7}, `unknown field "pull"`},
		{"pipeline", dispatch.Recheck, map[string]any{"pullRequest": -1}, "not a pull request's number"},
	} {
		repo.Dispatch(tc.sender, tc.eventType, tc.payload)
		sent := <-events
		event, err := github.ParseEvent(sent.Type, sent.GUID, sent.Payload)
		if err == nil {
			err = s.Write(t.Context(), func(tx *store.Tx) error { return inbox.Hear(t.Context(), tx, event) })
		}
		if err != nil {
			t.Fatal(err)
		}
		queuetest.Settle(t, q)
		var effects []string
		for len(reruns) > 0 {
			effects = append(effects, <-reruns)
		}
		if log, _ := resources.As(resource.Admin(), apply.SourceAPI).Audit(t.Context(), resource.AuditQuery{}); len(log.Items) > 0 && log.Items[0].ID > audited {
			audited, effects = log.Items[0].ID, append(effects, log.Items[0].Detail)
		}
		if len(effects) != min(len(tc.want), 1) || !strings.Contains(strings.Join(effects, ""), tc.want) {
			t.Errorf("%s from %s: %q, want %q", tc.eventType, tc.sender, effects, tc.want)
		}
	}
}

func FuzzRecheckPayload(f *testing.F) {
	for _, seed := range []string{"", "null", `{"pullRequest": 1}`, `{"pullRequest": "1e3"}`, `{"pullRequest": 99999999999999999999}`, "[]"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, payload []byte) {
		handler := dispatch.Rechecker([]string{"pipeline"}, func(_ context.Context, _ github.Repo, pull int) error {
			if pull < 0 {
				t.Errorf("%q names pull request %d", payload, pull)
			}
			return nil
		})
		if err := handler(t.Context(), dispatch.Request{Sender: "pipeline", Payload: json.RawMessage(payload)}); err != nil && !resource.IsRefusal(err) {
			t.Errorf("%q would be retried: %v", payload, err)
		}
	})
}

func TestASenderWhoHasTakenAFreedNameGetsNoneOfItsRoles(t *testing.T) {
	server, s := strict.Start(t, githubtest.Options{}), storetest.SQLite(t)
	resources, q := apply.New(s, apply.Options{}), queuetest.New(t, s)
	applytest.Apply(t, resources, "kind: Role\nmetadata: {name: promoter}\nspec: {rules: [{verbs: [create], kinds: [Promotion]}]}")
	applytest.Apply(t, resources, "kind: RoleBinding\nmetadata: {name: promoter}\nspec: {roleRef: {name: promoter}, subjects: [{kind: User, name: ann}]}")
	inbox, reviews := dispatch.NewInbox(strict.App(t, server), resources, q), make(chan error, 1)
	inbox.Handle(dispatch.Promote, func(ctx context.Context, request dispatch.Request) error {
		promote := resource.Permission{Verb: resource.VerbCreate, Kind: resource.KindPromotion, Namespace: "default"}
		reviews <- authz.Review(ctx, resources, request.Subject(), promote)
		return nil
	})
	queuetest.Run(t, q)
	for _, id := range []int{1, 2, 1} {
		var event github.Event
		payload := fmt.Sprintf(`{"action": %q, "sender": {"login": "ann", "id": %d}, "client_payload": {}}`, dispatch.Promote, id)
		hear := func(tx *store.Tx) error { return inbox.Hear(t.Context(), tx, event) }
		if err := errors.Join(json.Unmarshal([]byte(payload), &event), s.Write(t.Context(), hear)); err != nil {
			t.Fatal(err)
		}
		if err := <-reviews; (err == nil) != (id == 1) {
			t.Errorf("the sender with the ID %d: %v", id, err)
		}
	}
}
