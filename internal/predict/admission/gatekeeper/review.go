package gatekeeper

import (
	"cmp"
	"encoding/json"
	"errors"
	"sync"

	"github.com/open-policy-agent/gatekeeper/v3/pkg/drivers/k8scel/transform"
	"github.com/open-policy-agent/gatekeeper/v3/pkg/expansion"
	"github.com/open-policy-agent/gatekeeper/v3/pkg/mutation/match"
	"github.com/open-policy-agent/gatekeeper/v3/pkg/mutation/types"
	"github.com/open-policy-agent/opa/v1/ast"
	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	apiadmission "k8s.io/apiserver/pkg/admission"
	plugincel "k8s.io/apiserver/pkg/admission/plugin/cel"

	"github.com/signalbox-dev/signalbox/internal/predict/admission"
	"github.com/signalbox-dev/signalbox/internal/predict/admission/request"
)

// review is one object as constraints are shown it. Each language's form is made once, on first use.
type review struct {
	// request has no objects in it.
	request *admissionv1.AdmissionRequest
	// old is nil in a create, and is also the object in a delete. Neither may be changed.
	object, old *unstructured.Unstructured
	// namespace is nil for a cluster-scoped object, and for a Namespace.
	namespace *corev1.Namespace
	inventory *inventory
	// expanded is nil unless an ExpansionTemplate has made the object.
	expanded *expansion.Resultant

	input      func() (ast.Value, error)
	attributes func() (*apiadmission.VersionedAttributes, error)
}

// noUID stands for a request's random one, so that equal requests get equal answers.
const noUID = "00000000-0000-0000-0000-000000000000"

func newReview(r *request.Request, sent request.Match, settings *settings) (*review, error) {
	versioned, err := r.Versioned(sent.Kind)
	if err != nil {
		return nil, err
	}
	v := &review{
		request: plugincel.CreateAdmissionRequest(
			r.Attributes, metav1.GroupVersionResource(sent.Resource), metav1.GroupVersionKind(sent.Kind)),
		namespace: r.Namespace(), inventory: &inventory{view: cmp.Or(r.Stored, r.View), settings: settings},
	}
	v.object, _ = versioned.VersionedObject.(*unstructured.Unstructured)
	v.old, _ = versioned.VersionedOldObject.(*unstructured.Unstructured)
	if v.object == nil {
		v.object = v.old
	}
	v.request.UID = noUID
	if v.old == nil {
		v.inventory.absent = admission.Key{GroupKind: admission.GroupKind(sent.Kind.GroupKind()), Name: r.GetName()}
		v.inventory.absent.Namespace = v.object.GetNamespace()
	}
	if r.IsNamespace() {
		v.request.Namespace = ""
	}
	return v.ready(), nil
}

// of returns the review of what an ExpansionTemplate makes of the object. It has no sender.
func (v *review) of(expanded *expansion.Resultant) *review {
	object := expanded.Obj
	return (&review{
		request: &admissionv1.AdmissionRequest{
			Kind: metav1.GroupVersionKind(object.GroupVersionKind()), Name: object.GetName(),
			Namespace: object.GetNamespace(), Operation: v.request.Operation,
		},
		object: object, namespace: v.namespace, inventory: v.inventory, expanded: expanded,
	}).ready()
}

func (v *review) ready() *review {
	v.input, v.attributes = sync.OnceValues(v.regoInput), sync.OnceValues(v.celAttributes)
	return v
}

// regoInput goes through JSON as Gatekeeper does, which shows in how large numbers are printed.
func (v *review) regoInput() (ast.Value, error) {
	var namespace any = struct{}{}
	if v.namespace != nil {
		namespace = v.namespace
	}
	encoded, err := json.Marshal(struct {
		*admissionv1.AdmissionRequest
		Object    *unstructured.Unstructured `json:"object"`
		OldObject *unstructured.Unstructured `json:"oldObject"`
		Namespace any                        `json:"namespaceObject"`
	}{v.request, v.object, v.old, namespace})
	var decoded map[string]any
	if err := errors.Join(err, json.Unmarshal(encoded, &decoded)); err != nil {
		return nil, err
	}
	return ast.InterfaceToValue(decoded)
}

func (v *review) celAttributes() (*apiadmission.VersionedAttributes, error) {
	sent := *v.request
	if sent.Options.Object != nil {
		var err error
		if sent.Options.Raw, err = json.Marshal(sent.Options.Object); err != nil {
			return nil, err
		}
	}
	attributes, err := transform.RequestToVersionedAttributes(&sent)
	if err != nil {
		return nil, err
	}
	if sent.Operation != admissionv1.Delete {
		attributes.VersionedObject = v.object
	}
	if v.old != nil {
		attributes.VersionedOldObject = v.old
	}
	return attributes, nil
}

func (v *review) source() types.SourceType {
	if v.expanded != nil {
		return types.SourceTypeGenerated
	}
	return types.SourceTypeOriginal
}

// matches holds if the criteria select the object, or the one that it replaces.
func (v *review) matches(criteria *match.Match) (bool, error) {
	for _, object := range []*unstructured.Unstructured{v.object, v.old} {
		if object == nil {
			continue
		}
		matches, err := match.Matches(criteria, &match.Matchable{Object: object, Namespace: v.namespace, Source: v.source()})
		if matches || err != nil {
			return matches, err
		}
	}
	return false, nil
}

// mutable returns the object as mutators and ExpansionTemplates take it. It shares the content.
func (v *review) mutable() *types.Mutable {
	mutable := &types.Mutable{
		Object: v.object, Namespace: v.namespace, Username: v.request.UserInfo.Username, Source: v.source(),
	}
	if v.expanded == nil {
		mutable.Operation = v.request.Operation
	}
	return mutable
}
