package predict

import (
	"context"
	"fmt"
	"sync/atomic"

	"github.com/signalbox-dev/signalbox/internal/predict/render"
)

// maxRenderedBytes bounds what all the renders of one commit may make this process hold.
const maxRenderedBytes = 256 << 20

// budget is a Runner that fails once its jobs have returned too much.
type budget struct {
	runner render.Runner
	spent  atomic.Int64
}

func (b *budget) Run(ctx context.Context, job string, scope render.Scope, request []byte) ([]byte, error) {
	if err := b.exceeded(); err != nil {
		return nil, err
	}
	result, err := b.runner.Run(ctx, job, scope, request)
	b.spent.Add(int64(len(result)))
	return result, err
}

func (b *budget) exceeded() error {
	if b.spent.Load() > maxRenderedBytes {
		const fix = "look for a template that prints too much, or split it"
		return fmt.Errorf("the repository renders to more than %d MiB; %s", maxRenderedBytes>>20, fix)
	}
	return nil
}
