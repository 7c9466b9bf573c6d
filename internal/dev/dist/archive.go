package main

import (
	"archive/tar"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"
)

// entry is a file in a tar, or a directory if its name ends in a slash.
type entry struct {
	name  string
	mode  int64
	owner int
	// source is the file that has the content, and edit, if set, changes it on the way.
	source string
	edit   func([]byte) []byte
}

// writeArchive packs the binary with its notices, the manual, the App's manifest, the chart and the examples.
func writeArchive(to io.Writer, binary, version string) error {
	entries, err := filesUnder(".", "README.md", "LICENSE", "app.yml", "docs", "deploy/signalbox", "examples")
	if err != nil {
		return err
	}
	// The chart then asks for this release's image.
	appVersion := regexp.MustCompile(`(?m)^appVersion: .*$`)
	for i := range entries {
		if entries[i].name == "deploy/signalbox/Chart.yaml" {
			entries[i].edit = func(chart []byte) []byte {
				return appVersion.ReplaceAllLiteral(chart, fmt.Appendf(nil, "appVersion: %q", version))
			}
		}
	}
	return writeTarGz(to, append([]entry{
		{name: "signalbox", mode: 0o755, source: binary}, {name: noticesName, mode: 0o644, source: noticesOf(binary)},
	}, entries...))
}

// filesUnder lists the files below those of the paths in dir that exist.
func filesUnder(dir string, paths ...string) ([]entry, error) {
	var entries []entry
	for _, path := range paths {
		err := fs.WalkDir(os.DirFS(dir), path, func(name string, file fs.DirEntry, err error) error {
			if err == nil && file.Type().IsRegular() && !strings.HasSuffix(name, ".go") {
				entries = append(entries, entry{name: name, mode: 0o644, source: filepath.Join(dir, name)})
			}
			return err
		})
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	return entries, nil
}

func writeTarGz(to io.Writer, entries []entry) error {
	zipped := gzip.NewWriter(to)
	return errors.Join(writeTar(zipped, entries), zipped.Close())
}

// writeTar leaves out times and user names, so that the same files give the same bytes.
func writeTar(to io.Writer, entries []entry) error {
	archive := tar.NewWriter(to)
	for _, e := range entries {
		var content []byte
		if e.source != "" {
			var err error
			if content, err = os.ReadFile(e.source); err != nil {
				return err
			}
		}
		if e.edit != nil {
			content = e.edit(content)
		}
		// GNU tar warns of the zero time.
		header := &tar.Header{
			Name: e.name, Mode: e.mode, Uid: e.owner, Gid: e.owner, Size: int64(len(content)), ModTime: time.Unix(1, 0),
		}
		if err := archive.WriteHeader(header); err != nil {
			return err
		}
		if _, err := archive.Write(content); err != nil {
			return err
		}
	}
	return archive.Close()
}
