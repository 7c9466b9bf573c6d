package github

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/signalbox-dev/signalbox/internal/files/tree"
)

const (
	// One query asks for up to textsPerQuery files and, where their sizes are known, textBytesPerQuery.
	textsPerQuery     = 50
	textBytesPerQuery = 512 << 10
)

// gitObject is a blob or a commit. GitHub gives no text for a binary file, and cuts a long one short.
type gitObject struct {
	ByteSize *int64
	Text     string
	Tree     struct{ OID string }
}

// objects looks up several ids in one query, and keeps each text that matches its id. What GitHub
// has not answered for is zero.
func (s *Session) objects(ctx context.Context, ids []string) []gitObject {
	var parameters, fields strings.Builder
	variables := map[string]any{}
	for i, id := range ids {
		variables[alias(i)] = id
		_, _ = fmt.Fprintf(&parameters, ", $%s: GitObjectID!", alias(i))
		_, _ = fmt.Fprintf(&fields,
			"%s: object(oid: $%[1]s) { ... on Blob { byteSize text } ... on Commit { tree { oid } } }\n", alias(i))
	}
	const query = "query Objects($owner: String!, $name: String!%s) { repository(owner: $owner, name: $name) {\n%s} }"
	found, reply := make([]gitObject, len(ids)), map[string]gitObject{}
	if !s.shortcut(ctx, fmt.Sprintf(query, &parameters, &fields), variables, &reply) {
		return found
	}
	for i, id := range ids {
		found[i] = reply[alias(i)]
		if content := []byte(found[i].Text); tree.BlobID(content) == id {
			s.remember("blob", id, content, len(content))
		}
	}
	return found
}

func alias(index int) string { return fmt.Sprint("o", index) }

// fetchWithNeighbours fills the cache with a file and the small ones that follow it and are missing too.
func (b *blobSource) fetchWithNeighbours(ctx context.Context, wanted treeEntry) {
	b.batching.Lock()
	defer b.batching.Unlock()
	_, known := cached[[]byte](b.session, "blob", wanted.SHA)
	first := slices.Index(b.entries, wanted)
	if known || first < 0 || b.batched[wanted.SHA] || wanted.Size > textBytesPerQuery {
		return
	}
	if b.batched == nil {
		b.batched = map[string]bool{}
	}
	var ids []string
	for i, room := 0, int64(textBytesPerQuery); i < len(b.entries) && len(ids) < textsPerQuery; i++ {
		entry := b.entries[(first+i)%len(b.entries)]
		if entry.Size > room || entry.kind() == tree.Submodule || b.batched[entry.SHA] {
			continue
		}
		if _, known := cached[[]byte](b.session, "blob", entry.SHA); !known {
			ids, room, b.batched[entry.SHA] = append(ids, entry.SHA), room-entry.Size, true
		}
	}
	b.misses.Add(1)
	b.session.objects(ctx, ids)
}
