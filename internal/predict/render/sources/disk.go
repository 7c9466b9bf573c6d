package sources

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/signalbox-dev/signalbox/internal/predict/render"
)

const (
	// diskFormat names the cache's layout; another format starts afresh.
	diskFormat = "sources-v1"
	// maxDiskBytes is how much of archives is kept; those used longest ago go first.
	maxDiskBytes = 1 << 30
)

// disk is the cache's directory, or "" for none. What cannot be read or written there is fetched again.
type disk string

func (d disk) path(kind, key string) string {
	return filepath.Join(string(d), diskFormat, kind, fmt.Sprintf("%x", sha256.Sum256([]byte(key))))
}

func (d disk) read(kind, key string) ([]byte, bool) {
	if d == "" {
		return nil, false
	}
	data, err := os.ReadFile(d.path(kind, key))
	return data, err == nil
}

// write renames into place, since other processes share the directory.
func (d disk) write(kind, key string, data []byte) {
	name := d.path(kind, key)
	if d == "" || os.MkdirAll(filepath.Dir(name), 0o700) != nil {
		return
	}
	file, err := os.CreateTemp(filepath.Dir(name), "partial-")
	if err != nil {
		return
	}
	_, err = file.Write(data)
	if cmp.Or(err, file.Close()) != nil || os.Rename(file.Name(), name) != nil {
		_ = os.Remove(file.Name())
	}
}

func pinKey(source render.Source) string {
	return source.RepoURL + "\x00" + source.Chart + "\x00" + source.TargetRevision
}

func (d disk) remember(source render.Source, pinned pin) {
	data, _ := json.Marshal(pinned) // Strings and a bool always encode.
	d.write("pins", pinKey(source), data)
}

func (d disk) recall(source render.Source) (pin, error) {
	var pinned pin
	if data, ok := d.read("pins", pinKey(source)); !ok || json.Unmarshal(data, &pinned) != nil {
		return pin{}, errOffline
	}
	return pinned, nil
}

// index returns what was last read of a Helm repository's index, or nil.
func (d disk) index(url string) *index {
	var known index
	if data, ok := d.read("indexes", url); !ok || json.Unmarshal(data, &known) != nil {
		return nil
	}
	return &known
}

func (d disk) keepIndex(url string, known *index) {
	if d != "" {
		data, _ := json.Marshal(known) // Strings always encode.
		d.write("indexes", url, data)
		trim(filepath.Dir(d.path("indexes", url)), maxDiskBytes)
	}
}

func (d disk) archive(digest string) ([]byte, bool) {
	data, ok := d.read("archives", digest)
	if !ok || digestOf(data) != digest {
		return nil, false
	}
	_ = os.Chtimes(d.path("archives", digest), time.Time{}, time.Now())
	return data, true
}

func (d disk) keepArchive(digest string, data []byte) {
	if d != "" {
		d.write("archives", digest, data)
		trim(filepath.Dir(d.path("archives", digest)), maxDiskBytes)
	}
}

// trim removes the oldest files of a directory until the rest fit.
func trim(dir string, limit int64) {
	entries, _ := os.ReadDir(dir)
	var files []fs.FileInfo
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil {
			files = append(files, info)
		}
	}
	slices.SortFunc(files, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	for _, file := range files {
		if limit -= file.Size(); limit < 0 {
			_ = os.Remove(filepath.Join(dir, file.Name()))
		}
	}
}
