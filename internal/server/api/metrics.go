package api

import (
	"net/http"

	"github.com/signalbox-dev/signalbox/internal/access/authz"
)

// Metrics keeps the metrics for those who may read them, on an address that anyone can reach.
func (s *Server) Metrics(metrics http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		subject, err := s.Authenticate(r)
		if err == nil {
			err = authz.ReviewMetrics(r.Context(), s.apply, subject)
		}
		if err != nil {
			s.fail(w, r, err)
			return
		}
		metrics.ServeHTTP(w, r)
	})
}
