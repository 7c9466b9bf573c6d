package queue

import (
	"context"
	"time"
)

const pruneInterval = time.Hour

// Prune calls remove at each start and then hourly, on one replica, to delete what is older than
// keep. remove returns how much it deleted and is called until that is nothing, so it may work in
// batches. A keep of zero keeps everything. Call it before [Queue.Run].
func (q *Queue) Prune(
	name string, keep time.Duration, remove func(ctx context.Context, before time.Time) (int64, error),
) {
	if keep == 0 {
		return
	}
	kind := Kind[struct{}]{Name: "prune." + name, Attempts: 3, Timeout: 10 * time.Minute, Concurrency: 1}
	kind.Handle(q, func(ctx context.Context, _ Job[struct{}]) error {
		before := time.Now().Add(-keep)
		for {
			removed, err := remove(ctx, before)
			if err != nil || removed == 0 {
				return err
			}
			q.options.Logger.InfoContext(ctx, "removed old "+name, "count", removed)
		}
	})
	kind.Every(q, pruneInterval, struct{}{})
}
