package catalog

import (
	"errors"
	"net"

	"k8s.io/apiserver/pkg/registry/generic"
	"k8s.io/apiserver/pkg/registry/rest"
	"k8s.io/apiserver/pkg/server"
	serverstorage "k8s.io/apiserver/pkg/server/storage"
	"k8s.io/kubernetes/pkg/api/legacyscheme"
	"k8s.io/kubernetes/pkg/apis/core"
	kubeletclient "k8s.io/kubernetes/pkg/kubelet/client"
	configmapstore "k8s.io/kubernetes/pkg/registry/core/configmap/storage"
	endpointsstore "k8s.io/kubernetes/pkg/registry/core/endpoint/storage"
	eventstore "k8s.io/kubernetes/pkg/registry/core/event/storage"
	limitrangestore "k8s.io/kubernetes/pkg/registry/core/limitrange/storage"
	namespacestore "k8s.io/kubernetes/pkg/registry/core/namespace/storage"
	nodestore "k8s.io/kubernetes/pkg/registry/core/node/storage"
	volumestore "k8s.io/kubernetes/pkg/registry/core/persistentvolume/storage"
	claimstore "k8s.io/kubernetes/pkg/registry/core/persistentvolumeclaim/storage"
	podstore "k8s.io/kubernetes/pkg/registry/core/pod/storage"
	podtemplatestore "k8s.io/kubernetes/pkg/registry/core/podtemplate/storage"
	controllerstore "k8s.io/kubernetes/pkg/registry/core/replicationcontroller/storage"
	quotastore "k8s.io/kubernetes/pkg/registry/core/resourcequota/storage"
	secretstore "k8s.io/kubernetes/pkg/registry/core/secret/storage"
	"k8s.io/kubernetes/pkg/registry/core/service/ipallocator"
	"k8s.io/kubernetes/pkg/registry/core/service/portallocator"
	servicestore "k8s.io/kubernetes/pkg/registry/core/service/storage"
	accountstore "k8s.io/kubernetes/pkg/registry/core/serviceaccount/storage"
)

// coreProvider builds the core group's registries itself: the API server's provider opens etcd
// for its allocators.
type coreProvider struct{}

func (coreProvider) GroupName() string { return "" }

func (coreProvider) NewRESTStorage(
	_ serverstorage.APIResourceConfigSource, options generic.RESTOptionsGetter,
) (server.APIGroupInfo, error) {
	configMaps, configMapErr := configmapstore.NewREST(options)
	endpoints, endpointsErr := endpointsstore.NewREST(options)
	events, eventErr := eventstore.NewREST(options, 0)
	limitRanges, limitRangeErr := limitrangestore.NewREST(options)
	namespaces, _, _, namespaceErr := namespacestore.NewREST(options)
	nodes, nodeErr := nodestore.NewStorage(options, kubeletclient.KubeletClientConfig{}, nil)
	volumes, _, volumeErr := volumestore.NewREST(options)
	claims, _, claimErr := claimstore.NewREST(options)
	pods, podErr := podstore.NewStorage(options, nil, nil, nil, nil)
	podTemplates, podTemplateErr := podtemplatestore.NewREST(options)
	controllers, controllerErr := controllerstore.NewStorage(options)
	quotas, _, quotaErr := quotastore.NewREST(options)
	secrets, secretErr := secretstore.NewREST(options)
	accounts, accountErr := accountstore.NewREST(options, nil, nil, 0, nil, nil, nil, false, 0)
	services, _, _, serviceErr := servicestore.NewREST(options, core.IPv4Protocol, map[core.IPFamily]ipallocator.Interface{
		core.IPv4Protocol: freeAddresses{next: net.ParseIP("10.96.0.100")},
		core.IPv6Protocol: freeAddresses{next: net.ParseIP("fd00::100")},
	}, freePorts{}, endpoints, pods.Pod, nil)
	if err := errors.Join(configMapErr, endpointsErr, eventErr, limitRangeErr, namespaceErr, nodeErr, volumeErr, claimErr,
		podErr, podTemplateErr, controllerErr, quotaErr, secretErr, accountErr, serviceErr); err != nil {
		return server.APIGroupInfo{}, err
	}
	registries := map[string]rest.Storage{
		"bindings":               pods.LegacyBinding,
		"configmaps":             configMaps,
		"endpoints":              endpoints,
		"events":                 events,
		"limitranges":            limitRanges,
		"namespaces":             namespaces,
		"nodes":                  nodes.Node,
		"persistentvolumeclaims": claims,
		"persistentvolumes":      volumes,
		"pods":                   pods.Pod,
		"podtemplates":           podTemplates,
		"replicationcontrollers": controllers.Controller,
		"resourcequotas":         quotas,
		"secrets":                secrets,
		"serviceaccounts":        accounts,
		"services":               services,
	}
	versions := map[string]map[string]rest.Storage{"v1": registries}
	return server.APIGroupInfo{Scheme: legacyscheme.Scheme, VersionedResourcesStorageMap: versions}, nil
}

// freeAddresses grants any cluster IP, since the range and what is taken are the live cluster's.
type freeAddresses struct {
	ipallocator.Interface
	next net.IP
}

func (freeAddresses) Allocate(net.IP) error           { return nil }
func (a freeAddresses) AllocateNext() (net.IP, error) { return a.next, nil }
func (freeAddresses) Release(net.IP) error            { return nil }
func (a freeAddresses) DryRun() ipallocator.Interface { return a }

// freePorts says that no node port is taken, which is all that a dry run asks.
type freePorts struct{ portallocator.Interface }

func (freePorts) Has(int) bool { return false }
