package queue

import (
	"context"
	"log/slog"
	"sync"
	"time"
)

// repeatGap is how long a message of River's is not repeated. In an outage every kind's poll fails
// each second.
const repeatGap = 10 * time.Second

// riverLogger passes on River's warnings, but not its running commentary.
func riverLogger(logger *slog.Logger) *slog.Logger {
	return slog.New(&quietHandler{Handler: logger.Handler()})
}

type quietHandler struct {
	slog.Handler
	// said maps a message to when it was last passed on.
	said sync.Map
}

func (h *quietHandler) Enabled(ctx context.Context, level slog.Level) bool {
	return level >= slog.LevelWarn && h.Handler.Enabled(ctx, level)
}

func (h *quietHandler) Handle(ctx context.Context, record slog.Record) error {
	if last, said := h.said.Load(record.Message); said && record.Time.Sub(last.(time.Time)) < repeatGap {
		return nil
	}
	h.said.Store(record.Message, record.Time)
	return h.Handler.Handle(ctx, record)
}
