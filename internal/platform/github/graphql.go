package github

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
)

type connection[Node any] struct {
	Nodes    []Node
	PageInfo struct {
		HasNextPage bool
		EndCursor   string
	}
}

type queryError struct {
	Type, Message string
	Path          []any
}

// graphQL runs a query and decodes its data into out. A reply with errors is an error, whatever data
// it has, unless all that it lacks is another's private App, which is then null.
func (c client) graphQL(ctx context.Context, query string, variables map[string]any, out any) error {
	path := "graphql"
	if strings.HasSuffix(c.rest.BaseURL.Path, "/api/v3/") {
		path = strings.TrimSuffix(c.rest.BaseURL.String(), "v3/") + path
	}
	request := map[string]any{"query": query, "variables": variables}
	for {
		var reply struct {
			Data   json.RawMessage
			Errors []queryError
		}
		if _, err := c.call(repeatable(ctx), http.MethodPost, path, request, &reply); err != nil {
			return err
		}
		problems := slices.DeleteFunc(reply.Errors, queryError.hidesAnApp)
		if len(problems) == 0 {
			return json.Unmarshal(reply.Data, out)
		}
		refusal := problems[0].refusal()
		mayBeLag := refusal.Status == http.StatusNotFound || refusal.Status == http.StatusForbidden
		if !mayBeLag || !c.minted.awaitReplicas(ctx) {
			return refusal
		}
	}
}

func (e queryError) hidesAnApp() bool {
	var path strings.Builder
	for _, step := range e.Path {
		_, _ = fmt.Fprint(&path, ".", step)
	}
	field := strings.TrimSuffix(path.String(), ".databaseId")
	return e.Type == "FORBIDDEN" && (strings.HasSuffix(field, ".checkSuite.app") || strings.HasSuffix(field, ".creator"))
}

func (e queryError) refusal() *Error {
	refusal := &Error{Status: http.StatusUnprocessableEntity, Message: e.Message}
	switch e.Type {
	case "RATE_LIMITED", "RATE_LIMIT":
		refusal.Status, refusal.RetryAfter = http.StatusTooManyRequests, unhintedWait
	case "NOT_FOUND":
		refusal.Status = http.StatusNotFound
	case "FORBIDDEN":
		refusal.Status = http.StatusForbidden
	default:
		// This is how a query that ran out of time is answered.
		if mentions(refusal.Message, "something went wrong", "timeout", "in time") {
			refusal.Status = http.StatusBadGateway
		}
	}
	return refusal
}
