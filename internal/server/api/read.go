package api

import (
	"context"

	"github.com/signalbox-dev/signalbox/internal/resource"
)

// List is a page of resources.
type List struct {
	Items []resource.Object `json:"items"`
	// Continue asks for the next page, and is absent on the last.
	Continue string `json:"continue,omitempty"`
}

func paging(query map[string]string) map[string]string {
	query["limit"] = "The size of a page: 100 by default, 1000 at most."
	query["continue"] = "From the page before."
	return query
}

func (s *Server) addReadRoutes() {
	for _, kind := range resource.Kinds() {
		query := paging(map[string]string{
			"namespace":     "The namespace, by default `default`; `*` for all that the caller may list.",
			"labelSelector": "A Kubernetes label selector, such as `team=web,tier in (a,b),!legacy`.",
		})
		if kind.Name == resource.KindApproval {
			query["pending"] = "With `true`, only requests that wait."
			query["mine"] = "With `true`, only the caller's own requests, which takes no role."
		}
		Handle(s, Route{Pattern: "GET /v0/" + kind.Plural, Summary: "List " + kind.Plural, Query: query},
			func(ctx context.Context, call Call, _ None) (List, error) { return list(ctx, call, kind) })
		s.routes[len(s.routes)-1].item = kind
		Handle(s, Route{Pattern: "GET /v0/" + kind.Plural + "/{name}", Summary: "Get one " + kind.Name, Query: InNamespace()},
			func(ctx context.Context, call Call, _ None) (resource.Object, error) {
				return call.View.Get(ctx, resource.Ref{Kind: kind.Name, Namespace: call.Namespace(), Name: call.PathValue("name")})
			})
		s.routes[len(s.routes)-1].item = kind
	}
}

func list(ctx context.Context, call Call, kind *resource.Kind) (_ List, err error) {
	query := resource.Query{Kind: kind.Name, Namespace: call.Namespace(), Continue: call.Param("continue")}
	if query.Namespace == resource.Wildcard {
		query.Namespace = ""
	}
	if query.Limit, err = call.Limit(); err != nil {
		return List{}, err
	}
	if query.Selector, err = resource.ParseSelector(call.Param("labelSelector")); err != nil {
		return List{}, resource.Invalidf("%w", err)
	}
	filters := [][2]string{{"pending", resource.PendingApproval}, {"mine", resource.RequestedBy(call.Subject)}}
	for _, filter := range filters {
		set, err := call.Flag(filter[0])
		if err != nil {
			return List{}, err
		}
		if set {
			query.Terms = append(query.Terms, filter[1])
		}
	}
	page, err := call.View.List(ctx, query)
	return List{Items: append([]resource.Object{}, page.Items...), Continue: page.Continue}, err
}
