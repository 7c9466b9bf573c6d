package server

import (
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/signalbox-dev/signalbox/config"
	"github.com/signalbox-dev/signalbox/handlers"
	"github.com/signalbox-dev/signalbox/internal/sim/githubtest"
	"github.com/signalbox-dev/signalbox/internal/sim/githubtest/strict"
)

const adminToken = "the-token-of-the-tests-administrator"

// newApp wires a server for a fake GitHub, with more variables given as names and values. It runs no job.
func newApp(t *testing.T, more ...string) *Server {
	t.Helper()
	return newAppFor(t, strict.Start(t, githubtest.Options{}), more...)
}

func newAppFor(t *testing.T, hub *githubtest.Server, more ...string) *Server {
	t.Helper()
	variables := map[string]string{
		"SIGNALBOX_ADMIN_TOKEN": adminToken, "SIGNALBOX_GITHUB_URL": hub.URL, "SIGNALBOX_GITHUB_APP_ID": fmt.Sprint(githubtest.AppID),
		"SIGNALBOX_GITHUB_PRIVATE_KEY": string(hub.PrivateKey()), "SIGNALBOX_GITHUB_WEBHOOK_SECRET": "secret",
	}
	for pair := range slices.Chunk(more, 2) {
		variables[pair[0]] = pair[1]
	}
	cfg, err := config.Load(config.Sources{Getenv: func(name string) string { return variables[name] }})
	if err != nil {
		t.Fatal(err)
	}
	s, err := New(t.Context(), cfg, slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := s.Close(); err != nil {
			t.Error(err)
		}
	})
	return s
}

func TestTheManifestSubscribesToJustWhatIsHeard(t *testing.T) {
	s := newApp(t, "SIGNALBOX_DATA_DIR", t.TempDir())
	text, err := os.ReadFile("../../app.yml")
	var manifest struct {
		Events []string `json:"default_events"`
	}
	if err := errors.Join(err, yaml.Unmarshal(text, &manifest)); err != nil {
		t.Fatal(err)
	}
	// GitHub sends the events about installations unasked.
	heard := slices.DeleteFunc(s.webhook.Events(), func(event string) bool { return strings.HasPrefix(event, "installation") })
	if !slices.Equal(heard, manifest.Events) {
		t.Errorf("the server hears %v, and app.yml asks for %v", heard, manifest.Events)
	}
}

func TestADeliveryToAnAPIAloneSaysWhatIsMissing(t *testing.T) {
	variables := map[string]string{"SIGNALBOX_DATA_DIR": t.TempDir()}
	cfg, err := config.Load(config.Sources{Getenv: func(name string) string { return variables[name] }})
	if err != nil {
		t.Fatal(err)
	}
	s, err := New(t.Context(), cfg, slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	answer := httptest.NewRecorder()
	s.mux.ServeHTTP(answer, httptest.NewRequestWithContext(t.Context(), http.MethodPost, handlers.Path, http.NoBody))
	if err := s.Close(); err != nil {
		t.Fatal(err)
	}
	if answer.Code != http.StatusServiceUnavailable || !strings.Contains(answer.Body.String(), "--github-app-id") {
		t.Errorf("got %d %s", answer.Code, answer.Body)
	}
}
