// Package api serves the HTTP API. Its routes authenticate, decode, delegate and reply; what is
// allowed is decided by what they delegate to.
package api

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"net/http"
	"strconv"
	"strings"

	"github.com/signalbox-dev/signalbox/internal/access/apply"
	"github.com/signalbox-dev/signalbox/internal/resource"
)

// Authenticator says whom a bearer token stands for. It wraps resource.ErrUnauthenticated if nobody.
type Authenticator interface {
	Authenticate(ctx context.Context, token string) (resource.Subject, error)
}

// Server is the routes below /v0/, and /openapi.json and /schemas/ that describe them.
type Server struct {
	apply         *apply.Service
	authenticator Authenticator
	logger        *slog.Logger
	mux           *http.ServeMux
	routes        []route
}

// New returns a server with the routes that all kinds share. The logger may be nil.
func New(service *apply.Service, authenticator Authenticator, logger *slog.Logger) *Server {
	s := &Server{
		apply: service, authenticator: authenticator,
		logger: cmp.Or(logger, slog.New(slog.DiscardHandler)), mux: http.NewServeMux(),
	}
	s.addApplyRoutes()
	s.addReadRoutes()
	s.addAccessRoutes()
	s.addDescriptionRoutes()
	return s
}

// Mount puts the server's paths on a mux.
func (s *Server) Mount(mux *http.ServeMux) {
	for _, path := range []string{"/v0/", "/openapi.json", "/schemas/"} {
		mux.Handle(path, s)
	}
}

type subjectKey struct{}

// ServeHTTP answers 401 below /v0/ without a valid token, whether or not the route exists.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("X-Content-Type-Options", "nosniff")
	if strings.HasPrefix(r.URL.Path, "/v0/") {
		w.Header().Set("Cache-Control", "no-store")
		subject, err := s.Authenticate(r)
		if err != nil {
			s.fail(w, r, err)
			return
		}
		r = r.WithContext(context.WithValue(r.Context(), subjectKey{}, subject))
	}
	s.mux.ServeHTTP(w, r)
}

// Authenticate returns who sent a request. It is for a route outside /v0/, with replies of its own.
func (s *Server) Authenticate(r *http.Request) (resource.Subject, error) {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		token = ""
	}
	return s.authenticator.Authenticate(r.Context(), strings.TrimSpace(token))
}

// Problem is the body of a route's reply with a status of 400 or above.
type Problem struct {
	Error string `json:"error"`
}

// StatusOf returns the HTTP status of an error.
func StatusOf(err error) int {
	switch {
	case errors.As(err, new(*http.MaxBytesError)):
		return http.StatusRequestEntityTooLarge
	case errors.As(err, new(throttledError)):
		return http.StatusTooManyRequests
	case errors.Is(err, resource.ErrUnauthenticated):
		return http.StatusUnauthorized
	case errors.Is(err, resource.ErrForbidden):
		return http.StatusForbidden
	case errors.Is(err, resource.ErrConflict):
		return http.StatusConflict
	case errors.Is(err, resource.ErrInvalid):
		return http.StatusBadRequest
	case errors.Is(err, resource.ErrNotFound):
		return http.StatusNotFound
	}
	return http.StatusInternalServerError
}

func (s *Server) fail(w http.ResponseWriter, r *http.Request, err error) {
	s.logTrouble(r, err)
	status, message := StatusOf(err), err.Error()
	if status == http.StatusUnauthorized {
		w.Header().Set("WWW-Authenticate", `Bearer realm="signalbox"`)
	}
	if throttled, is := errors.AsType[throttledError](err); is {
		w.Header().Set("Retry-After", strconv.Itoa(throttled.seconds()))
	}
	if status == http.StatusInternalServerError && r.Context().Value(subjectKey{}) == nil {
		message = "the server could not check the token; try again, and see its log if this lasts"
	}
	reply(w, status, Problem{Error: message})
}

func (s *Server) logTrouble(r *http.Request, err error) {
	if err != nil && !resource.IsRefusal(err) && r.Context().Err() == nil {
		s.logger.ErrorContext(r.Context(), "an API request failed", "method", r.Method, "path", r.URL.Path, "error", err)
	}
}

func reply(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // The status is sent; a cut body tells the client.
}
