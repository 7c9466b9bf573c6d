package apply

import (
	"context"
	"errors"
	"slices"

	"github.com/signalbox-dev/signalbox/internal/access/authz"
	"github.com/signalbox-dev/signalbox/internal/resource"
)

// View reads what one subject may read, and audits what it is refused. It is a resource.Reader.
type View struct {
	service *Service
	subject resource.Subject
	source  string
}

// As returns a subject's view.
func (s *Service) As(subject resource.Subject, source string) View { return View{s, subject, source} }

// Review is the access review, with a refusal audited.
func (v View) Review(ctx context.Context, permission resource.Permission) error {
	return v.audited(ctx, permission, authz.Review(ctx, v.service, v.subject, permission))
}

// Get needs the verb get.
func (v View) Get(ctx context.Context, ref resource.Ref) (resource.Object, error) {
	return v.GetFor(ctx, resource.VerbGet, ref)
}

// GetFor reads a resource for a subject who may do verb to it.
func (v View) GetFor(ctx context.Context, verb string, ref resource.Ref) (resource.Object, error) {
	object, err := getFor(ctx, v.service, v.subject, verb, ref)
	return object, v.audited(ctx, ref.Do(verb), err)
}

// getFor tells only those who would be allowed that a resource does not exist.
func getFor(
	ctx context.Context, reader authz.Reader, subject resource.Subject, verb string, ref resource.Ref,
) (resource.Object, error) {
	grants, err := authz.GrantsOf(ctx, reader, subject)
	if err != nil {
		return nil, err
	}
	object, err := reader.Get(ctx, ref)
	hidden := err == nil && !grants.AllowsOn(verb, object)
	if hidden || errors.Is(err, resource.ErrNotFound) && !grants.Allows(ref.Do(verb)) {
		return nil, grants.Refuse(ref.Do(verb))
	}
	return object, err
}

// List leaves out what the subject may not list, and refuses if that is all that it asks for.
func (v View) List(ctx context.Context, query resource.Query) (resource.Page, error) {
	grants, err := authz.GrantsOf(ctx, v.service, v.subject)
	if err != nil {
		return resource.Page{}, err
	}
	if grants.All() {
		return v.service.List(ctx, query)
	}
	namespaces := listable(grants, query)
	if len(namespaces) == 0 {
		asked := resource.Permission{Verb: resource.VerbList, Kind: query.Kind, Namespace: query.Namespace}
		return resource.Page{}, v.audited(ctx, asked, grants.Refuse(asked))
	}
	// One more than a page is gathered, so that the token names a resource that the subject may see.
	size, start := resource.PageSize(query.Limit), query.Continue
	var visible []resource.Object
	for _, query.Namespace = range namespaces {
		query.Continue = start
		for more := true; more && len(visible) <= size; more = query.Continue != "" {
			query.Limit = max(size+1-len(visible), resource.DefaultPageSize)
			page, err := v.service.List(ctx, query)
			if err != nil {
				return resource.Page{}, err
			}
			query.Continue = page.Continue
			hidden := func(o resource.Object) bool { return !grants.AllowsOn(resource.VerbList, o) }
			visible = append(visible, slices.DeleteFunc(page.Items, hidden)...)
		}
	}
	return resource.PageOf(visible, size), nil
}

// listable returns, sorted, the namespaces of a query in which the subject may see something.
func listable(grants *authz.Grants, query resource.Query) []string {
	namespaces := grants.Namespaces(resource.VerbList, query.Kind)
	if query.Kind == resource.KindApproval {
		if slices.Contains(query.Terms, resource.RequestedBy(grants.Subject())) {
			return []string{query.Namespace}
		}
		namespaces = append(namespaces, grants.Namespaces(resource.VerbApprove, query.Kind)...)
		slices.Sort(namespaces)
	}
	return slices.DeleteFunc(slices.Compact(namespaces), func(name string) bool {
		return query.Namespace != "" && name != query.Namespace
	})
}

// Audit returns events from the namespaces in which the subject may list AuditEvent. Those in no
// namespace are the administrator's alone.
func (v View) Audit(ctx context.Context, query resource.AuditQuery) (resource.AuditPage, error) {
	grants, err := authz.GrantsOf(ctx, v.service, v.subject)
	if err != nil {
		return resource.AuditPage{}, err
	}
	in := func(namespace string) resource.Permission {
		return resource.Permission{Verb: resource.VerbList, Kind: resource.KindAuditEvent, Namespace: namespace}
	}
	namespaces := listable(grants, resource.Query{Kind: resource.KindAuditEvent, Namespace: query.Namespace})
	namespaces = slices.DeleteFunc(namespaces, func(namespace string) bool { return !grants.Allows(in(namespace)) })
	if grants.All() {
		namespaces = []string{resource.Wildcard}
	} else if len(namespaces) == 0 {
		return resource.AuditPage{}, v.audited(ctx, in(query.Namespace), grants.Refuse(in(query.Namespace)))
	}
	query.Kind, _ = resource.CanonicalKind(query.Kind)
	page, err := v.service.stored.Events(ctx, query, namespaces)
	for i, event := range page.Items {
		if event.Object != nil && !mayRead(grants, event) {
			page.Items[i].Object = nil
		}
	}
	return page, err
}

// mayRead keeps the audit log from being a way to read every resource of a namespace.
func mayRead(grants *authz.Grants, event resource.AuditEvent) bool {
	if grants.All() {
		return true
	}
	object, err := resource.Unmarshal(event.Kind, event.Object)
	return err == nil && (grants.AllowsOn(resource.VerbGet, object) || grants.AllowsOn(resource.VerbList, object))
}

func (v View) audited(ctx context.Context, asked resource.Permission, err error) error {
	if errors.Is(err, resource.ErrForbidden) {
		return v.service.Refuse(ctx, v.subject, v.source, asked, err)
	}
	return err
}
