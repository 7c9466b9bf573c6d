package catalog

import (
	"context"
	"strings"

	corev1 "k8s.io/api/core/v1"
	extensionsinstall "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/install"
	"k8s.io/apiextensions-apiserver/pkg/registry/customresourcedefinition"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/authorization/authorizerfactory"
	"k8s.io/apiserver/pkg/registry/generic"
	"k8s.io/apiserver/pkg/registry/rest"
	"k8s.io/apiserver/pkg/server"
	serverstorage "k8s.io/apiserver/pkg/server/storage"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	aggregatorinstall "k8s.io/kube-aggregator/pkg/apis/apiregistration/install"
	apiservicestore "k8s.io/kube-aggregator/pkg/registry/apiservice/etcd"
	admissionregistrationrest "k8s.io/kubernetes/pkg/registry/admissionregistration/rest"
	appsrest "k8s.io/kubernetes/pkg/registry/apps/rest"
	authenticationrest "k8s.io/kubernetes/pkg/registry/authentication/rest"
	authorizationrest "k8s.io/kubernetes/pkg/registry/authorization/rest"
	autoscalingrest "k8s.io/kubernetes/pkg/registry/autoscaling/rest"
	batchrest "k8s.io/kubernetes/pkg/registry/batch/rest"
	certificatesrest "k8s.io/kubernetes/pkg/registry/certificates/rest"
	coordinationrest "k8s.io/kubernetes/pkg/registry/coordination/rest"
	discoveryrest "k8s.io/kubernetes/pkg/registry/discovery/rest"
	eventsrest "k8s.io/kubernetes/pkg/registry/events/rest"
	flowcontrolrest "k8s.io/kubernetes/pkg/registry/flowcontrol/rest"
	networkingrest "k8s.io/kubernetes/pkg/registry/networking/rest"
	noderest "k8s.io/kubernetes/pkg/registry/node/rest"
	policyrest "k8s.io/kubernetes/pkg/registry/policy/rest"
	rbacrest "k8s.io/kubernetes/pkg/registry/rbac/rest"
	resourcerest "k8s.io/kubernetes/pkg/registry/resource/rest"
	schedulingrest "k8s.io/kubernetes/pkg/registry/scheduling/rest"
	storagerest "k8s.io/kubernetes/pkg/registry/storage/rest"

	// Each adds its group's types, conversions and defaults to the legacy scheme.
	_ "k8s.io/kubernetes/pkg/apis/admissionregistration/install"
	_ "k8s.io/kubernetes/pkg/apis/apps/install"
	_ "k8s.io/kubernetes/pkg/apis/authentication/install"
	_ "k8s.io/kubernetes/pkg/apis/authorization/install"
	_ "k8s.io/kubernetes/pkg/apis/autoscaling/install"
	_ "k8s.io/kubernetes/pkg/apis/batch/install"
	_ "k8s.io/kubernetes/pkg/apis/certificates/install"
	_ "k8s.io/kubernetes/pkg/apis/coordination/install"
	_ "k8s.io/kubernetes/pkg/apis/core/install"
	_ "k8s.io/kubernetes/pkg/apis/discovery/install"
	_ "k8s.io/kubernetes/pkg/apis/events/install"
	_ "k8s.io/kubernetes/pkg/apis/flowcontrol/install"
	_ "k8s.io/kubernetes/pkg/apis/networking/install"
	_ "k8s.io/kubernetes/pkg/apis/node/install"
	_ "k8s.io/kubernetes/pkg/apis/policy/install"
	_ "k8s.io/kubernetes/pkg/apis/rbac/install"
	_ "k8s.io/kubernetes/pkg/apis/resource/install"
	_ "k8s.io/kubernetes/pkg/apis/scheduling/install"
	_ "k8s.io/kubernetes/pkg/apis/storage/install"
)

// provider builds the registries of one API group.
type provider interface {
	GroupName() string
	NewRESTStorage(serverstorage.APIResourceConfigSource, generic.RESTOptionsGetter) (server.APIGroupInfo, error)
}

func providers() []provider {
	anyone := authorizerfactory.NewAlwaysAllowAuthorizer()
	return []provider{
		coreProvider{},
		admissionregistrationrest.RESTStorageProvider{Authorizer: anyone},
		appsrest.StorageProvider{},
		authenticationrest.RESTStorageProvider{},
		authorizationrest.RESTStorageProvider{Authorizer: anyone, RuleResolver: anyone},
		autoscalingrest.RESTStorageProvider{},
		batchrest.RESTStorageProvider{},
		certificatesrest.RESTStorageProvider{Authorizer: anyone},
		coordinationrest.RESTStorageProvider{},
		discoveryrest.StorageProvider{},
		eventsrest.RESTStorageProvider{},
		flowcontrolrest.RESTStorageProvider{},
		networkingrest.RESTStorageProvider{},
		noderest.RESTStorageProvider{},
		policyrest.RESTStorageProvider{},
		rbacrest.RESTStorageProvider{Authorizer: anyone},
		resourcerest.RESTStorageProvider{Authorizer: anyone, NamespaceClient: contextNamespaces{}},
		schedulingrest.RESTStorageProvider{},
		storagerest.RESTStorageProvider{},
		singleProvider{"apiextensions.k8s.io", "customresourcedefinitions", extensionsinstall.Install,
			func(scheme *runtime.Scheme, options generic.RESTOptionsGetter) (rest.Storage, error) {
				return customresourcedefinition.NewREST(scheme, options)
			}},
		singleProvider{"apiregistration.k8s.io", "apiservices", aggregatorinstall.Install,
			func(scheme *runtime.Scheme, options generic.RESTOptionsGetter) (rest.Storage, error) {
				return apiservicestore.NewREST(scheme, options), nil
			}},
	}
}

// singleProvider serves the one resource of a group that has a scheme of its own.
type singleProvider struct {
	group, resource string
	install         func(*runtime.Scheme)
	newRegistry     func(*runtime.Scheme, generic.RESTOptionsGetter) (rest.Storage, error)
}

func (p singleProvider) GroupName() string { return p.group }

func (p singleProvider) NewRESTStorage(
	_ serverstorage.APIResourceConfigSource, options generic.RESTOptionsGetter,
) (server.APIGroupInfo, error) {
	scheme := runtime.NewScheme()
	p.install(scheme)
	registry, err := p.newRegistry(scheme, options)
	versions := map[string]map[string]rest.Storage{"v1": {p.resource: registry}}
	return server.APIGroupInfo{Scheme: scheme, VersionedResourcesStorageMap: versions}, err
}

// defaultAPIs switches on what a cluster serves by default, which is the stable versions. It adds
// MutatingAdmissionPolicy where that is not yet stable.
type defaultAPIs struct {
	serverstorage.APIResourceConfigSource
	minor int
}

func newDefaultAPIs(minor int) defaultAPIs {
	return defaultAPIs{APIResourceConfigSource: serverstorage.NewResourceConfig(), minor: minor}
}

func (d defaultAPIs) ResourceEnabled(resource schema.GroupVersionResource) bool {
	const stableMutatingPolicies = 36
	if strings.HasPrefix(resource.Resource, "mutatingadmissionpolic") && d.minor < stableMutatingPolicies {
		return resource.Version == "v1beta1" || resource.Version == "v1alpha1" && d.minor < 34
	}
	return isStable(resource.Version)
}

func (defaultAPIs) AnyResourceForGroupEnabled(string) bool { return true }

func isStable(version string) bool {
	return !strings.Contains(version, "alpha") && !strings.Contains(version, "beta")
}

type namespacesKey struct{}

// WithNamespaces tells the registries that read a Namespace's labels where to find it.
func WithNamespaces(ctx context.Context, find func(name string) *corev1.Namespace) context.Context {
	return context.WithValue(ctx, namespacesKey{}, find)
}

type contextNamespaces struct {
	corev1client.NamespaceInterface
}

func (contextNamespaces) Get(ctx context.Context, name string, _ metav1.GetOptions) (*corev1.Namespace, error) {
	if find, ok := ctx.Value(namespacesKey{}).(func(string) *corev1.Namespace); ok {
		return find(name), nil
	}
	return &corev1.Namespace{}, nil
}
