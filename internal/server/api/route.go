package api

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"maps"
	"net/http"
	"net/url"
	"reflect"
	"slices"
	"strconv"
	"strings"

	kjson "sigs.k8s.io/json"

	"github.com/signalbox-dev/signalbox/internal/access/apply"
	"github.com/signalbox-dev/signalbox/internal/resource"
)

const maxBodyBytes = 1 << 20

// Route describes a route, for the mux and the OpenAPI document.
type Route struct {
	// Pattern is as for http.ServeMux, below /v0/: "GET /v0/targets/{name}/history".
	Pattern string
	Summary string
	// Query describes the query parameters by name. Any other is refused.
	Query map[string]string
}

type route struct {
	Route
	in, out reflect.Type
	// item is the kind behind the resource.Object in out, if it has one.
	item *resource.Kind
}

// None is the body of a request that has none.
type None struct{}

// documents is the body of a request in YAML or JSON, undecoded.
type documents []byte

// Call is an authenticated request.
type Call struct {
	*http.Request
	Subject resource.Subject
	// View reads what the subject may read.
	View apply.View
}

// Param returns a query parameter.
func (c Call) Param(name string) string { return c.URL.Query().Get(name) }

// Namespace returns the parameter namespace, or the default one.
func (c Call) Namespace() string { return cmp.Or(c.Param("namespace"), resource.DefaultNamespace) }

// Flag returns a parameter that is true or false, and false if absent.
func (c Call) Flag(name string) (bool, error) {
	if !c.URL.Query().Has(name) {
		return false, nil
	}
	set, err := strconv.ParseBool(c.Param(name))
	if err != nil {
		return false, resource.Invalidf("the parameter %s must be true or false", name)
	}
	return set, nil
}

// Limit returns the parameter limit, or 0.
func (c Call) Limit() (int, error) {
	limit, err := strconv.Atoi(cmp.Or(c.Param("limit"), "0"))
	if err != nil || limit < 0 {
		return 0, resource.Invalidf("the parameter limit must be a number from 1 to %d", resource.MaxPageSize)
	}
	return limit, nil
}

// Handle adds a route whose JSON body, read strictly, is In and whose reply is Out. An empty body
// is the zero In. An error is answered with StatusOf. serve must have access reviewed.
func Handle[In, Out any](s *Server, described Route, serve func(ctx context.Context, call Call, body In) (Out, error)) {
	s.routes = append(s.routes, route{Route: described, in: reflect.TypeFor[In](), out: reflect.TypeFor[Out]()})
	s.mux.HandleFunc(described.Pattern, func(w http.ResponseWriter, r *http.Request) {
		subject, _ := r.Context().Value(subjectKey{}).(resource.Subject)
		var answer Out
		err := s.throttle(r.Context(), subject, func() (err error) {
			var body In
			if err := cmp.Or(described.checkQuery(r), readBody(w, r, &body)); err != nil {
				return err
			}
			call := Call{Request: r, Subject: subject, View: s.apply.As(subject, apply.SourceAPI)}
			answer, err = serve(r.Context(), call, body)
			return err
		})
		if err != nil {
			s.fail(w, r, err)
			return
		}
		reply(w, http.StatusOK, answer)
	})
}

// Action adds POST /v0/<plural>/{name}/<verb>?namespace=. serve passes the action on to apply.Act.
func Action[In, Out any](
	s *Server, kindName, verb, summary string, serve func(ctx context.Context, action apply.Action, body In) (Out, error),
) {
	kind, err := resource.FindKind(kindName)
	if err != nil {
		panic(err)
	}
	described := Route{Pattern: "POST /v0/" + kind.Plural + "/{name}/" + verb, Summary: summary, Query: InNamespace()}
	Handle(s, described, func(ctx context.Context, call Call, body In) (Out, error) {
		return serve(ctx, apply.Action{
			Subject: call.Subject, Source: apply.SourceAPI, Verb: verb,
			Namespace: call.Namespace(), Name: call.PathValue("name"),
		}, body)
	})
}

// InNamespace is the Query of a route that takes a namespace.
func InNamespace() map[string]string {
	return map[string]string{"namespace": "The namespace, by default `default`."}
}

// checkQuery keeps a mistyped dryRun from writing.
func (r Route) checkQuery(request *http.Request) error {
	query, err := url.ParseQuery(request.URL.RawQuery)
	if err != nil {
		return resource.Invalidf("the query cannot be read: %w", err)
	}
	for name, values := range query {
		if len(values) > 1 {
			return resource.Invalidf("the query parameter %q is given more than once; keep one", name)
		}
		if _, known := r.Query[name]; !known {
			return resource.Invalidf("unknown query parameter %q; this route takes %s",
				name, cmp.Or(strings.Join(slices.Sorted(maps.Keys(r.Query)), ", "), "none"))
		}
	}
	return nil
}

func readBody(w http.ResponseWriter, r *http.Request, into any) error {
	raw, isRaw := into.(*documents)
	limit := int64(maxBodyBytes)
	if isRaw {
		limit = resource.MaxRequestBytes
	}
	data, err := io.ReadAll(http.MaxBytesReader(w, r.Body, limit))
	switch {
	case err != nil:
		return resource.Invalidf("read the request, which may have up to %d MiB: %w", limit>>20, err)
	case isRaw:
		*raw = data
		return nil
	case len(bytes.TrimSpace(data)) == 0:
		return nil
	}
	unknown, err := kjson.UnmarshalStrict(data, into)
	if err := errors.Join(append(unknown, err)...); err != nil {
		return resource.Invalidf("the request's JSON is wrong: %w", err)
	}
	return nil
}
