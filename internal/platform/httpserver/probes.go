package httpserver

import (
	"context"
	"io"
	"log/slog"
	"net/http"
	"time"
)

const probeTimeout = 3 * time.Second

// AddProbes serves /healthz, which says that the process answers, and /readyz, which says that it
// can also store work. A database outage thus takes a replica out of service without restarting it.
func AddProbes(mux *http.ServeMux, ready func(context.Context) error, log *slog.Logger) {
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "ok\n") })
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithTimeout(r.Context(), probeTimeout)
		defer cancel()
		if err := ready(ctx); err != nil {
			// The cause names hosts and users, and anyone may ask.
			log.WarnContext(ctx, "not ready", "error", err)
			http.Error(w, "the database cannot store work; see the server's log", http.StatusServiceUnavailable)
			return
		}
		_, _ = io.WriteString(w, "ok\n")
	})
}
