package render

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/signalbox-dev/signalbox/internal/files/tree"
	"github.com/signalbox-dev/signalbox/internal/predict/results"
)

// maxVariants is how many ways of consulting its scope are remembered for one request.
const maxVariants = 4

// Cached returns a Runner that repeats a job only if something that it consulted has changed.
// It keeps no failure.
func Cached(runner Runner, store results.Store) Runner { return &cache{runner: runner, store: store} }

// Once is Cached for the span of one check: it keeps failures too, so that a chart that runs into
// the deadline on the head does not do so again on the base.
func Once(runner Runner) Runner {
	return &cache{runner: runner, store: results.NewMemory(), failures: &sync.Map{}}
}

// cache keeps two things for a job: under its request, what runs of it have consulted; and under the
// request and the answers to all that, the result.
type cache struct {
	runner   Runner
	store    results.Store
	failures *sync.Map
}

// consulted is what a job asked of its scope.
type consulted struct {
	Reads   tree.Reads `json:"reads"`
	Sources []Source   `json:"sources,omitempty"`
	APIs    bool       `json:"apis,omitempty"`
}

func (c *cache) Run(ctx context.Context, job string, scope Scope, request []byte) ([]byte, error) {
	if scope.Files == nil {
		scope.Files = tree.Of(nil)
	}
	requested := results.Key{}.With("render", job, string(request))
	var variants []consulted
	if data, found := c.store.Get(requested); found && json.Unmarshal(data, &variants) != nil {
		variants = nil
	}
	for _, variant := range variants {
		if key, keeps := c.keyOf(ctx, requested, variant, scope); keeps {
			if result, found, err := c.recall(key); found {
				scope.Files.Replay(variant.Reads)
				return result, err
			}
		}
	}
	watched, asked := watch(scope)
	result, err := c.runner.Run(ctx, job, watched, request)
	if ctx.Err() != nil || err != nil && c.failures == nil {
		return result, err
	}
	variant := asked()
	key, keeps := c.keyOf(ctx, requested, variant, scope)
	switch {
	case !keeps:
		return result, err
	case err != nil:
		c.failures.Store(key, err)
	default:
		c.store.Put(key, result)
	}
	if !slices.ContainsFunc(variants, variant.equals) {
		variants = slices.Insert(variants[:min(len(variants), maxVariants-1)], 0, variant)
		data, _ := json.Marshal(variants) // Text always encodes.
		c.store.Put(requested, data)
	}
	return result, err
}

func (c *cache) recall(key results.Key) (result []byte, found bool, err error) {
	if result, found = c.store.Get(key); !found && c.failures != nil {
		if failure, failed := c.failures.Load(key); failed {
			return nil, true, failure.(error)
		}
	}
	return result, found, nil
}

// keyOf sums up what a scope answers to the questions that a job once asked. The scope answers the
// same throughout a check, so this is also what the job was told.
func (c *cache) keyOf(ctx context.Context, key results.Key, asked consulted, scope Scope) (_ results.Key, keeps bool) {
	key = key.With(scope.Files.Digest(asked.Reads))
	for _, source := range asked.Sources {
		fetched, err := scope.Fetch(ctx, source)
		if fetched.Digest == "" && fetched.Files != nil {
			// Files with no digest are known to be the same only while they are the very same tree.
			if c.failures == nil {
				return key, false
			}
			location, _ := fetched.Files.Export()
			fetched.Digest = fmt.Sprint(location)
		}
		key = key.With(source.String(), fetched.Digest, fetched.Version, fetched.Dir, fetched.View, fmt.Sprint(err))
	}
	if asked.APIs {
		apis, err := scope.APIs(ctx)
		key = key.With(strings.Join(apis, " "), fmt.Sprint(err))
	}
	return key, true
}

func (c consulted) equals(other consulted) bool {
	return c.APIs == other.APIs && slices.Equal(c.Reads, other.Reads) && slices.Equal(c.Sources, other.Sources)
}

// watch returns a scope that notes what is asked of it, and a function that tells.
func watch(scope Scope) (Scope, func() consulted) {
	var mu sync.Mutex
	var asked consulted
	note := func(change func()) {
		mu.Lock()
		defer mu.Unlock()
		change()
	}
	watched := scope
	var recorder *tree.Recorder
	watched.Files, recorder = scope.Files.Record()
	watched.Sources = SourcesFunc(func(ctx context.Context, source Source) (Fetched, error) {
		note(func() {
			if !slices.Contains(asked.Sources, source) {
				asked.Sources = append(asked.Sources, source)
			}
		})
		return scope.Fetch(ctx, source)
	})
	watched.ServedAPIs = func(ctx context.Context) ([]string, error) {
		note(func() { asked.APIs = true })
		return scope.APIs(ctx)
	}
	return watched, func() (all consulted) {
		note(func() { all = asked })
		all.Reads = recorder.Reads()
		return all
	}
}
