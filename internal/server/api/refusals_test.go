package api_test

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/signalbox-dev/signalbox/internal/access/apply"
	. "github.com/signalbox-dev/signalbox/internal/access/apply/applytest" //nolint:revive // The tests' own vocabulary.
	"github.com/signalbox-dev/signalbox/internal/platform/store/storetest"
	"github.com/signalbox-dev/signalbox/internal/resource"
)

// tokenOf makes an account that has no rights, and a token for it.
func (r apiRig) tokenOf(account string) (token resource.Token) {
	r.Helper()
	Account(r.T, r.service, "default", account)
	if err := json.Unmarshal([]byte(r.ok("POST /v0/serviceaccounts/"+account+"/token", "")), &token); err != nil {
		r.Fatal(err)
	}
	return token
}

func TestMetricsNeedAWorkingTokenOfThisServer(t *testing.T) {
	r := newAPIRig(t, storetest.SQLite(t))
	scraper, retired := r.tokenOf("scraper"), r.tokenOf("retired")
	Apply(t, r.service, "kind: ServiceAccount\nmetadata: {name: retired}\nspec: {disabled: true}")
	metrics := r.server.Metrics(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "up 1") }))
	for token, want := range map[string]int{"": 401, "wrong": 401, retired.Secret: 403, scraper.Secret: 200, "root": 200} {
		request, reply := httptest.NewRequest(http.MethodGet, "/metrics", http.NoBody), httptest.NewRecorder()
		request.Header.Set("Authorization", "Bearer "+token)
		if metrics.ServeHTTP(reply, request); reply.Code != want || strings.Contains(reply.Body.String(), "up 1") != (want == 200) {
			t.Errorf("%.8s: got %d %s, want %d", token, reply.Code, reply.Body, want)
		}
	}
}

func TestARefusalDoesNotSayWhoseATokenIs(t *testing.T) {
	r := newAPIRig(t, storetest.SQLite(t))
	status, reply := r.send("Bearer "+r.tokenOf("nobody").Secret, "DELETE /v0/tokens/"+r.tokenOf("private").ID, "")
	if status != http.StatusForbidden || strings.Contains(reply, "private") {
		t.Errorf("got %d %s", status, reply)
	}
}

func TestOneRequestRecordsFewRefusals(t *testing.T) {
	for _, line := range []string{"POST /v0/apply?dryRun=true", "DELETE /v0/apply"} {
		r := newAPIRig(t, storetest.SQLite(t))
		documents := strings.Repeat(SampleYAML(t, "Role", "default", "r")+"---\n", 300)
		if _, reply := r.send("Bearer "+r.tokenOf("nobody").Secret, line, documents); strings.Count(reply, "forbidden: ") != 300 {
			t.Errorf("%s: not every document was refused: %.200s", line, reply)
		}
		events := Events(t, r.service, resource.AuditQuery{Outcome: resource.Refused})
		if len(events) != 21 || !strings.HasPrefix(events[0].Detail, "280 more") {
			t.Errorf("%s: %d events, the last %+v", line, len(events), events[0])
		}
	}
}

func TestACallerWhoIsRefusedTooOftenIsToldToWaitAndKeepsTheirRights(t *testing.T) {
	now := time.Now()
	r := newAPIRigWith(t, storetest.SQLite(t), apply.Options{Now: func() time.Time { return now }})
	nobody, quiet, reader := r.tokenOf("nobody"), r.tokenOf("quiet"), r.tokenOf("reader")
	Account(t, r.service, "default", "reader", Rule("list", resource.KindProject))
	ask := func(token resource.Token, line string) *httptest.ResponseRecorder {
		method, target, _ := strings.Cut(line, " ")
		request, reply := httptest.NewRequest(method, target, http.NoBody), httptest.NewRecorder()
		request.Header.Set("Authorization", "Bearer "+token.Secret)
		r.server.ServeHTTP(reply, request)
		return reply
	}
	for _, token := range []resource.Token{nobody, reader} {
		refused, reply := 0, ask(token, "GET /v0/roles")
		for ; reply.Code == http.StatusForbidden && refused < 1000; refused++ {
			reply = ask(token, "GET /v0/roles")
		}
		if refused != 100 || reply.Code != http.StatusTooManyRequests || reply.Header().Get("Retry-After") != "10" {
			t.Errorf("%s, after %d refusals: %d %s", token.ServiceAccount, refused, reply.Code, reply.Body)
		}
	}
	if reply := ask(reader, "GET /v0/projects"); reply.Code != http.StatusOK {
		t.Errorf("what is allowed: %d %s", reply.Code, reply.Body)
	}
	if reply := ask(quiet, "GET /v0/roles"); reply.Code != http.StatusForbidden {
		t.Errorf("another caller: %d %s", reply.Code, reply.Body)
	}
	if reply := ask(nobody, "POST /v0/apply?dryRun=true"); reply.Code != http.StatusTooManyRequests {
		t.Errorf("a write with no role: %d %s", reply.Code, reply.Body)
	}
	now = now.Add(11 * time.Second)
	if reply := ask(nobody, "GET /v0/whoami"); reply.Code != http.StatusOK {
		t.Errorf("after the wait: %d %s", reply.Code, reply.Body)
	}
}
