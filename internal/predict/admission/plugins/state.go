package plugins

import (
	"context"
	"errors"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	nodev1 "k8s.io/api/node/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	nodev1client "k8s.io/client-go/kubernetes/typed/node/v1"
	"k8s.io/client-go/tools/cache"
	"k8s.io/kubernetes/pkg/apis/core"
	"k8s.io/kubernetes/pkg/apis/core/helper"
	schedulinghelpers "k8s.io/kubernetes/pkg/apis/scheduling/v1"
	"k8s.io/kubernetes/plugin/pkg/admission/priority"
	"k8s.io/kubernetes/plugin/pkg/admission/runtimeclass"
	"k8s.io/kubernetes/plugin/pkg/admission/storage/persistentvolume/resize"

	"github.com/signalbox-dev/signalbox/internal/predict/admission/lookup"
	"github.com/signalbox-dev/signalbox/internal/predict/admission/request"
)

var (
	limitRangeKind     = schema.GroupKind{Kind: "LimitRange"}
	quotaKind          = schema.GroupKind{Kind: "ResourceQuota"}
	serviceAccountKind = schema.GroupKind{Kind: "ServiceAccount"}
	priorityClassKind  = schema.GroupKind{Group: schedulingv1.GroupName, Kind: "PriorityClass"}
	runtimeClassKind   = schema.GroupKind{Group: nodev1.GroupName, Kind: "RuntimeClass"}
	storageClassKind   = schema.GroupKind{Group: storagev1.GroupName, Kind: "StorageClass"}
	ingressClassKind   = schema.GroupKind{Group: networkingv1.GroupName, Kind: "IngressClass"}
)

// RestrictsPods reports whether a release brings an object by which the plugins refuse pods.
func RestrictsPods(view *lookup.View) bool {
	return view.Renders(limitRangeKind) || view.Renders(quotaKind)
}

// state is the objects that the plugins look up.
type state struct {
	informers informers.SharedInformerFactory
	quotas    []*corev1.ResourceQuota
}

func newState(view *lookup.View, afterRelease bool) (*state, error) {
	entries := view.Bundled
	if afterRelease {
		entries = view.AfterRelease
	}
	factory := informers.NewSharedInformerFactory(client{}, 0)
	priorityClasses := append(schedulinghelpers.SystemPriorityClasses(), lookup.Typed[schedulingv1.PriorityClass](entries(priorityClassKind)...)...)
	err := errors.Join(
		fill(factory.Core().V1().LimitRanges().Informer(), lookup.Typed[corev1.LimitRange](entries(limitRangeKind)...)),
		fill(factory.Core().V1().ServiceAccounts().Informer(), lookup.Typed[corev1.ServiceAccount](entries(serviceAccountKind)...)),
		fill(factory.Scheduling().V1().PriorityClasses().Informer(), priorityClasses),
		fill(factory.Node().V1().RuntimeClasses().Informer(), lookup.Typed[nodev1.RuntimeClass](entries(runtimeClassKind)...)),
		fill(factory.Storage().V1().StorageClasses().Informer(), lookup.Typed[storagev1.StorageClass](entries(storageClassKind)...)),
		fill(factory.Networking().V1().IngressClasses().Informer(), lookup.Typed[networkingv1.IngressClass](entries(ingressClassKind)...)),
	)
	return &state{informers: factory, quotas: unusedQuotas(lookup.Typed[corev1.ResourceQuota](entries(quotaKind)...), afterRelease)}, err
}

func fill[T any](informer cache.SharedIndexInformer, objects []*T) error {
	for _, object := range objects {
		if err := informer.GetStore().Add(object); err != nil {
			return err
		}
	}
	return nil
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
			return missing(s.informers.Scheduling().V1().PriorityClasses().Informer(), priorityClassKind, name)
		}
		if name := object.Spec.RuntimeClassName; plugin == runtimeclass.PluginName && name != nil {
			return missing(s.informers.Node().V1().RuntimeClasses().Informer(), runtimeClassKind, *name)
		}
	case *core.PersistentVolumeClaim:
		old, updated := r.GetOldObject().(*core.PersistentVolumeClaim)
		if plugin != resize.PluginName || !updated || old.Status.Phase != core.ClaimBound ||
			object.Spec.Resources.Requests.Storage().Cmp(*old.Spec.Resources.Requests.Storage()) <= 0 {
			return ""
		}
		if name := helper.GetPersistentVolumeClaimClass(object); name != "" {
			return missing(s.informers.Storage().V1().StorageClasses().Informer(), storageClassKind, name)
		}
		if object.Spec.StorageClassName == nil {
			return "the default StorageClass"
		}
	}
	return ""
}

func missing(informer cache.SharedIndexInformer, kind schema.GroupKind, name string) string {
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
