// Package logs lets a context carry log fields, such as a delivery's ID, to every line that its
// work writes, in this process and in the jobs that it queues.
package logs

import (
	"context"
	"io"
	"log/slog"
	"maps"
	"os"
	"slices"

	"golang.org/x/term"
)

type fieldsKey struct{}

// With returns a context whose log lines carry key and value.
func With(ctx context.Context, key, value string) context.Context {
	fields := map[string]string{}
	maps.Copy(fields, Fields(ctx))
	fields[key] = value
	return context.WithValue(ctx, fieldsKey{}, fields)
}

// Fields returns what With has added. The caller must not change the map.
func Fields(ctx context.Context) map[string]string {
	fields, _ := ctx.Value(fieldsKey{}).(map[string]string)
	return fields
}

// New returns a logger whose Context methods add the context's fields.
func New(handler slog.Handler) *slog.Logger { return slog.New(fieldHandler{handler}) }

// To returns such a logger in the format "json" or "text". With none, a terminal gets text.
func To(w io.Writer, format string, level slog.Level) *slog.Logger {
	options := &slog.HandlerOptions{Level: level}
	file, isFile := w.(*os.File)
	if format == "text" || format == "" && isFile && term.IsTerminal(int(file.Fd())) {
		return New(slog.NewTextHandler(w, options))
	}
	return New(slog.NewJSONHandler(w, options))
}

type fieldHandler struct{ slog.Handler }

func (h fieldHandler) Handle(ctx context.Context, record slog.Record) error {
	fields := Fields(ctx)
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		record.AddAttrs(slog.String(key, fields[key]))
	}
	return h.Handler.Handle(ctx, record)
}

func (h fieldHandler) WithAttrs(attrs []slog.Attr) slog.Handler {
	return fieldHandler{h.Handler.WithAttrs(attrs)}
}

func (h fieldHandler) WithGroup(name string) slog.Handler {
	return fieldHandler{h.Handler.WithGroup(name)}
}
