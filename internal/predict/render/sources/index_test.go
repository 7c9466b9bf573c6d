package sources

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"go.yaml.in/yaml/v3"
)

func FuzzIndex(f *testing.F) {
	f.Add("entries: {web: [{version: 1.0.0, urls: [a.tgz]}, {version: 1.1}]}", "1.x")
	f.Fuzz(func(t *testing.T, text, wanted string) {
		parsed, err := parseIndex(strings.NewReader(text))
		if err != nil {
			return
		}
		if entry, err := parsed.find("web", wanted); err == nil && len(entry.URLs) == 0 {
			t.Errorf("found %+v, which cannot be downloaded", entry)
		}
	})
}

func TestTrimKeepsWhatWasUsedLast(t *testing.T) {
	dir := t.TempDir()
	for age, name := range []string{"new", "middle", "old"} {
		_ = os.WriteFile(filepath.Join(dir, name), make([]byte, 10), 0o600)
		_ = os.Chtimes(filepath.Join(dir, name), time.Time{}, time.Now().Add(-time.Duration(age)*time.Hour))
	}
	trim(dir, 25)
	if left, _ := os.ReadDir(dir); len(left) != 2 || left[1].Name() != "new" {
		t.Errorf("left %v", left)
	}
}

// largeIndex is laid out as `helm repo index` writes one, with about 1.5 KB for each version.
func largeIndex(w io.Writer, versions int) {
	_, _ = io.WriteString(w, "apiVersion: v1\nentries:\n")
	for n := range versions {
		if n%200 == 0 {
			_, _ = fmt.Fprintf(w, "  chart-%d:\n", n/200)
		}
		_, _ = fmt.Fprintf(w, `  - annotations:
      images: |
%s
    dependencies:
    - name: common
      version: 2.x.x
    description: A text that
      goes on.
    digest: %064d
    urls:
    - https://charts.test/chart-1.%d.0.tgz
    version: 1.%[3]d.0
`, strings.Repeat("        - version: docker.io/acme/an-image-with-a-name:1.2.3\n", 21), n, n)
	}
	_, _ = io.WriteString(w, "generated: today\n")
}

func TestAnIndexReadsAsItDoesWhole(t *testing.T) {
	var written strings.Builder
	largeIndex(&written, 401)
	var generic any
	_ = yaml.Unmarshal([]byte(written.String()), &generic)
	indented, _ := yaml.Marshal(generic)
	for name, text := range map[string]string{
		"as Helm writes it": written.String(),
		"CRLF":              strings.ReplaceAll(written.String(), "\n", "\r\n"),
		"indented lists":    string(indented),
		"JSON":              `{"a": [1], "entries": {"web": [{"version": "1", "x": {}, "urls": ["a"]}]}}`,
		"flow and anchors":  "entries:\n  web:\n  - {version: '1', urls: &a [a]}\n  -\n    name: web\n    urls: *a\n",
	} {
		var want index
		if err := yaml.Unmarshal([]byte(text), &want); err != nil {
			t.Fatal(err)
		}
		if got, err := parseIndex(strings.NewReader(text)); err != nil || !reflect.DeepEqual(*got, want) {
			t.Errorf("%s differs: %v", name, err)
		}
	}
}

func TestAnIndexIsDownloadedOnlyWhenItHasChanged(t *testing.T) {
	var tag, downloads atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		current := fmt.Sprintf(`"%d"`, tag.Load())
		if w.Header().Set("ETag", current); r.Header.Get("If-None-Match") == current {
			w.WriteHeader(http.StatusNotModified)
			return
		}
		largeIndex(w, int(downloads.Add(1)))
	}))
	defer server.Close()
	inMemory, cache := New(Options{}), t.TempDir()
	expect := func(fetcher *Fetcher, want int) {
		t.Helper()
		got, err := (&session{Fetcher: fetcher}).readIndex(t.Context(), HelmRepository{URL: server.URL})
		if err != nil || len(got.Entries["chart-0"]) != want {
			t.Fatalf("got %v, %v; want download %d", got, err, want)
		}
	}
	expect(inMemory, 1)
	expect(inMemory, 1)
	expect(New(Options{CacheDir: cache}), 2)
	expect(New(Options{CacheDir: cache}), 2)
	tag.Add(1)
	expect(inMemory, 3)
}

// BenchmarkIndex reads 31 MB. Run alone, its system-MiB is the most that the process has held.
func BenchmarkIndex(b *testing.B) {
	for b.Loop() {
		reader, writer := io.Pipe()
		go func() {
			largeIndex(writer, 20_000)
			_ = writer.Close()
		}()
		if _, err := parseIndex(reader); err != nil {
			b.Fatal(err)
		}
	}
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	b.ReportMetric(float64(memory.Sys>>20), "system-MiB")
}
