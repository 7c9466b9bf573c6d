package render

import (
	"container/list"
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/signalbox-dev/signalbox/internal/files/tree"
)

const (
	maxCacheBytes = 128 << 20
	// maxVariants is how many results are kept for one request, each from other files.
	maxVariants = 4
	// readBytes is about what remembering one read costs.
	readBytes = 96
)

// Cached returns a Runner that repeats a job only if something that it consulted has changed.
// It keeps the most recently used results, up to a fixed size, and no failure.
func Cached(runner Runner) Runner {
	return &cache{runner: runner, entries: map[cacheKey][]*list.Element{}}
}

// Once is Cached for the span of one check: it keeps failures too, so that a chart that runs into
// the deadline on the head does not do so again on the base.
func Once(runner Runner) Runner {
	return &cache{runner: runner, entries: map[cacheKey][]*list.Element{}, keepFailures: true}
}

type cacheKey [sha256.Size]byte

type cache struct {
	runner       Runner
	keepFailures bool

	mu      sync.Mutex
	entries map[cacheKey][]*list.Element
	recent  list.List
	bytes   int
}

// cacheEntry is a job's result and all that the job consulted.
type cacheEntry struct {
	key    cacheKey
	result []byte
	err    error

	reads  tree.Reads
	digest string
	asked  *questions
}

func (e *cacheEntry) size() int { return len(e.result) + readBytes*(len(e.reads)+1) }

func (c *cache) Run(ctx context.Context, job string, scope Scope, request []byte) ([]byte, error) {
	if scope.Files == nil {
		scope.Files = tree.Of(nil)
	}
	key := cacheKey(sha256.Sum256(slices.Concat([]byte(job+"\x00"), request)))
	for _, element := range c.candidates(key) {
		entry := element.Value.(*cacheEntry)
		if scope.Files.Digest(entry.reads) == entry.digest && entry.asked.stillHold(ctx, scope) {
			c.touch(element)
			scope.Files.Replay(entry.reads)
			return entry.result, entry.err
		}
	}
	entry := &cacheEntry{key: key, asked: &questions{}}
	watched := entry.asked.watch(scope)
	var recorder *tree.Recorder
	watched.Files, recorder = scope.Files.Record()
	entry.result, entry.err = c.runner.Run(ctx, job, watched, request)
	if ctx.Err() == nil && (entry.err == nil || c.keepFailures) {
		entry.reads = recorder.Reads()
		entry.digest = scope.Files.Digest(entry.reads)
		c.add(entry)
	}
	return entry.result, entry.err
}

func (c *cache) candidates(key cacheKey) []*list.Element {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.entries[key])
}

func (c *cache) touch(element *list.Element) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.recent.MoveToFront(element)
}

func (c *cache) add(entry *cacheEntry) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if variants := c.entries[entry.key]; len(variants) == maxVariants {
		c.remove(variants[0])
	}
	c.entries[entry.key] = append(c.entries[entry.key], c.recent.PushFront(entry))
	for c.bytes += entry.size(); c.bytes > maxCacheBytes; {
		c.remove(c.recent.Back())
	}
}

func (c *cache) remove(element *list.Element) {
	entry := c.recent.Remove(element).(*cacheEntry)
	c.bytes -= entry.size()
	c.entries[entry.key] = slices.DeleteFunc(c.entries[entry.key], func(e *list.Element) bool { return e == element })
	if len(c.entries[entry.key]) == 0 {
		delete(c.entries, entry.key)
	}
}

// questions are those that a job put to its scope other than reads, with the answers it got.
type questions struct {
	mu      sync.Mutex
	answers []answer
}

type answer struct {
	ask  func(context.Context, Scope) string
	then string
}

// watch returns a scope that notes the questions put to it.
func (q *questions) watch(scope Scope) Scope {
	return Scope{
		Program: scope.Program,
		Sources: SourcesFunc(func(ctx context.Context, source Source) (Fetched, error) {
			fetched, err := scope.Fetch(ctx, source)
			q.note(sumFetched(fetched, err), func(ctx context.Context, now Scope) string { return sumFetched(now.Fetch(ctx, source)) })
			return fetched, err
		}),
		ServedAPIs: func(ctx context.Context) ([]string, error) {
			apis, err := scope.APIs(ctx)
			q.note(sumAPIs(apis, err), func(ctx context.Context, now Scope) string { return sumAPIs(now.APIs(ctx)) })
			return apis, err
		},
	}
}

func (q *questions) note(then string, ask func(context.Context, Scope) string) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.answers = append(q.answers, answer{ask, then})
}

func (q *questions) stillHold(ctx context.Context, scope Scope) bool {
	q.mu.Lock()
	answers := q.answers
	q.mu.Unlock()
	return !slices.ContainsFunc(answers, func(a answer) bool { return a.ask(ctx, scope) != a.then })
}

func sumFetched(fetched Fetched, err error) string {
	if fetched.Digest == "" && fetched.Files != nil {
		// Files with no digest are known to be the same only while they are the very same tree.
		location, _ := fetched.Files.Export()
		return fmt.Sprint(location, fetched.Dir)
	}
	return fmt.Sprint(fetched.Digest, " ", fetched.Version, " ", fetched.Dir, " ", err)
}

func sumAPIs(apis []string, err error) string {
	return fmt.Sprintf("%x %v", sha256.Sum256([]byte(strings.Join(apis, " "))), err)
}
