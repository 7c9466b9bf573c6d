package setup

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/subtle"
	_ "embed"
	"errors"
	"html/template"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/signalbox-dev/signalbox/internal/platform/github"
	"github.com/signalbox-dev/signalbox/internal/platform/httpserver"
)

const (
	returnPath = "/registered"
	// lastPageGrace lets the browser have its last page. Its idle connections are cut afterwards.
	lastPageGrace = 2 * time.Second
)

//go:embed page.html
var pageHTML string

// page is what page.html shows: the form, the result or a problem.
type page struct {
	Setup
	Action, Encoded string
	Result          *Result
	Problem         string
}

// visit is the browser's way from our form to GitHub and back.
type visit struct {
	setup    Setup
	template *template.Template
	// state is in the form's address and comes back from GitHub. Whoever lacks it can do nothing here.
	state string
	end   context.CancelFunc

	mu     sync.Mutex
	result *Result
	err    error
}

// Serve leads a browser through the registration, until that is over or ctx ends. It tells
// announce the address to open.
func (s Setup) Serve(ctx context.Context, listener net.Listener, announce func(address string)) (Result, error) {
	layout, err := template.New("page").Parse(pageHTML)
	if err != nil {
		return Result{}, errors.Join(err, listener.Close())
	}
	ctx, end := context.WithCancel(ctx)
	defer end()
	v := &visit{setup: s, template: layout, state: rand.Text(), end: end}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /{$}", v.guarded(v.showForm))
	mux.HandleFunc("GET "+returnPath, v.guarded(v.comeBack))
	announce("http://" + listener.Addr().String() + "/?state=" + v.state)
	err = httpserver.Serve(ctx, listener, mux, lastPageGrace, slog.New(slog.DiscardHandler))

	// This waits for a conversion that is under way.
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.result != nil {
		return *v.result, nil
	}
	return Result{}, cmp.Or(v.err, err, errors.New(
		"stopped before GitHub sent the browser back; "+
			"if the App was created, run setup again within the hour with --code and the address at which the browser stopped"))
}

func (v *visit) guarded(handle func(*http.Request) (int, page)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		status, shown := http.StatusForbidden, page{
			Problem: "This address is not from this run of signalbox setup. Open the one that it printed.",
		}
		if subtle.ConstantTimeCompare([]byte(r.URL.Query().Get("state")), []byte(v.state)) == 1 {
			status, shown = handle(r)
		}
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		w.Header().Set("Content-Security-Policy", "default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'none'")
		w.Header().Set("Cache-Control", "no-store")
		w.WriteHeader(status)
		_ = v.template.Execute(w, shown) // The browser has gone, and the terminal says the same.
	}
}

func (v *visit) showForm(r *http.Request) (int, page) {
	// The browser's name for us holds through a forwarded port too.
	encoded, err := v.setup.Manifest.encode(v.setup.Server, "http://"+r.Host+returnPath)
	if err != nil {
		return http.StatusInternalServerError, page{Problem: err.Error()}
	}
	return http.StatusOK, page{
		Setup: v.setup, Action: v.setup.GitHub.FormURL(v.setup.Organization, v.state), Encoded: encoded,
	}
}

func (v *visit) comeBack(r *http.Request) (int, page) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.result != nil {
		return http.StatusOK, page{Result: v.result}
	}
	result, err := v.setup.Finish(r.Context(), r.URL.Query().Get("code"))
	switch {
	case errors.Is(err, errNoCode):
		return http.StatusBadRequest, page{
			Problem: "GitHub sent no code. Open the address that signalbox setup printed, and start again.",
		}
	case github.Temporary(err) && github.Status(err) != http.StatusUnauthorized:
		return http.StatusBadGateway, page{Problem: "Could not " + err.Error() + ", by reloading this page."}
	}
	v.end()
	if v.err = err; err != nil {
		return http.StatusBadGateway, page{Problem: err.Error()}
	}
	v.result = &result
	return http.StatusOK, page{Result: v.result}
}
