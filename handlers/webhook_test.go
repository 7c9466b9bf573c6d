package handlers

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	"sigs.k8s.io/yaml"

	"github.com/signalbox-dev/signalbox/internal/dev/testenv"
	"github.com/signalbox-dev/signalbox/internal/platform/github"
	"github.com/signalbox-dev/signalbox/internal/platform/store"
	"github.com/signalbox-dev/signalbox/internal/sim/githubtest"
)

func TestFault01OnlyASignedDeliveryIsStored(t *testing.T) {
	t.Parallel()
	for _, secrets := range [][]string{nil, {""}, {secret, " "}} {
		if _, err := New(Options{Secrets: secrets}); err == nil {
			t.Errorf("the secrets %q were accepted", secrets)
		}
	}
	r := newRig(t, rigOptions{})
	var pull *githubtest.Pull
	event := eventOf(t, r.capture(func() { pull = r.open(bad) }), "pull_request")
	with := func(payload []byte, key string, alter func(*http.Request)) *http.Request {
		altered := event
		altered.Payload = payload
		request := altered.Request(t.Context(), r.url, key)
		alter(request)
		return request
	}
	asIs, huge := func(*http.Request) {}, append(bytes.Repeat([]byte(" "), maxPayload), event.Payload...)
	for name, test := range map[string]struct {
		request *http.Request
		want    int
	}{
		"unsigned":        {with(event.Payload, secret, func(r *http.Request) { r.Header.Del("X-Hub-Signature-256") }), http.StatusUnauthorized},
		"another secret":  {with(event.Payload, "other", asIs), http.StatusUnauthorized},
		"an empty secret": {with(event.Payload, "", asIs), http.StatusUnauthorized},
		"altered":         {with(nil, secret, func(r *http.Request) { r.Body = io.NopCloser(bytes.NewReader(event.Payload)) }), http.StatusUnauthorized},
		"oversized":       {with(huge, secret, asIs), http.StatusRequestEntityTooLarge},
		"no stated size":  {with(huge, secret, func(r *http.Request) { r.ContentLength = -1 }), http.StatusRequestEntityTooLarge},
		"not JSON":        {with([]byte("{"), secret, asIs), http.StatusBadRequest},
		"no repository":   {with([]byte(`{"action": "opened"}`), secret, asIs), http.StatusBadRequest},
		"a ping":          {with([]byte(`{}`), secret, func(r *http.Request) { r.Header.Set("X-GitHub-Event", "ping") }), http.StatusOK},
		"another event":   {with([]byte(`{}`), secret, func(r *http.Request) { r.Header.Set("X-GitHub-Event", "star") }), http.StatusAccepted},
	} {
		reply := httptest.NewRecorder()
		if r.webhook.ServeHTTP(reply, test.request); reply.Code != test.want {
			t.Errorf("%s: got %d %s, want %d", name, reply.Code, reply.Body, test.want)
		}
	}
	r.expectRuns(pull.Head(), 0)

	// The refusals have not used up the GUID, and a secret that is being rotated out still works.
	r.webhook.ServeHTTP(httptest.NewRecorder(), with(event.Payload, oldSecret, func(r *http.Request) {
		r.Header.Set("Content-Type", "application/json; charset=utf-8")
	}))
	r.expect(pull.Head(), 1, "failure")
}

func TestFault02ADeliveryThatMeetsNoDatabaseRunsOnceWhenSentAgain(t *testing.T) {
	t.Parallel()
	postgres := testenv.StartPostgres(t)
	s, err := store.Open(t.Context(), store.Options{URL: postgres.URL})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = s.Close() })
	r := newRig(t, rigOptions{store: s})
	pull := r.open(bad)
	r.expect(pull.Head(), 1, "failure")
	r.drain()
	retest := eventOf(t, r.capture(func() { pull.Comment("author", "/retest") }), "issue_comment")
	postgres.Stop()
	if status := r.hub.Send(t.Context(), retest).Status; status < http.StatusInternalServerError {
		t.Fatalf("with no database: got %d", status)
	}
	postgres.Start()
	testenv.Eventually(t, "a delivery to be stored", func() bool { return r.hub.Send(t.Context(), retest).Status == http.StatusOK })
	r.expect(pull.Head(), 2, "failure")
	r.hub.Send(t.Context(), retest)
	r.expectRuns(pull.Head(), 2)
}

func TestAFailedDeliveryIsAskedForAgainAndHeardOnce(t *testing.T) {
	t.Parallel()
	var tries atomic.Int64
	r := newRig(t, rigOptions{sweep: 200 * time.Millisecond, listen: func(w *Webhook) {
		w.Listen(func(_ context.Context, _ *store.Tx, event github.Event) error {
			if tries.Add(1) == 1 || event.Context != "build" {
				return errors.New("not now")
			}
			return nil
		}, "status")
	}})
	r.repo.SetStatus(r.repo.Resolve("main"), "build", "success")
	testenv.Eventually(t, "the redelivery", func() bool { return tries.Load() == 2 })
	r.hub.Flush()
	if r.hub.Send(t.Context(), r.hub.Deliveries()[0].Event); tries.Load() != 2 {
		t.Errorf("the listener was called %d times, want 2", tries.Load())
	}
}

func TestWhichDeliveriesAreWorthAnotherTry(t *testing.T) {
	var tries []github.Delivery
	for guid, statuses := range map[string][]int{
		"timed out": {0}, "failed twice": {503, 502}, "wrong secret": {401},
		"recovered": {200, 503}, "malformed": {400}, "given up": {503, 503, 503, 503},
	} {
		for _, status := range statuses {
			tries = append(tries, github.Delivery{GUID: guid, StatusCode: status, Event: "push"})
		}
	}
	var got []string
	for _, delivery := range failed(append(tries, github.Delivery{GUID: "unheard", Event: "star"}), []string{"push"}) {
		got = append(got, delivery.GUID)
	}
	if slices.Sort(got); !slices.Equal(got, []string{"failed twice", "timed out", "wrong secret"}) {
		t.Errorf("got %q", got)
	}
}

func TestFault15ABurstOnSQLiteIsAllAcknowledged(t *testing.T) {
	r := newRig(t, rigOptions{})
	events := r.capture(func() {
		for range 30 {
			pull := r.open(bad)
			for range 8 {
				pull.Announce("synchronize")
			}
		}
	})
	var senders errgroup.Group
	senders.SetLimit(32)
	for _, event := range events {
		// The fake, like GitHub, waits ten seconds for an answer.
		senders.Go(func() error {
			if status := r.hub.Send(t.Context(), event).Status; status/100 != 2 {
				return fmt.Errorf("a %s event got the status %d", event.Type, status)
			}
			return nil
		})
	}
	if err := senders.Wait(); err != nil {
		t.Fatal(err)
	}
	for _, pull := range r.repo.Pulls() {
		r.expectRuns(pull.Head(), 1)
		r.expectComment(pull, "deny this")
	}
}

func TestTheManifestGrantsWhatChecksUse(t *testing.T) {
	t.Parallel()
	text, err := os.ReadFile("../app.yml")
	var manifest struct {
		Permissions map[string]string `json:"default_permissions"`
		Events      []string          `json:"default_events"`
	}
	if err := errors.Join(err, yaml.Unmarshal(text, &manifest)); err != nil {
		t.Fatal(err)
	}
	manifest.Permissions["contents"] = "read"
	r := newRig(t, rigOptions{github: githubtest.Options{Permissions: manifest.Permissions, Events: manifest.Events}})
	pull := r.open(bad)
	r.expect(pull.Head(), 1, "failure")
	pull.Comment(githubtest.Maintainer, "/retest")
	r.repo.Rerun(r.expect(pull.Head(), 2, "failure").ID)
	r.expect(pull.Head(), 3, "failure")
	r.expect(pull.Enqueue(), 1, "failure")
}
