package resource

import (
	"context"
	"maps"
	"slices"
)

// The sizes of a page.
const (
	DefaultPageSize = 100
	MaxPageSize     = 1000
)

// Reader reads resources. What it returns belongs to the caller.
type Reader interface {
	// Get wraps ErrNotFound for a resource that does not exist.
	Get(ctx context.Context, ref Ref) (Object, error)
	// List returns one page, in order of namespace and name.
	List(ctx context.Context, query Query) (Page, error)
}

// Query selects resources of one kind.
type Query struct {
	Kind string
	// Namespace is empty for all namespaces.
	Namespace string
	Selector  Selector
	// Terms must all be among a resource's index terms. Put the rarest first.
	Terms []string
	// Limit is the size of a page, and Continue comes from the page before.
	Limit    int
	Continue string
}

// Page is part of a list. Continue is empty on the last.
type Page struct {
	Items    []Object
	Continue string
}

// Pointer is the Object type of the kind T.
type Pointer[T any] interface {
	*T
	Object
}

// Get reads one resource: Get[Project](ctx, reader, "default", "web").
func Get[T any, P Pointer[T]](ctx context.Context, reader Reader, namespace, name string) (*T, error) {
	object, err := reader.Get(ctx, Ref{Kind: KindOf(P(nil)).Name, Namespace: namespace, Name: name})
	typed, _ := object.(P)
	return typed, err
}

// List reads every page of the resources of kind T that a query selects.
func List[T any, P Pointer[T]](ctx context.Context, reader Reader, query Query) ([]*T, error) {
	query.Kind = KindOf(P(nil)).Name
	objects, err := ListAll(ctx, reader, query)
	typed := make([]*T, len(objects))
	for i, object := range objects {
		typed[i], _ = object.(P)
	}
	return typed, err
}

// ListAll reads every page of a query.
func ListAll(ctx context.Context, reader Reader, query Query) ([]Object, error) {
	if query.Limit == 0 {
		query.Limit = MaxPageSize
	}
	var objects []Object
	for {
		page, err := reader.List(ctx, query)
		if err != nil {
			return nil, err
		}
		objects = append(objects, page.Items...)
		if query.Continue = page.Continue; query.Continue == "" {
			return objects, nil
		}
	}
}

// RefersTo is the index term of every resource that has ref among its references.
func RefersTo(ref Ref) string { return "ref:" + ref.Kind + "/" + ref.Namespace + "/" + ref.Name }

// LabelTerm is the index term of every resource that has this label.
func LabelTerm(key, value string) string { return "label:" + key + "=" + value }

// IndexTermsOf returns, sorted, all the terms by which an object can be listed.
func IndexTermsOf(object Object) []string {
	terms := map[string]bool{}
	for key, value := range object.Head().Metadata.Labels {
		terms[LabelTerm(key, value)] = true
	}
	for _, ref := range NeedsOf(object).References {
		terms[RefersTo(ref)] = true
	}
	if indexed, ok := object.(Indexed); ok {
		for _, term := range indexed.IndexTerms() {
			terms[term] = true
		}
	}
	return slices.Sorted(maps.Keys(terms))
}
