package plugins

import (
	"cmp"
	"context"
	"errors"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	nodev1 "k8s.io/api/node/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	nodev1client "k8s.io/client-go/kubernetes/typed/node/v1"
	"k8s.io/client-go/tools/cache"
	"k8s.io/kubernetes/pkg/apis/core"
	"k8s.io/kubernetes/pkg/apis/core/helper"
	"k8s.io/kubernetes/pkg/apis/networking"
	"k8s.io/kubernetes/pkg/apis/scheduling"
	schedulinghelpers "k8s.io/kubernetes/pkg/apis/scheduling/v1"
	"k8s.io/kubernetes/plugin/pkg/admission/priority"
	"k8s.io/kubernetes/plugin/pkg/admission/runtimeclass"
	"k8s.io/kubernetes/plugin/pkg/admission/storage/persistentvolume/resize"

	"github.com/signalbox-dev/signalbox/internal/predict/admission"
	"github.com/signalbox-dev/signalbox/internal/predict/admission/lookup"
	"github.com/signalbox-dev/signalbox/internal/predict/admission/request"
)

// state is the objects that the plugins look up.
type state struct {
	informers informers.SharedInformerFactory
}

// load puts in the informers what the plugins may look up for a request, in place of the last one's.
func (s *state) load(r *request.Request) error {
	view, namespace := r.View, r.GetNamespace()
	limits := func() error {
		ranges := lookup.Typed[corev1.LimitRange](view.In(admission.LimitRangeKind, namespace)...)
		return fill(s.informers.Core().V1().LimitRanges().Informer(), ranges)
	}
	switch cmp.Or(r.GetObject(), r.GetOldObject()).(type) {
	case *core.Pod:
		accounts := lookup.Typed[corev1.ServiceAccount](view.In(admission.ServiceAccountKind, namespace)...)
		priorities := lookup.Typed[schedulingv1.PriorityClass](view.All(admission.PriorityClassKind)...)
		runtimes := lookup.Typed[nodev1.RuntimeClass](view.All(admission.RuntimeClassKind)...)
		return errors.Join(limits(), s.fillPriorities(priorities),
			fill(s.informers.Core().V1().ServiceAccounts().Informer(), accounts),
			fill(s.informers.Node().V1().RuntimeClasses().Informer(), runtimes))
	case *scheduling.PriorityClass:
		return s.fillPriorities(lookup.Typed[schedulingv1.PriorityClass](view.All(admission.PriorityClassKind)...))
	case *core.PersistentVolumeClaim:
		classes := lookup.Typed[storagev1.StorageClass](view.All(admission.StorageClassKind)...)
		return errors.Join(limits(), fill(s.informers.Storage().V1().StorageClasses().Informer(), classes))
	case *networking.Ingress:
		classes := lookup.Typed[networkingv1.IngressClass](view.All(admission.IngressClassKind)...)
		return fill(s.informers.Networking().V1().IngressClasses().Informer(), classes)
	}
	return nil
}

func (s *state) fillPriorities(classes []*schedulingv1.PriorityClass) error {
	informer := s.informers.Scheduling().V1().PriorityClasses().Informer()
	return fill(informer, append(schedulinghelpers.SystemPriorityClasses(), classes...))
}

func fill[T any](informer cache.SharedIndexInformer, objects []*T) error {
	items := make([]any, len(objects))
	for i, object := range objects {
		items[i] = object
	}
	return informer.GetStore().Replace(items, "")
}

// unknownClass names a class that a plugin would look up for this request and not find. The plugin
// would refuse, but the cluster may well have it.
func (s *state) unknownClass(plugin string, r *request.Request) string {
	switch object := r.GetObject().(type) {
	case *core.Pod:
		if r.GetOldObject() != nil {
			return ""
		}
		if name := object.Spec.PriorityClassName; plugin == priority.PluginName && name != "" {
			return missing(s.informers.Scheduling().V1().PriorityClasses().Informer(), admission.PriorityClassKind, name)
		}
		if name := object.Spec.RuntimeClassName; plugin == runtimeclass.PluginName && name != nil {
			return missing(s.informers.Node().V1().RuntimeClasses().Informer(), admission.RuntimeClassKind, *name)
		}
	case *core.PersistentVolumeClaim:
		old, updated := r.GetOldObject().(*core.PersistentVolumeClaim)
		if plugin != resize.PluginName || !updated || old.Status.Phase != core.ClaimBound ||
			object.Spec.Resources.Requests.Storage().Cmp(*old.Spec.Resources.Requests.Storage()) <= 0 {
			return ""
		}
		if name := helper.GetPersistentVolumeClaimClass(object); name != "" {
			return missing(s.informers.Storage().V1().StorageClasses().Informer(), admission.StorageClassKind, name)
		}
		if object.Spec.StorageClassName == nil {
			return "the default StorageClass"
		}
	}
	return ""
}

func missing(informer cache.SharedIndexInformer, kind admission.GroupKind, name string) string {
	if _, found, _ := informer.GetStore().GetByKey(name); found {
		return ""
	}
	return kind.Kind + " " + name
}

// client answers what the plugins ask when their informers miss: there are no further LimitRanges,
// and every service account exists.
type client struct{ kubernetes.Interface }

func (client) CoreV1() corev1client.CoreV1Interface { return coreClient{} }
func (client) NodeV1() nodev1client.NodeV1Interface { return nodeClient{} }

type coreClient struct{ corev1client.CoreV1Interface }

func (coreClient) LimitRanges(string) corev1client.LimitRangeInterface { return noLimitRanges{} }

func (coreClient) ServiceAccounts(string) corev1client.ServiceAccountInterface { return anyAccount{} }

type noLimitRanges struct {
	corev1client.LimitRangeInterface
}

func (noLimitRanges) List(context.Context, metav1.ListOptions) (*corev1.LimitRangeList, error) {
	return &corev1.LimitRangeList{}, nil
}

type anyAccount struct {
	corev1client.ServiceAccountInterface
}

func (anyAccount) Get(_ context.Context, name string, _ metav1.GetOptions) (*corev1.ServiceAccount, error) {
	return &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Name: name}}, nil
}

type nodeClient struct{ nodev1client.NodeV1Interface }

// RuntimeClasses is never asked, since unknownClass keeps such requests from the plugin.
func (nodeClient) RuntimeClasses() nodev1client.RuntimeClassInterface {
	return struct {
		nodev1client.RuntimeClassInterface
	}{}
}
