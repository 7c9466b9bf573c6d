package github

import "github.com/signalbox-dev/signalbox/internal/platform/recent"

const (
	cacheBytes = 64 << 20
	// entryOverhead stands for an entry's key and bookkeeping.
	entryOverhead = 256
)

// objectCache holds what never changes: blobs and trees. Keys name the repository,
// so that knowing a SHA opens no other repository's file.
type objectCache = recent.Cache[objectKey, any]

type objectKey struct{ repo, kind, id string }

func newObjectCache() *objectCache { return recent.New[objectKey, any](cacheBytes) }

func cached[T any](s *Session, kind, id string) (value T, ok bool) {
	entry, _ := s.app.objects.Get(objectKey{s.repo.Key(), kind, id})
	value, ok = entry.(T)
	return value, ok
}

func (s *Session) remember(kind, id string, value any, bytes int) {
	s.app.objects.Add(objectKey{s.repo.Key(), kind, id}, value, bytes+entryOverhead)
}
