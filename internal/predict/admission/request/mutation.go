package request

import (
	"context"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// mutated replaces the object with what a mutator made of it, if that differs.
func (r *Request) mutated(object runtime.Object) {
	if !equality.Semantic.DeepEqual(object, r.GetObject()) {
		r.revision++
		r.Replace(object)
	}
}

// MutateInPlace runs a built-in plugin's change. That alone causes no second pass, but during one
// it wakes the mutators that ran before.
func (r *Request) MutateInPlace(change func()) {
	if !r.reinvoking {
		change()
		r.versioned = nil
		return
	}
	before := r.GetObject().DeepCopyObject()
	change()
	after := r.GetObject()
	r.Replace(before)
	r.mutated(after)
}

// Mutate runs the mutating stages, and once more if a policy changed the object.
func (r *Request) Mutate(ctx context.Context, stages ...Stage) {
	for _, r.reinvoking = range []bool{false, true} {
		if r.reinvoking && r.revision == 0 {
			return
		}
		for _, stage := range stages {
			if stage(ctx, r); r.Refused() {
				return
			}
		}
	}
}

// Invoke runs a mutator. In the second pass it runs only one that is reinvocable and whose output
// another has changed since.
func (r *Request) Invoke(mutator any, reinvocable bool, mutate func()) {
	if left, invoked := r.invokedAt[mutator]; r.reinvoking && (!invoked || left == r.revision) {
		return
	}
	mutate()
	if reinvocable {
		if r.invokedAt == nil {
			r.invokedAt = map[any]int{}
		}
		r.invokedAt[mutator] = r.revision
	}
}

// Preview shows policies this content in place of the object, until Patched. The object must have
// been asked for in that version.
func (r *Request) Preview(gvk schema.GroupVersionKind, content map[string]any) {
	previewed := *r.versioned[gvk]
	previewed.VersionedObject = &unstructured.Unstructured{Object: content}
	r.versioned[gvk] = &previewed
}

// Patched replaces the object with a mutator's output, given in this or an equivalent version, and
// applies defaults again.
func (r *Request) Patched(gvk schema.GroupVersionKind, content map[string]any) error {
	kind := r.Kind
	r.versioned = nil
	if gvk != kind.GVK {
		var err error
		if kind, err = r.View.Kinds.Kind(gvk); err != nil {
			return err
		}
	}
	object, err := kind.DecodeLeniently(content)
	if err != nil {
		return err
	}
	if kind.IsCustom() {
		object.GetObjectKind().SetGroupVersionKind(r.Kind.GVK)
	}
	r.mutated(object)
	return nil
}
