package kyverno

import (
	"encoding/json"

	kyvernov2 "github.com/kyverno/kyverno/api/kyverno/v2"
	"github.com/kyverno/kyverno/pkg/userinfo"
	webhookutils "github.com/kyverno/kyverno/pkg/webhooks/utils"
	admissionv1 "k8s.io/api/admission/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	plugincel "k8s.io/apiserver/pkg/admission/plugin/cel"

	"github.com/signalbox-dev/signalbox/internal/predict/admission"
	"github.com/signalbox-dev/signalbox/internal/predict/admission/lookup"
	"github.com/signalbox-dev/signalbox/internal/predict/admission/request"
)

// session is one request inside Kyverno.
type session struct {
	*Policies
	r      *request.Request
	sender kyvernov2.RequestInfo
	// classicState is built on first use, and shared by the classic policies that see one version.
	classicState map[schema.GroupVersionKind]*classicState
	namespace    runtime.Object
	draft        draft
}

// open returns nil for a request that never reaches Kyverno, or that its configuration filters out.
func (p *Policies) open(r *request.Request) *session {
	gvk := r.Kind.GVK
	isFiltered := p.settings.ToFilter(gvk, "", r.GetNamespace(), r.GetName())
	if r.ConfiguresAdmission() || webhookutils.ExcludeKyvernoResources(gvk.Kind) || isFiltered {
		return nil
	}
	if _, selected, _ := r.Matches(p.settings.webhook); !selected {
		return nil
	}
	s := &session{Policies: p, r: r}
	user := authenticationv1.UserInfo{Username: r.GetUserInfo().GetName(), Groups: r.GetUserInfo().GetGroups()}
	// The listers cannot fail.
	roles, clusterRoles, _ := userinfo.GetRoleRef(
		bundledList[rbacv1.RoleBinding]{r.View, "RoleBinding"},
		bundledList[rbacv1.ClusterRoleBinding]{r.View, "ClusterRoleBinding"}, user, r.GetNamespace())
	s.sender = kyvernov2.RequestInfo{AdmissionUserInfo: user, Roles: roles, ClusterRoles: clusterRoles}
	if p.settings.IsExcluded(user.Username, user.Groups, roles, clusterRoles) {
		return nil
	}
	return s
}

// unstructured converts the request's namespace once, where each policy would by itself.
func (s *session) unstructured(namespace *corev1.Namespace) runtime.Object {
	if s.namespace == nil && namespace != nil {
		s.namespace = namespace
		if content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(namespace); err == nil {
			s.namespace = &unstructured.Unstructured{Object: content}
		}
	}
	return s.namespace
}

type bundledList[T any] struct {
	view *lookup.View
	kind string
}

func (l bundledList[T]) List(labels.Selector) ([]*T, error) {
	return lookup.Typed[T](l.view.Bundle.All(admission.GroupKind{Group: rbacv1.GroupName, Kind: l.kind})...), nil
}

// review builds what the API server would send to a webhook that matched in this version.
// Encoding the objects is costly, so they are left out unless asked for.
func (s *session) review(match request.Match, withObjects bool) (*admissionv1.AdmissionRequest, error) {
	resource, kind := metav1.GroupVersionResource(match.Resource), metav1.GroupVersionKind(match.Kind)
	review := plugincel.CreateAdmissionRequest(s.r.Attributes, resource, kind)
	review.UID = "00000000-0000-0000-0000-000000000000"
	if !withObjects {
		return review, nil
	}
	versioned, err := s.r.Versioned(match.Kind)
	if err != nil {
		return nil, err
	}
	for into, object := range map[*runtime.RawExtension]runtime.Object{
		&review.Object: versioned.VersionedObject, &review.OldObject: versioned.VersionedOldObject,
	} {
		if object == nil {
			continue
		}
		if into.Raw, err = json.Marshal(object); err != nil {
			return nil, err
		}
	}
	return review, nil
}
