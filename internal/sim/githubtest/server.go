// Package githubtest is a stateful fake GitHub for tests and the demo. Its repositories are git
// object stores in memory. It verifies the App's signature, holds tokens to their scope, pages
// its lists, keeps GitHub's size limits and sends signed webhooks.
//
// One lock guards all state. Exported methods take it; route handlers and unexported methods run under it.
package githubtest

import (
	"context"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"maps"
	"net"
	"net/http"
	"reflect"
	"sync"
	"time"
)

// Options change the fake from its defaults.
type Options struct {
	// Enterprise serves the API below /api/v3 only, as an Enterprise Server does.
	Enterprise bool
	// Permissions and Events are the App's. If nil, it has them all.
	Permissions map[string]string
	Events      []string
	// TreeEntries is where a recursive tree is truncated; 100,000 if zero.
	TreeEntries int
	// DiffFiles, if set, is how many files a comparison may have before GitHub gives up on its diff.
	DiffFiles int
	// PageSize is the most that a page holds; 100 if zero.
	PageSize int
	// Observe sees each request and its reply, except those that a Fault answers.
	Observe func(Exchange)
}

// The App that the fake knows.
const (
	AppID   = 4242
	AppSlug = "signalbox"
	// Bot is the login under which the App acts.
	Bot = AppSlug + "[bot]"
)

// Server is one fake GitHub, on a loopback port.
type Server struct {
	// URL is what to pass as --github-url.
	URL string

	options Options
	api     string
	mux     *http.ServeMux
	http    *http.Server
	routes  []string
	stop    context.CancelFunc

	mu            sync.Mutex
	lastID        int64
	key           *rsa.PrivateKey
	installations []*installation
	repos         map[string]*Repo
	tokens        map[string]*Token
	minted        []*Token
	requests      map[string]int
	cost          Cost
	faults        []*Fault
	hooks         hooks
	people        people
	otherApps     map[int64]OtherApp
	lag           tokenLag
	refWatchers   []func(r *Repo, ref, before, after string)
}

// extensions add routes to every server. A file registers its own from init, with extend.
var extensions []func(*Server)

func extend(add func(*Server)) { extensions = append(extensions, add) }

// sharedKey spares each server the search for primes.
var sharedKey = sync.OnceValues(newKey)

func newKey() (*rsa.PrivateKey, error) { return rsa.GenerateKey(rand.Reader, 2048) }

// Start serves a fake GitHub with no repositories, until Close.
func Start(options Options) (*Server, error) {
	key, err := sharedKey()
	if err != nil {
		return nil, fmt.Errorf("make the fake App's key: %w", err)
	}
	ctx, stop := context.WithCancel(context.Background())
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		stop()
		return nil, fmt.Errorf("start the fake GitHub: %w", err)
	}
	s := &Server{
		URL: "http://" + listener.Addr().String(), options: options, mux: http.NewServeMux(), stop: stop, key: key,
		repos: map[string]*Repo{}, tokens: map[string]*Token{}, requests: map[string]int{},
	}
	if options.Enterprise {
		s.api = "/api/v3"
	}
	s.mux.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) { notFound().write(w) })
	for _, add := range extensions {
		add(s)
	}
	s.hooks.wake = make(chan struct{}, 1)
	s.http = &http.Server{Handler: s.mux, ReadHeaderTimeout: time.Minute}
	go func() { _ = s.http.Serve(listener) }()
	go s.deliverQueued(ctx)
	return s, nil
}

// Close stops the server.
func (s *Server) Close() {
	s.stop()
	_ = s.http.Close()
}

// PrivateKey returns the App's key, in PEM.
func (s *Server) PrivateKey() []byte {
	defer s.lock()()
	return s.keyPEM()
}

func (s *Server) keyPEM() []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(s.key)})
}

// RotateKey gives the App a new key and refuses the old one from now on.
func (s *Server) RotateKey() error {
	key, err := newKey()
	if err != nil {
		return err
	}
	defer s.lock()()
	s.key = key
	return nil
}

// Routes lists what the server answers, as "METHOD /path/{parameter}".
func (s *Server) Routes() []string { return s.routes }

// Requests counts the requests so far, by route.
func (s *Server) Requests() map[string]int {
	defer s.lock()()
	return maps.Clone(s.requests)
}

// RequestCount counts all requests so far.
func (s *Server) RequestCount() (total int) {
	for _, count := range s.Requests() {
		total += count
	}
	return total
}

// lock is used as `defer s.lock()()`.
func (s *Server) lock() (unlock func()) {
	s.mu.Lock()
	return s.mu.Unlock
}

func (s *Server) nextID() int64 {
	s.lastID++
	return 1000 + s.lastID
}

// stateOf gives a file of this package its own state in a repository, zero at first.
func stateOf[State any](r *Repo) *State {
	key := reflect.TypeFor[State]()
	if r.states[key] == nil {
		r.states[key] = new(State)
	}
	return r.states[key].(*State)
}

// must is for errors that only a wrong use of the fake can cause, such as naming an absent commit.
func must[T any](value T, err error) T {
	if err != nil {
		panic(fmt.Errorf("githubtest: %w", err))
	}
	return value
}
