package kyverno

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/url"

	engineapi "github.com/kyverno/kyverno/pkg/engine/api"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	endpoints "k8s.io/apiserver/pkg/endpoints/request"

	"github.com/signalbox-dev/signalbox/internal/predict/admission/request"
)

// client answers the classic engine's calls to the API server from the bundled objects.
type client struct{ r *request.Request }

func (c client) RawAbsPath(ctx context.Context, path, method string, _ io.Reader) ([]byte, error) {
	unanswerable := func() ([]byte, error) { return nil, c.r.Need("the live cluster's answer to " + method + " " + path) }
	address, err := url.Parse(path)
	if err != nil || method != http.MethodGet || address.Query().Has("fieldSelector") {
		return unanswerable()
	}
	parser := endpoints.RequestInfoFactory{
		APIPrefixes: sets.NewString("api", "apis"), GrouplessAPIPrefixes: sets.NewString("api"),
	}
	call, err := parser.NewRequestInfo((&http.Request{Method: method, URL: address}).WithContext(ctx))
	if err != nil || !call.IsResourceRequest || call.Subresource != "" {
		return unanswerable()
	}
	resource := schema.GroupVersionResource{Group: call.APIGroup, Version: call.APIVersion, Resource: call.Resource}
	kind, served := c.r.View.Kinds.KindFor(resource)
	selector, err := labels.Parse(address.Query().Get("labelSelector"))
	if !served || err != nil {
		return unanswerable()
	}
	var answer any
	if call.Name != "" {
		answer, err = get(c.r, kind, call.Namespace, call.Name)
	} else {
		answer, err = list(c.r, kind, call.Namespace, selector)
	}
	if err != nil {
		return nil, err
	}
	return json.Marshal(answer)
}

func get(r *request.Request, kind schema.GroupVersionKind, namespace, name string) (*unstructured.Unstructured, error) {
	content, err := r.View.Get(kind.GroupKind(), namespace, name)
	if kind.GroupKind() == (schema.GroupKind{Kind: "Namespace"}) && name == r.GetNamespace() {
		// Selectors see a namespace that nothing describes as one with no labels, and so does this.
		own := r.StoredNamespace()
		if own == nil {
			return nil, apierrors.NewNotFound(corev1.Resource("namespaces"), name)
		}
		content, err = runtime.DefaultUnstructuredConverter.ToUnstructured(own)
	}
	if err != nil {
		return nil, r.Note(err)
	}
	return &unstructured.Unstructured{Object: content}, nil
}

func list(
	r *request.Request, kind schema.GroupVersionKind, namespace string, selector labels.Selector,
) (*unstructured.UnstructuredList, error) {
	items, err := r.View.List(kind.GroupKind(), namespace, selector)
	if err != nil {
		return nil, r.Note(err)
	}
	found := &unstructured.UnstructuredList{Items: items}
	found.SetGroupVersionKind(kind.GroupVersion().WithKind(kind.Kind + "List"))
	return found, nil
}

func (c client) GetResource(
	_ context.Context, apiVersion, kind, namespace, name string, _ ...string,
) (*unstructured.Unstructured, error) {
	return get(c.r, schema.FromAPIVersionAndKind(apiVersion, kind), namespace, name)
}

func (c client) ListResource(
	_ context.Context, apiVersion, kind, namespace string, selector *metav1.LabelSelector,
) (*unstructured.UnstructuredList, error) {
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	if err != nil {
		return nil, err
	}
	return list(c.r, schema.FromAPIVersionAndKind(apiVersion, kind), namespace, parsed)
}

func (c client) GetResources(
	_ context.Context, _, _, kind, _, _, _ string, _ *metav1.LabelSelector,
) ([]engineapi.Resource, error) {
	return nil, c.r.Need("a live list of kind " + kind)
}

func (c client) GetNamespace(_ context.Context, name string, _ metav1.GetOptions) (*corev1.Namespace, error) {
	return c.r.View.Namespace(name), nil
}

func (c client) IsNamespaced(group, version, kind string) (bool, error) {
	mapping, _ := c.r.View.Kinds.Mapping(schema.GroupVersionKind{Group: group, Version: version, Kind: kind})
	return mapping.Namespaced, nil
}

func (c client) CanI(context.Context, string, string, string, string, string) (bool, string, error) {
	return false, "", c.r.Need("the cluster's authorizer")
}
