package cli

import (
	"context"
	"os"
	"path/filepath"
	"sync"

	"github.com/signalbox-dev/signalbox/internal/predict"
	"github.com/signalbox-dev/signalbox/internal/predict/render"
	"github.com/signalbox-dev/signalbox/internal/predict/render/sources"
	"github.com/signalbox-dev/signalbox/internal/predict/worker"
)

// toolbox is what a command renders, fetches and judges with. Templates run in workers, which can
// be stopped. Policies are the user's own choice and run in this process, which saves starting another.
type toolbox struct {
	pool    *worker.Pool
	runner  render.Runner
	sources render.Sources
	// directories are those outside the repository that the user named as sources.
	directories []string
	// scratch stands in for the cache where there is no place for one.
	scratch string
}

func newToolbox(engines Engines, offline bool) *toolbox {
	t := &toolbox{pool: worker.NewPool(worker.Options{Compile: engines.Compile}), runner: engines.Runner}
	if t.runner == nil {
		t.runner = t.pool
	}
	session := sync.OnceValue(func() render.Sources {
		options := sources.AsUser(t.cacheDir())
		options.Offline, options.Directories = offline, t.directories
		return sources.New(options).Session()
	})
	t.sources = render.SourcesFunc(func(ctx context.Context, source render.Source) (render.Fetched, error) {
		return session().Fetch(ctx, source)
	})
	return t
}

func (t *toolbox) cacheDir() string {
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

// warm starts a worker while the command finds out what to render.
func (t *toolbox) warm() {
	if pool, ok := t.runner.(*worker.Pool); ok {
		pool.Warm()
	}
}

func (t *toolbox) validator(progress *progress) predict.Validator {
	return predict.Validator{Runner: countingRunner{t.runner, progress}, Judges: t.pool}
}

func (t *toolbox) close() {
	t.pool.Close()
	if t.scratch != "" {
		_ = os.RemoveAll(t.scratch)
	}
}
