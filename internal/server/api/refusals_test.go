package api_test

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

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
