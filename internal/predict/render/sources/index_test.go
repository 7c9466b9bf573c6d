package sources

import (
	"os"
	"path/filepath"
	"testing"
	"time"
)

func FuzzIndex(f *testing.F) {
	f.Add("entries: {web: [{version: 1.0.0, urls: [a.tgz]}, {version: 1.1}]}", "1.x")
	f.Fuzz(func(t *testing.T, text, wanted string) {
		parsed, err := parseIndex([]byte(text))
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
