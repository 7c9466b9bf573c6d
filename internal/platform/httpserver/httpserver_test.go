package httpserver_test

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/signalbox-dev/signalbox/internal/dev/testenv"
	"github.com/signalbox-dev/signalbox/internal/platform/httpserver"
)

var quiet = slog.New(slog.DiscardHandler)

func get(handler http.Handler, path string) (int, string) {
	reply := httptest.NewRecorder()
	handler.ServeHTTP(reply, httptest.NewRequest(http.MethodGet, path, nil))
	return reply.Code, reply.Body.String()
}

func TestADatabaseOutageEndsReadinessButNotHealth(t *testing.T) {
	mux := http.NewServeMux()
	var outage error
	httpserver.AddProbes(mux, func(context.Context) error { return outage }, quiet)
	if status, _ := get(mux, "/readyz"); status != http.StatusOK {
		t.Errorf("ready: %d", status)
	}
	outage = errors.New("dial db.internal")
	health, _ := get(mux, "/healthz")
	if status, body := get(mux, "/readyz"); health != http.StatusOK || status != http.StatusServiceUnavailable || strings.Contains(body, "db.internal") {
		t.Errorf("health: %d, ready: %d %s", health, status, body)
	}
}

func TestRequestsAreCountedByRouteAndAPanicIsAnError(t *testing.T) {
	mux, metrics := http.NewServeMux(), prometheus.NewRegistry()
	mux.HandleFunc("GET /things/{name}", func(http.ResponseWriter, *http.Request) { panic("hunter2") })
	mux.Handle("GET /metrics", promhttp.HandlerFor(metrics, promhttp.HandlerOpts{}))
	handler := httpserver.Observe(mux, metrics, quiet)
	for _, path := range []string{"/things/a", "/things/b"} {
		if status, body := get(handler, path); status != http.StatusInternalServerError || strings.Contains(body, "hunter2") {
			t.Errorf("%d %s", status, body)
		}
	}
	get(handler, "/nowhere")
	_, page := get(handler, "/metrics")
	for _, want := range []string{`_count{route="GET /things/{name}",status="500"} 2`, `_count{route="none",status="404"} 1`} {
		if !strings.Contains(page, want) {
			t.Errorf("no %s in\n%s", want, page)
		}
	}
}

func TestAStopWaitsForRequestsButOnlyForTheGracePeriod(t *testing.T) {
	for _, finishes := range []bool{true, false} {
		listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		ctx, stop := context.WithCancel(t.Context())
		grace := time.Millisecond
		if finishes {
			grace = testenv.Patience
		}
		stopped := make(chan error)
		go func() {
			stopped <- httpserver.Serve(ctx, listener, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				stop()
				if !finishes {
					<-r.Context().Done()
				}
				time.Sleep(50 * time.Millisecond)
				if r.Context().Err() == nil {
					_, _ = io.WriteString(w, "whole")
				}
			}), grace, quiet)
		}()
		var body []byte
		if reply, err := http.Get("http://" + listener.Addr().String()); err == nil {
			body, _ = io.ReadAll(reply.Body)
			_ = reply.Body.Close()
		}
		if err := <-stopped; err != nil || (string(body) == "whole") != finishes {
			t.Errorf("finishes: %t, body %q, stopped with %v", finishes, body, err)
		}
	}
}
