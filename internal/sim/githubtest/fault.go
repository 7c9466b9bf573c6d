package githubtest

import (
	"cmp"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync"
)

// Fault makes some requests fail or wait.
type Fault struct {
	// Match is a method, a part of the path and query, or both with a space between; empty matches all.
	Match string
	// Times is how many requests it strikes; zero is all. With Rate, each is struck by that chance.
	Times int
	Rate  float64
	// Status, Header and Body are the reply. The status is 502 if zero, and the body an HTML page if empty.
	Status int
	Header http.Header
	Body   string
	// LoseReply lets the request take effect before the fault answers it.
	LoseReply bool

	held, release chan struct{}
	struck        int
}

// Inject adds a fault and returns what lifts it.
func (s *Server) Inject(fault Fault) (lift func()) {
	defer s.lock()()
	s.faults = append(s.faults, &fault)
	return func() {
		defer s.lock()()
		s.faults = slices.DeleteFunc(s.faults, func(f *Fault) bool { return f == &fault })
	}
}

// Hold stalls the next request that matches, as in Fault, until release. Arrived closes when it has come.
func (s *Server) Hold(match string) (arrived <-chan struct{}, release func()) {
	fault := Fault{Match: match, Times: 1, held: make(chan struct{}), release: make(chan struct{})}
	s.Inject(fault)
	return fault.held, sync.OnceFunc(func() { close(fault.release) })
}

// count notes a request and returns the fault that strikes it, if any.
func (s *Server) count(route string, r *http.Request) *Fault {
	defer s.lock()()
	s.requests[route]++
	for _, fault := range s.faults {
		armed := fault.matches(r) && (fault.Times == 0 || fault.struck < fault.Times)
		if armed && (fault.Rate == 0 || rand.Float64() < fault.Rate) {
			fault.struck++
			return fault
		}
	}
	return nil
}

func (f *Fault) matches(r *http.Request) bool {
	if method, part, found := strings.Cut(f.Match, " "); found {
		return method == r.Method && strings.Contains(r.URL.RequestURI(), part)
	}
	return f.Match == r.Method || strings.Contains(r.URL.RequestURI(), f.Match)
}

// before reports whether the fault has dealt with the request.
func (f *Fault) before(w http.ResponseWriter, r *http.Request) bool {
	switch {
	case f == nil || f.LoseReply:
		return false
	case f.held == nil:
		f.answer(w)
		return true
	}
	close(f.held)
	select {
	case <-f.release:
		return false
	case <-r.Context().Done():
		return true
	}
}

func (f *Fault) after(w http.ResponseWriter) bool {
	if f != nil && f.LoseReply {
		f.answer(w)
		return true
	}
	return false
}

func (f *Fault) answer(w http.ResponseWriter) {
	body := cmp.Or(f.Body, "<html><body><h1>Unicorn!</h1></body></html>")
	reply{status: cmp.Or(f.Status, http.StatusBadGateway), header: f.Header, body: []byte(body)}.write(w)
}
