// Package local runs a check on this machine: it describes a checkout, its user's sources and the
// clusters that the user names to package predict.
package local

import (
	"context"
	"os"
	"path/filepath"
	"sync"

	"github.com/signalbox-dev/signalbox/internal/platform/oci"
	"github.com/signalbox-dev/signalbox/internal/predict"
	"github.com/signalbox-dev/signalbox/internal/predict/admission"
	"github.com/signalbox-dev/signalbox/internal/predict/bundle"
	"github.com/signalbox-dev/signalbox/internal/predict/images"
	"github.com/signalbox-dev/signalbox/internal/predict/layout"
	"github.com/signalbox-dev/signalbox/internal/predict/render"
	"github.com/signalbox-dev/signalbox/internal/predict/render/sources"
	"github.com/signalbox-dev/signalbox/internal/predict/results"
	"github.com/signalbox-dev/signalbox/internal/predict/worker"
)

// Options are what the user of a command has said.
type Options struct {
	// Cluster holds the settings of every cluster. Its Name, if set, picks the one to report on.
	layout.Cluster
	// App defaults to the repository's name, less "gitops-".
	App string
	// Policies are paths to read the policies from.
	Policies []string
	// Served, if set, asks a server for the policies and settings of an owner's cluster.
	Served func(ctx context.Context, owner, cluster string) (bundle.Bundle, error)
	// Owner defaults to that of the origin.
	Owner   string
	Offline bool
	// Checkouts stand for other repositories.
	Checkouts sources.Checkouts
}

// Tools are what a command renders, fetches and judges with. Templates run in workers, which can
// be stopped. Policies are the user's own choice and run in this process, which saves starting another.
type Tools struct {
	predict.Validator
	options   Options
	pool      *worker.Pool
	inWorkers bool
	sources   render.Sources
	images    images.Options
	// directories are those outside the repository that the user named as sources.
	directories []string
	// scratch stands in for the cache where there is no place for one.
	scratch string
}

// NewTools returns tools that render with runner or, if that is nil, in workers.
func NewTools(compile admission.Compile, runner render.Runner, options Options) *Tools {
	t := &Tools{options: options, directories: render.Directories(options.Schemas), inWorkers: runner == nil}
	cacheDir := t.cacheDir()
	var kept results.Store
	kept, err := results.OpenDisk(filepath.Join(cacheDir, "results"), results.MaxDiskBytes)
	if err != nil || t.scratch != "" {
		kept = results.NewMemory()
	}
	if t.pool = worker.NewPool(worker.Options{Compile: compile, Verdicts: kept}); t.inWorkers {
		runner = t.pool
	}
	t.Runner, t.Judges = render.Cached(runner, kept), t.pool
	t.images = images.Options{Kept: kept, Client: func() *oci.Client { return sources.AsUser(cacheDir).Registry }}
	session := sync.OnceValue(func() render.Sources {
		asUser := sources.AsUser(cacheDir)
		asUser.Offline, asUser.Directories = options.Offline, t.directories
		return options.Checkouts.Before(sources.New(asUser).Session())
	})
	t.sources = render.SourcesFunc(func(ctx context.Context, source render.Source) (render.Fetched, error) {
		return session().Fetch(ctx, source)
	})
	return t
}

func (t *Tools) cacheDir() string {
	dir := os.Getenv("SIGNALBOX_CACHE_DIR")
	if base, err := os.UserCacheDir(); dir == "" && err == nil {
		dir = filepath.Join(base, "signalbox")
	}
	if absolute, err := filepath.Abs(dir); dir != "" && err == nil && os.MkdirAll(absolute, 0o700) == nil {
		return absolute
	}
	t.scratch, _ = os.MkdirTemp("", "signalbox-")
	return t.scratch
}

// Warm starts a worker while the command finds out what to render.
func (t *Tools) Warm() {
	if t.inWorkers {
		t.pool.Warm()
	}
}

// ReadPolicies reads paths once, for every cluster. It is nil if there are none.
func (t *Tools) ReadPolicies(ctx context.Context, paths []string) predict.LoadPolicies {
	if len(paths) == 0 {
		return nil
	}
	reader := bundle.Local{Runner: t.Runner, Sources: t.sources, KubeVersion: t.options.KubeVersion}
	load := sync.OnceValues(func() (bundle.Bundle, error) { return reader.Load(ctx, paths...) })
	return func(context.Context, string) (bundle.Bundle, error) { return load() }
}

// Sources fetches as the command's user.
func (t *Tools) Sources() render.Sources { return t.sources }

// Close ends the workers.
func (t *Tools) Close() {
	t.pool.Close()
	if t.scratch != "" {
		_ = os.RemoveAll(t.scratch)
	}
}
