package tree_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"strings"
	"testing"

	"github.com/signalbox-dev/signalbox/internal/files/tree"
)

// archiveOf leaves out the content of an entry that claims more than a byte.
func archiveOf(headers ...tar.Header) []byte {
	var packed bytes.Buffer
	zipper := gzip.NewWriter(&packed)
	writer := tar.NewWriter(zipper)
	for _, header := range headers {
		_ = writer.WriteHeader(&header)
		_, _ = writer.Write([]byte("x"))
	}
	_, _ = writer.Close(), zipper.Close()
	return packed.Bytes()
}

func TestUnpack(t *testing.T) {
	files, size, err := tree.Unpack(archiveOf(
		tar.Header{Name: "./", Typeflag: tar.TypeDir}, tar.Header{Name: "./a/b", Size: 1},
		tar.Header{Name: "out", Typeflag: tar.TypeSymlink, Linkname: "../b"},
	))
	if err != nil || size != 1 || string(must(files.ReadFile("a/b"))) != "x" {
		t.Fatalf("got %d bytes, %v", size, err)
	}
	if _, err := files.ReadFile("out"); !errors.Is(err, tree.ErrOutside) {
		t.Errorf("a symlink out of the archive: got %v", err)
	}
	for want, archive := range map[string][]byte{
		"not a .tar.gz":       []byte("<html>"),
		"not a path inside":   archiveOf(tar.Header{Name: "../b", Size: 1}),
		"more than 100 MiB":   archiveOf(tar.Header{Name: "huge", Size: 1 << 40}),
		"damaged":             archiveOf(tar.Header{Name: "cut", Size: 10}),
		"file and a director": archiveOf(tar.Header{Name: "a", Size: 1}, tar.Header{Name: "a/b", Size: 1}),
	} {
		if _, _, err := tree.Unpack(archive); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func FuzzUnpack(f *testing.F) {
	f.Add(archiveOf(tar.Header{Name: "a/b", Size: 1}, tar.Header{Name: "c", Typeflag: tar.TypeSymlink, Linkname: "a"}))
	f.Fuzz(func(t *testing.T, archive []byte) {
		files, size, err := tree.Unpack(archive)
		if err != nil {
			return
		}
		_ = files.Walk(".", func(name string, entry tree.Entry) error {
			if data, err := files.ReadFile(name); entry.Kind == tree.Regular && (err != nil || len(data) > size) {
				t.Errorf("%q is listed, and gives %d bytes, %v", name, len(data), err)
			}
			return nil
		})
	})
}
