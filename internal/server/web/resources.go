package web

import (
	"context"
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

// done leads back to the page of a form, which then shows a notice.
func (v *visit) done(notice string, err error) (reply, error) {
	return redirect(v.parent() + "?done=" + notice), err
}

// create applies a new resource as the visitor. If it has to wait, they are led to its approval.
func (v *visit) create(ctx context.Context, object resource.Object, notice string) (reply, error) {
	result, err := v.Apply.Apply(ctx, apply.Input{
		Subject: v.subject, Source: apply.SourceWeb, Object: object, CreateOnly: true,
	})
	if result.Status == resource.Staged {
		return redirect(pathTo("approvals", result.Namespace, result.Approval) + "?done=staged"), err
	}
	return v.done(notice, err)
}

func (v *visit) mayCreate(kind, accessName string) bool {
	return v.grants.Allows(resource.Permission{
		Verb: resource.VerbCreate, Kind: kind, Namespace: v.namespace(), Name: accessName,
	})
}

// noticeOf words what a form has done. An address carries only the key, so no link can put words on a page.
func noticeOf(key string) string {
	return map[string]string{
		"started":   "The release has started.",
		"cancelled": "It is cancelled.",
		"retried":   "The policy has its attempts back.",
		"frozen":    "The project is frozen.",
		"resumed":   "The project is resumed. Its freeze windows still hold.",
		"rollback":  "The rollback has started. Automatic releases are paused until someone resumes the project.",
		"promoting": "The promotion has started.",
		"staged":    "Nothing has changed yet: your request waits for approval.",
		"approve":   "Your approval is recorded.",
		"reject":    "The request is rejected.",
		"withdraw":  "The request is withdrawn.",
	}[key]
}
