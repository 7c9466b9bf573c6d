package github

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/signalbox-dev/signalbox/internal/files/tree"
)

const (
	rawMediaType = "application/vnd.github.raw+json"
	maxBlobBytes = 32 << 20
	// blobsBeforeArchive requests are spent on a commit's files before one on its archive, and one more for
	// each bytesPerRequest that the commit holds.
	blobsBeforeArchive = 8
	bytesPerRequest    = 1 << 20
	// An archive is used for a commit of up to maxArchivedBytes. Of its files, those of up to
	// maxKeptFile are kept, until they add up to maxKeptBytes.
	maxArchivedBytes = 256 << 20
	maxKeptFile      = 1 << 20
	maxKeptBytes     = cacheBytes / 2
)

// blobSource reads the files of one commit.
type blobSource struct {
	session *Session
	commit  string
	entries []treeEntry
	bytes   int64
	misses  atomic.Int64
	archive sync.Once
	// batched are the ids that a query has asked for.
	batching sync.Mutex
	batched  map[string]bool
}

func (b *blobSource) read(ctx context.Context, entry treeEntry) ([]byte, error) {
	if content, ok := cached[[]byte](b.session, "blob", entry.SHA); ok || entry.SHA == tree.BlobID(nil) {
		return content, nil
	}
	if b.misses.Load() >= blobsBeforeArchive+b.bytes/bytesPerRequest && b.bytes <= maxArchivedBytes {
		b.archive.Do(func() { b.prefetch(ctx) })
	}
	b.fetchWithNeighbours(ctx, entry)
	if content, ok := cached[[]byte](b.session, "blob", entry.SHA); ok {
		return content, nil
	}
	b.misses.Add(1)
	content, err := b.fetch(ctx, entry)
	if err != nil {
		return nil, fmt.Errorf("read %s from %s: %w", entry.Path, b.session.repo, err)
	}
	b.session.remember("blob", entry.SHA, content, len(content))
	return content, nil
}

func (b *blobSource) fetch(ctx context.Context, entry treeEntry) ([]byte, error) {
	if entry.Size > maxBlobBytes {
		return nil, fmt.Errorf("the file is %w: over %d MiB; split it", ErrTooLarge, maxBlobBytes>>20)
	}
	if entry.Size > maxKeptFile {
		// A reply is held several times over while it is read.
		select {
		case b.session.app.largeBlob <- struct{}{}:
			defer func() { <-b.session.app.largeBlob }()
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
	request, err := b.session.rest.NewRequest(http.MethodGet, b.session.path("git/blobs/%s", escapePath(entry.SHA)), nil)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Accept", rawMediaType)
	var body bytes.Buffer
	if _, err := b.session.do(ctx, request, &body); err != nil {
		return nil, err
	}
	if tree.BlobID(body.Bytes()) == entry.SHA {
		return body.Bytes(), nil
	}
	// A proxy may pass over the media type. What does not decode fails the test of its id.
	var blob struct{ Content, Encoding string }
	_ = json.Unmarshal(body.Bytes(), &blob)
	content, _ := base64.StdEncoding.DecodeString(blob.Content)
	if blob.Encoding == "utf-8" {
		content = []byte(blob.Content)
	}
	if tree.BlobID(content) != entry.SHA {
		return nil, b.session.trouble.Note(incomplete("content that matches the blob's id"))
	}
	return content, nil
}

// prefetch fills the cache from the commit's archive, in one request. The tree stays the authority:
// what .gitattributes has dropped or altered, or a failure here has left out, is fetched by its id.
func (b *blobSource) prefetch(ctx context.Context) {
	wanted := map[string]string{}
	for _, entry := range b.entries {
		if _, known := cached[[]byte](b.session, "blob", entry.SHA); !known && entry.Size <= maxKeptFile {
			wanted[entry.Path] = entry.SHA
		}
	}
	var packed bytes.Buffer
	if b.session.Noting(nil).get(ctx, b.session.path("tarball/%s", b.commit), &packed) != nil {
		return
	}
	readArchive(&packed, wanted, func(id string, content []byte) { b.session.remember("blob", id, content, len(content)) })
}

// readArchive passes on the text files of a tarball whose content has the id wanted for their path.
func readArchive(packed io.Reader, wanted map[string]string, keep func(id string, content []byte)) {
	unpacked, err := gzip.NewReader(packed)
	if err != nil {
		return
	}
	archive := tar.NewReader(io.LimitReader(unpacked, 2*maxArchivedBytes))
	for kept := 0; kept < maxKeptBytes; {
		header, err := archive.Next()
		if err != nil {
			return
		}
		_, name, _ := strings.Cut(header.Name, "/")
		if wanted[name] == "" || header.Size < 0 || header.Size > maxKeptFile {
			continue
		}
		content := []byte(header.Linkname)
		if header.Typeflag != tar.TypeSymlink {
			content = make([]byte, header.Size)
			_, _ = io.ReadFull(archive, content) // A short read fails the next test.
		}
		if tree.BlobID(content) == wanted[name] && !bytes.Contains(content, []byte{0}) {
			keep(wanted[name], content)
			kept += len(content)
		}
	}
}
