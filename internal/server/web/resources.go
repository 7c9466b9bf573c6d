package web

import (
	"context"
	"net/url"
	"slices"

	"github.com/signalbox-dev/signalbox/internal/access/apply"
	"github.com/signalbox-dev/signalbox/internal/resource"
)

// mayList is asked before a list is read, so that opening a page puts no refusal in the audit log.
func (v *visit) mayList(kind, namespace string) bool {
	namespaces := v.grants.Namespaces(resource.VerbList, kind)
	return v.grants.All() || slices.Contains(namespaces, namespace) || namespace == "" && len(namespaces) > 0
}

// visible returns all that the visitor may list of what a query selects.
func visible[T any, P resource.Pointer[T]](
	ctx context.Context, v *visit, namespace string, terms ...string,
) ([]*T, error) {
	if !v.mayList(resource.KindOf(P(nil)).Name, namespace) {
		return nil, nil
	}
	return resource.List[T, P](ctx, v.view, resource.Query{Namespace: namespace, Terms: terms})
}

// listing is one page of a list.
type listing[Row any] struct {
	Rows []Row
	// Next is the address of the next page. Barred names the kind if no role lets the visitor list it.
	Next, Barred string
}

// visiblePage returns the page of a kind that the request asks for.
func visiblePage[T any, P resource.Pointer[T]](ctx context.Context, v *visit) (listing[*T], error) {
	kind := resource.KindOf(P(nil)).Name
	if !v.mayList(kind, "") {
		return listing[*T]{Barred: kind}, nil
	}
	found, err := v.view.List(ctx, resource.Query{
		Kind: kind, Limit: resource.DefaultPageSize, Continue: v.param("continue"),
	})
	list := listing[*T]{Next: v.nextPage(found.Continue)}
	for _, object := range found.Items {
		list.Rows = append(list.Rows, object.(P))
	}
	return list, err
}

// newest sorts resources by when they were created, and keeps the latest few.
func newest[O resource.Object](objects []O, keep int) []O {
	slices.SortStableFunc(objects, func(a, b O) int {
		return b.Head().Metadata.CreationTimestamp.Compare(a.Head().Metadata.CreationTimestamp)
	})
	return objects[:min(len(objects), keep)]
}

// action is the visitor's action on a resource in the namespace of the page.
func (v *visit) action(name string) apply.Action {
	return apply.Action{Subject: v.subject, Source: apply.SourceWeb, Namespace: v.namespace(), Name: name}
}

// done leads back to the page of a form, which then says what has become of the action on a resource.
func (v *visit) done(action, name string, err error) (reply, error) {
	return redirect(v.parent() + "?" + url.Values{"done": {action}, "of": {name}}.Encode()), err
}

// create applies a new resource as the visitor.
func (v *visit) create(ctx context.Context, object resource.Object) (resource.Result, error) {
	return v.Apply.Apply(ctx, apply.Input{Subject: v.subject, Source: apply.SourceWeb, Object: object, CreateOnly: true})
}

// created leads to the approval of a new resource that has to wait, and otherwise back to its form's page.
func (v *visit) created(result resource.Result, err error) (reply, error) {
	if result.Status == resource.Staged {
		return redirect(pathTo("approvals", result.Namespace, result.Approval) + "?done=" + resource.Staged), err
	}
	return v.done(resource.VerbCreate, result.Name, err)
}

func (v *visit) mayCreate(kind, accessName string) bool {
	return v.grants.Allows(resource.Permission{
		Verb: resource.VerbCreate, Kind: kind, Namespace: v.namespace(), Name: accessName,
	})
}
