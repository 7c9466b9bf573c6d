package api

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strconv"

	"github.com/signalbox-dev/signalbox/checks/broker"
	"github.com/signalbox-dev/signalbox/internal/access/apply"
	"github.com/signalbox-dev/signalbox/internal/access/authz"
	"github.com/signalbox-dev/signalbox/internal/platform/github"
	"github.com/signalbox-dev/signalbox/internal/predict/bundle"
)

const maxBundleRequestBytes = 4 << 10

// PolicyBundle returns the handler of POST /policy-bundle. The broker is nil on a server that has
// no GitHub App.
func (s *Server) PolicyBundle(b *broker.Broker) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Cache-Control", "no-store")
		r.Body = http.MaxBytesReader(w, r.Body, maxBundleRequestBytes)
		response, status, err := s.policyBundle(r, b)
		if err == nil {
			reply(w, status, response)
			return
		}
		switch status {
		case http.StatusUnauthorized:
			w.Header().Set("WWW-Authenticate", `Bearer realm="signalbox"`)
		case http.StatusInternalServerError:
			s.logTrouble(r, err)
			err = errors.New("the server could not review the request; try again, and see its log if this lasts")
		}
		if wait, limited := github.RetryAfter(err); limited {
			w.Header().Set("Retry-After", strconv.Itoa(int(wait.Seconds())+1))
		}
		reply(w, status, bundle.Response{Error: err.Error()})
	})
}

func (s *Server) policyBundle(r *http.Request, b *broker.Broker) (bundle.Response, int, error) {
	subject, err := s.Authenticate(r)
	if err != nil {
		return bundle.Response{}, StatusOf(err), err
	}
	if b == nil {
		return bundle.Response{}, http.StatusServiceUnavailable, errors.New("this server has no GitHub App " +
			"to read policies with; give it --github-app-id and a key")
	}
	var request bundle.Request
	if err = json.NewDecoder(r.Body).Decode(&request); err == nil {
		err = request.Validate()
	}
	if err != nil {
		return bundle.Response{}, http.StatusBadRequest, fmt.Errorf(`send {"cluster": "…", "owner": "…"}: %w`, err)
	}
	view := s.apply.As(subject, apply.SourceAPI)
	if err := view.Review(r.Context(), authz.ReadBundle(request.Owner, request.Cluster)); err != nil {
		return bundle.Response{}, StatusOf(err), err
	}
	policies, err := b.Load(r.Context(), github.Repo{Owner: request.Owner}, request.Cluster)
	switch {
	case errors.Is(err, broker.ErrSource):
		return bundle.Response{}, http.StatusBadRequest, err
	case err != nil:
		return bundle.Response{}, http.StatusBadGateway, err
	}
	response, err := policies.Response()
	if err != nil {
		return response, http.StatusInternalServerError, err
	}
	return response, http.StatusOK, nil
}
