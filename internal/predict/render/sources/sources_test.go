package sources_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/signalbox-dev/signalbox/internal/dev/testenv/workdir"
	"github.com/signalbox-dev/signalbox/internal/predict/render"
	"github.com/signalbox-dev/signalbox/internal/predict/render/sources"
)

func chartYAML(version string) string { return "apiVersion: v2\nname: web\nversion: " + version + "\n" }

func packaged(version string) string {
	var packed bytes.Buffer
	zipper := gzip.NewWriter(&packed)
	writer := tar.NewWriter(zipper)
	_ = writer.WriteHeader(&tar.Header{Name: "web/Chart.yaml", Size: int64(len(chartYAML(version)))})
	_, _ = writer.Write([]byte(chartYAML(version)))
	_, _ = writer.Close(), zipper.Close()
	return packed.String()
}

// versionOf fetches a chart and returns the version in its Chart.yaml, or the error's text.
func versionOf(t *testing.T, session render.Sources, source render.Source) string {
	t.Helper()
	fetched, err := session.Fetch(t.Context(), source)
	if err != nil {
		return err.Error()
	}
	data, err := fetched.Files.ReadFile(path.Join(fetched.Dir, "Chart.yaml"))
	if err != nil {
		return err.Error()
	}
	_, version, _ := strings.Cut(string(data), "version: ")
	return "got " + strings.TrimSpace(version)
}

// expect fetches a source at each revision.
func expect(t *testing.T, options sources.Options, source render.Source, wants map[string]string) {
	t.Helper()
	session := sources.New(options).Session()
	for revision, want := range wants {
		source.TargetRevision = revision
		if got := versionOf(t, session, source); !strings.Contains(got, want) || strings.Contains(got, "hunter2") {
			t.Errorf("%s: %s, want %s", source, got, want)
		}
	}
}

// site serves files, and notes each request as its path and password.
type site struct {
	*httptest.Server
	mu       sync.Mutex
	files    map[string]string
	requests []string
	failures int
}

func newSite(t *testing.T, files map[string]string) *site {
	t.Helper()
	s := &site{files: files}
	s.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		defer s.mu.Unlock()
		_, password, _ := r.BasicAuth()
		s.requests = append(s.requests, r.URL.Path+":"+password)
		content, found := s.files[r.URL.Path]
		switch s.failures--; {
		case s.failures >= 0:
			w.WriteHeader(http.StatusBadGateway)
		case !found:
			w.WriteHeader(http.StatusNotFound)
		default:
			_, _ = w.Write([]byte(content))
		}
	}))
	t.Cleanup(s.Close)
	return s
}

func (s *site) publish(version, url string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.files["/charts/"+version+".tgz"] = packaged(version)
	s.files["/charts/index.yaml"] += fmt.Sprintf("  - {version: %s, digest: %x, urls: ['%s']}\n", version, sha256.Sum256([]byte(packaged(version))), url)
}

func (s *site) drain() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	defer func() { s.requests = nil }()
	return strings.Join(s.requests, " ")
}

func helmRepository(t *testing.T, versions ...string) (*site, render.Source) {
	t.Helper()
	s := newSite(t, map[string]string{"/charts/index.yaml": "entries:\n  web:\n"})
	for _, version := range versions {
		s.publish(version, version+".tgz")
	}
	return s, render.Source{RepoURL: s.URL + "/charts", Chart: "web"}
}

func TestAHelmRepositoryResolvesVersionsAsHelmDoes(t *testing.T) {
	s, source := helmRepository(t, "1.9.0", "1.10.0", "2.0.0", "3.0.0-rc.1")
	s.publish("0.1.0", "1.9.0.tgz")
	s.publish("0.2.0", "absent.tgz")
	s.files["/charts/index.yaml"] += "  - {version: 0.3.0, urls: [/charts/2.0.0.tgz]}\n"
	s.failures = 1
	expect(t, sources.Options{}, source, map[string]string{
		"1.9.0": "got 1.9.0", "1.x": "got 1.10.0", "": "got 2.0.0", ">=3.0.0-0": "got 3.0.0-rc.1", "0.3.0": "got 2.0.0",
		"4.x": "none of its 7 versions", "main": `no "main"`, "0.1.0": "has the digest", "0.2.0": "answered 404",
	})
	if got := strings.Count(s.drain(), "index.yaml"); got != 2 {
		t.Errorf("the index was asked for %d times, want once and a retry", got)
	}
	expect(t, sources.Options{}, render.Source{RepoURL: source.RepoURL, Chart: "db"}, map[string]string{"": `no chart "db"`})
	expect(t, sources.Options{}, render.Source{RepoURL: strings.Replace(s.URL, "//", "//user:hunter2@", 1), Chart: "web"}, map[string]string{"": "answered 404"})
}

func TestArchivesAreCachedByDigestAndServeOffline(t *testing.T) {
	s, source := helmRepository(t, "1.0.0")
	online := sources.Options{CacheDir: t.TempDir()}
	offline := sources.Options{CacheDir: online.CacheDir, Offline: true}
	step := func(options sources.Options, want, requests string) {
		t.Helper()
		expect(t, options, source, map[string]string{"1.x": want})
		if got := s.drain(); got != requests {
			t.Errorf("the requests were %q, want %q", got, requests)
		}
	}
	step(offline, "--offline", "")
	step(online, "got 1.0.0", "/charts/index.yaml: /charts/1.0.0.tgz:")
	step(online, "got 1.0.0", "/charts/index.yaml:")
	s.publish("1.1.0", "1.1.0.tgz")
	step(offline, "got 1.0.0", "")
	step(online, "got 1.1.0", "/charts/index.yaml: /charts/1.1.0.tgz:")
	archives, _ := filepath.Glob(filepath.Join(online.CacheDir, "*", "archives", "*"))
	for _, name := range archives {
		_ = os.WriteFile(name, []byte(packaged("6.6.6")), 0o600)
	}
	step(offline, "--offline", "")
	step(online, "got 1.1.0", "/charts/index.yaml: /charts/1.1.0.tgz:")
}

func TestASessionKeepsItsAnswerWhileTheSourceMoves(t *testing.T) {
	s, source := helmRepository(t, "1.0.0")
	fetcher := sources.New(sources.Options{})
	session := fetcher.Session()
	versionOf(t, session, source)
	s.publish("1.1.0", "1.1.0.tgz")
	if same, next := versionOf(t, session, source), versionOf(t, fetcher.Session(), source); same != "got 1.0.0" || next != "got 1.1.0" {
		t.Errorf("the same session %s, and the next %s", same, next)
	}
}

func TestAUsersLoginGoesOnlyToItsRepository(t *testing.T) {
	s, source := helmRepository(t, "1.0.0")
	mirror := newSite(t, map[string]string{"/web.tgz": packaged("2.0.0")})
	s.publish("2.0.0", mirror.URL+"/web.tgz")
	config := workdir.New(t, "helm", map[string]string{"repositories.yaml": "repositories: [{name: own, url: '" + source.RepoURL + "/', username: user, password: hunter2}]"})
	t.Setenv("HELM_CONFIG_HOME", config.Path)
	t.Setenv("HELM_REPOSITORY_CONFIG", "")
	expect(t, sources.AsUser(""), source, map[string]string{"1.0.0": "got 1.0.0"})
	expect(t, sources.AsUser(""), render.Source{RepoURL: "@own", Chart: "web"}, map[string]string{"2.0.0": "got 2.0.0"})
	if got := s.drain() + " " + mirror.drain(); got != "/charts/index.yaml:hunter2 /charts/1.0.0.tgz:hunter2 /charts/index.yaml:hunter2 /web.tgz:" {
		t.Errorf("the requests were %s", got)
	}
}

func TestOnlyANamedDirectoryIsASource(t *testing.T) {
	dir := workdir.New(t, "charts", map[string]string{"web/Chart.yaml": chartYAML("1.0.0")})
	source := render.Source{RepoURL: render.DirectoryScheme + dir.Path, Path: "web"}
	expect(t, sources.Options{Directories: []string{dir.Path}}, source, map[string]string{"": "got 1.0.0"})
	expect(t, sources.Options{}, source, map[string]string{"": "outside"})
}

func TestAllowed(t *testing.T) {
	patterns := []string{"https://git.test/org/charts", "oci://registry.test/org/", "https://git.test/org/chart-*", "https://charts.test/web", ""}
	allowance := sources.Allowance{Patterns: patterns}
	anything := render.SourcesFunc(func(context.Context, render.Source) (render.Fetched, error) {
		return render.Fetched{}, nil
	})
	for source, want := range map[render.Source]bool{
		{RepoURL: "git@git.test:Org/charts.git"}:                  true,
		{RepoURL: "https://git.test/org/chart-web"}:               true,
		{RepoURL: "oci://registry.test/org/team", Chart: "web"}:   true,
		{RepoURL: "https://charts.test", Chart: "web"}:            true,
		{RepoURL: "https://charts.test", Chart: "db"}:             false,
		{RepoURL: "https://git.test/org/charts-private"}:          false,
		{RepoURL: "https://git.test/org"}:                         false,
		{RepoURL: "https://git.test/org/charts/../secrets"}:       false,
		{RepoURL: "https://git.test/org/charts/%2e%2e/secrets"}:   false,
		{RepoURL: "https://git.test@other.test/org/charts"}:       false,
		{RepoURL: "https://other.test#@git.test/org/charts"}:      false,
		{RepoURL: "https://git.test:8443/org/charts"}:             false,
		{RepoURL: "oci://registry.test/org", Chart: "../secrets"}: false,
		{RepoURL: "file:///srv/charts"}:                           false,
	} {
		if _, err := allowance.Over(anything).Fetch(t.Context(), source); (err == nil) != want {
			t.Errorf("%#v: got %v", source, err)
		}
	}
	s, source := helmRepository(t, "1.0.0")
	if _, err := allowance.Over(sources.New(sources.Options{}).Session()).Fetch(t.Context(), source); !errors.Is(err, sources.ErrNotAllowed) || s.drain() != "" {
		t.Errorf("got %v", err)
	}
}
