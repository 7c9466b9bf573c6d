package sources

import (
	"bytes"
	"compress/flate"
	"fmt"
	"io"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/storage/memory"

	"github.com/signalbox-dev/signalbox/internal/files/tree"
)

const (
	// maxUnpackedBytes is how much a fetched commit may hold. A catalogue of schemas has hundreds of megabytes.
	maxUnpackedBytes = 1 << 30
	// compressAbove is the size from which a file is worth compressing.
	compressAbove = 4 << 10
)

// boundedStorage keeps large files compressed, and ends a fetch that brings too much.
type boundedStorage struct {
	*memory.Storage
	bytes, unpacked int64
	compressor      *flate.Writer
}

func (s *boundedStorage) SetEncodedObject(encoded plumbing.EncodedObject) (plumbing.Hash, error) {
	held := encoded.Size()
	if s.unpacked += held; encoded.Type() == plumbing.BlobObject && held > compressAbove {
		small, err := s.compress(encoded)
		if err != nil {
			return plumbing.ZeroHash, err
		}
		encoded, held = small, int64(len(small.data))
	}
	if s.bytes += held; s.bytes > maxDownloadBytes || s.unpacked > maxUnpackedBytes {
		const format = "it is larger than %d MiB, or %d MiB unpacked; publish what is needed of it to a registry"
		return plumbing.ZeroHash, fmt.Errorf(format, maxDownloadBytes>>20, maxUnpackedBytes>>20)
	}
	return s.Storage.SetEncodedObject(encoded)
}

func (s *boundedStorage) compress(blob plumbing.EncodedObject) (*compressedBlob, error) {
	reader, err := blob.Reader()
	if err != nil {
		return nil, err
	}
	defer func() { _ = reader.Close() }()
	if s.compressor == nil {
		s.compressor, _ = flate.NewWriter(nil, flate.BestSpeed) // Only an unknown level is refused.
	}
	var data bytes.Buffer
	s.compressor.Reset(&data)
	if _, err = io.Copy(s.compressor, reader); err == nil {
		err = s.compressor.Close()
	}
	return &compressedBlob{hash: blob.Hash(), size: blob.Size(), data: bytes.Clone(data.Bytes())}, err
}

func (s *boundedStorage) blob(hash plumbing.Hash) ([]byte, error) {
	encoded, err := s.EncodedObject(plumbing.BlobObject, hash)
	if err != nil {
		return nil, err
	}
	if encoded.Size() > tree.MaxFileBytes {
		return nil, fmt.Errorf("a file is larger than %d MiB; split it", tree.MaxFileBytes>>20)
	}
	reader, err := encoded.Reader()
	if err != nil {
		return nil, err
	}
	defer func() { _ = reader.Close() }()
	return io.ReadAll(reader)
}

// compressedBlob is a stored object, and so is only read.
type compressedBlob struct {
	plumbing.EncodedObject
	hash plumbing.Hash
	size int64
	data []byte
}

func (b *compressedBlob) Hash() plumbing.Hash     { return b.hash }
func (*compressedBlob) Type() plumbing.ObjectType { return plumbing.BlobObject }
func (b *compressedBlob) Size() int64             { return b.size }

func (b *compressedBlob) Reader() (io.ReadCloser, error) {
	return flate.NewReader(bytes.NewReader(b.data)), nil
}
