package api

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/signalbox-dev/signalbox/internal/access/authz"
	"github.com/signalbox-dev/signalbox/internal/resource"
)

func (s *Server) addAccessRoutes() {
	Handle(s, Route{Pattern: "GET /v0/whoami", Summary: "Say whom the token stands for"},
		func(_ context.Context, call Call, _ None) (resource.Subject, error) { return call.Subject, nil })
	Handle(s, Route{Pattern: "POST /v0/accessreviews", Summary: "Ask whether a subject may do something"}, s.reviewAccess)
	const summary = "Query the audit log, newest first"
	Handle(s, Route{Pattern: "GET /v0/audit", Summary: summary, Query: paging(map[string]string{
		"namespace": "By default, all that the caller may read.",
		"subject":   "Such as `admin`, `serviceaccount:default/ci` or `user:LOGIN`.",
		"source":    "Such as `api`, `web`, `train` or `replay`.",
		"verb":      "Such as `create` or `approve`.",
		"kind":      "The kind of resource.",
		"name":      "The resource's name.",
		"outcome":   "One of `created`, `configured`, `staged`, `deleted`, `done` and `refused`.",
		"since":     "A time in RFC 3339.",
	})}, audit)
}

func (s *Server) reviewAccess(
	ctx context.Context, call Call, question resource.AccessQuestion,
) (resource.AccessAnswer, error) {
	question.Namespace = cmp.Or(question.Namespace, resource.DefaultNamespace)
	permissions, err := question.Permissions()
	if err != nil {
		return resource.AccessAnswer{}, err
	}
	subject := call.Subject
	if question.As != "" {
		if subject, err = resource.ParseSubject(question.As, question.Namespace); err != nil {
			return resource.AccessAnswer{}, err
		}
		// The answer tells no more than the namespace's bindings do.
		list := resource.Permission{Verb: resource.VerbList, Kind: resource.KindRoleBinding, Namespace: question.Namespace}
		if err := call.View.Review(ctx, list); err != nil {
			return resource.AccessAnswer{}, err
		}
	}
	answer := resource.AccessAnswer{Subject: subject.String(), Allowed: true}
	err = authz.Review(ctx, s.apply, subject, permissions...)
	if errors.Is(err, resource.ErrForbidden) {
		answer.Allowed, answer.Reason = false, err.Error()
		return answer, nil
	}
	return answer, err
}

func audit(ctx context.Context, call Call, _ None) (page resource.AuditPage, err error) {
	query := resource.AuditQuery{
		Subject: call.Param("subject"), Source: call.Param("source"), Verb: call.Param("verb"), Kind: call.Param("kind"),
		Namespace: call.Param("namespace"), Name: call.Param("name"),
		Outcome: call.Param("outcome"), Continue: call.Param("continue"),
	}
	if query.Namespace == resource.Wildcard {
		query.Namespace = ""
	}
	if _, known := resource.CanonicalKind(query.Kind); !known && query.Kind != "" {
		return page, resource.Invalidf("unknown kind %q; see `signalbox get --help`", query.Kind)
	}
	if outcomes := resource.AuditOutcomes(); query.Outcome != "" && !slices.Contains(outcomes, query.Outcome) {
		return page, resource.Invalidf("unknown outcome %q; use one of %s", query.Outcome, strings.Join(outcomes, ", "))
	}
	if query.Limit, err = call.Limit(); err != nil {
		return page, err
	}
	if since := call.Param("since"); since != "" {
		if query.Since, err = time.Parse(time.RFC3339, since); err != nil {
			return page, resource.Invalidf("the parameter since must be a time such as 2026-01-31T09:00:00Z")
		}
	}
	return call.View.Audit(ctx, query)
}
