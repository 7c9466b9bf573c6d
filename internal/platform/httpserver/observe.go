package httpserver

import (
	"cmp"
	"log/slog"
	"net/http"
	"runtime/debug"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

// Observe counts, times and logs the requests of a mux, and answers a panic with status 500.
func Observe(mux *http.ServeMux, metrics prometheus.Registerer, log *slog.Logger) http.Handler {
	seconds := promauto.With(metrics).NewHistogramVec(prometheus.HistogramOpts{
		Name:    "signalbox_http_request_seconds",
		Help:    "Time to answer a request, by route and status.",
		Buckets: []float64{.001, .005, .01, .025, .05, .1, .25, 1, 2.5, 10},
	}, []string{"route", "status"})
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		began := time.Now()
		reply := &statusRecorder{ResponseWriter: w}
		defer func() {
			// The pattern, unlike the path, holds nothing of the caller's choosing.
			route := cmp.Or(r.Pattern, "none")
			if cause := recover(); cause != nil {
				log.ErrorContext(r.Context(), "request panicked", "route", route, "panic", cause, "stack", string(debug.Stack()))
				if reply.status != 0 {
					// Half a reply must not pass for a whole one.
					panic(http.ErrAbortHandler)
				}
				http.Error(reply, "internal error; see the server's log", http.StatusInternalServerError)
			}
			status, took := cmp.Or(reply.status, http.StatusOK), time.Since(began)
			seconds.WithLabelValues(route, strconv.Itoa(status)).Observe(took.Seconds())
			log.DebugContext(r.Context(), "request", "route", route, "status", status, "seconds", took.Seconds())
		}()
		mux.ServeHTTP(reply, r)
	})
}

type statusRecorder struct {
	http.ResponseWriter
	status int
}

func (r *statusRecorder) WriteHeader(status int) {
	r.status = status
	r.ResponseWriter.WriteHeader(status)
}

func (r *statusRecorder) Write(data []byte) (int, error) {
	r.status = cmp.Or(r.status, http.StatusOK)
	return r.ResponseWriter.Write(data)
}

// Unwrap lets http.ResponseController reach the connection.
func (r *statusRecorder) Unwrap() http.ResponseWriter { return r.ResponseWriter }
