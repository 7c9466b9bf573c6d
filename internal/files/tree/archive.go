package tree

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"path"
)

// MaxArchiveBytes is how much an archive may unpack to.
const MaxArchiveBytes = 100 << 20

// Unpack returns the tree of a gzipped tar archive, and the bytes that it holds.
func Unpack(archive []byte) (*Tree, int, error) {
	unzipped, err := gzip.NewReader(bytes.NewReader(archive))
	if err != nil {
		return nil, 0, fmt.Errorf("not a .tar.gz archive: %w", err)
	}
	limited := &io.LimitedReader{R: unzipped, N: MaxArchiveBytes}
	files, size, err := readTar(tar.NewReader(limited))
	if limited.N == 0 || size > MaxArchiveBytes {
		return nil, 0, fmt.Errorf("the archive unpacks to more than %d MiB", MaxArchiveBytes>>20)
	}
	if err != nil {
		return nil, 0, fmt.Errorf("the archive is damaged: %w", err)
	}
	unpacked, err := Snapshot(files)
	return unpacked, int(size), err
}

// readTar stops early at a size over the limit, which a sparse file can claim in a few bytes.
func readTar(reader *tar.Reader) (files map[string]File, size int64, err error) {
	files = map[string]File{}
	for {
		header, err := reader.Next()
		if errors.Is(err, io.EOF) {
			return files, size, nil
		}
		if err != nil {
			return nil, size, err
		}
		switch name := path.Clean(header.Name); header.Typeflag {
		case tar.TypeSymlink:
			files[name] = File{Kind: Symlink, Data: []byte(header.Linkname)}
		case tar.TypeReg:
			if size += min(header.Size, MaxArchiveBytes+1); size > MaxArchiveBytes {
				return nil, size, nil
			}
			data := make([]byte, header.Size)
			if _, err := io.ReadFull(reader, data); err != nil {
				return nil, size, err
			}
			files[name] = File{Data: data}
		}
	}
}
