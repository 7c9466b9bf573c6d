// Package snapshot reads the bundled objects of a live cluster.
package snapshot

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/pager"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/predict/admission"
)

const requestTimeout = time.Minute

// Read is an admission.Snapshot.
func Read(ctx context.Context, kubeconfig, kubeContext string) (admission.LiveCluster, error) {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = kubeconfig
	overrides := &clientcmd.ConfigOverrides{CurrentContext: kubeContext}
	config, err := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, overrides).ClientConfig()
	if err != nil {
		const fix = "name one with --kubeconfig, and a context in it with --context"
		return admission.LiveCluster{}, fmt.Errorf("read the kubeconfig: %w; %s", err, fix)
	}
	config.Timeout, config.QPS, config.Burst, config.WarningHandler = requestTimeout, 50, 100, rest.NoWarnings{}
	cluster, version, err := connect(config)
	if err != nil {
		return admission.LiveCluster{}, fmt.Errorf("ask the cluster at %s what it serves: %w", config.Host, err)
	}
	isAlwaysRead := func(kind admission.GroupKind) bool { return kind.IsPolicy() || kind.IsLookedUp() }
	objects, err := cluster.list(ctx, isAlwaysRead, func(manifest.Object) bool { return true })
	if err != nil {
		return admission.LiveCluster{}, err
	}
	needs := admission.NeedsOf(objects)
	objects = append(objects, cluster.runs(ctx, config).Object())
	l := newListing(objects, needs)
	keeps := func(object manifest.Object) bool {
		l.note(object)
		return needs.Has(object) || admission.ArgoConfig(object) != nil
	}
	needed, err := cluster.list(ctx, needs.HasSome, keeps)
	if err != nil {
		return admission.LiveCluster{}, err
	}
	synced, err := cluster.forSyncs(ctx, l, func(object manifest.Object) bool {
		// A parameter of one of these kinds has been read already.
		return !needs.HasSome(admission.KindOf(object)) && keeps(object)
	})
	objects = admission.SelectForBundle(slices.Concat(objects, needed, synced))
	objects = append(objects, admission.ListingObject(l.complete, l.names, l.aggregated))
	return admission.LiveCluster{KubeVersion: version, Objects: objects}, err
}

type cluster struct {
	client dynamic.Interface
	// resources holds each kind that can be listed, in its preferred version.
	resources []resource
}

type resource struct {
	kind admission.GroupKind
	name schema.GroupVersionResource
}

func connect(config *rest.Config) (*cluster, string, error) {
	discoverer, err := discovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		return nil, "", err
	}
	version, err := discoverer.ServerVersion()
	if err != nil {
		return nil, "", err
	}
	lists, err := discoverer.ServerPreferredResources()
	if err != nil && !onlyAggregatedGroupsFailed(err) {
		return nil, "", err
	}
	c := &cluster{}
	for _, list := range discovery.FilteredBy(discovery.SupportsAllVerbs{Verbs: []string{"list"}}, lists) {
		groupVersion, err := schema.ParseGroupVersion(list.GroupVersion)
		if err != nil {
			return nil, "", err
		}
		for _, served := range list.APIResources {
			kind := admission.GroupKind{Group: groupVersion.Group, Kind: served.Kind}
			c.resources = append(c.resources, resource{kind, groupVersion.WithResource(served.Name)})
		}
	}
	slices.SortFunc(c.resources, func(a, b resource) int { return strings.Compare(a.name.String(), b.name.String()) })
	c.client, err = dynamic.NewForConfig(config)
	return c, version.GitVersion, err
}

// onlyAggregatedGroupsFailed forgives a broken metrics server and the like, which hold no policies.
func onlyAggregatedGroupsFailed(err error) bool {
	failed, partial := discovery.GroupDiscoveryFailedErrorGroups(err)
	for groupVersion := range failed {
		if admission.HasBundleKinds(groupVersion.Group) {
			return false
		}
	}
	return partial
}

// list reads every page of the kinds that it wants. A kind that cannot be read is an error: a
// snapshot that lacked a policy would pass what the cluster refuses.
func (c *cluster) list(
	ctx context.Context, wants func(admission.GroupKind) bool, keeps func(manifest.Object) bool,
) ([]manifest.Object, error) {
	var objects []manifest.Object
	for _, r := range c.resources {
		if !wants(r.kind) {
			continue
		}
		pages := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			return c.client.Resource(r.name).List(ctx, options)
		})
		err := pages.EachListItem(ctx, metav1.ListOptions{}, func(item runtime.Object) error {
			if live, ok := item.(*unstructured.Unstructured); ok && keeps(manifest.Object{Content: live.Object}) {
				objects = append(objects, declared(live))
			}
			return nil
		})
		if err != nil {
			const format = "list %s: %w; the context's user needs to list them in all namespaces"
			return nil, fmt.Errorf(format, r.name.GroupResource(), err)
		}
	}
	return objects, nil
}

// keptStatus has, by kind, the fields of a status that requests are judged by.
var keptStatus = map[string][]string{"ResourceQuota": {"hard", "used"}, "CustomResourceDefinition": {"storedVersions"}}

// declared drops the rest of what changes by itself, so that snapshots differ little.
func declared(live *unstructured.Unstructured) manifest.Object {
	for _, field := range []string{"managedFields", "resourceVersion", "uid", "generation", "creationTimestamp"} {
		unstructured.RemoveNestedField(live.Object, "metadata", field)
	}
	unstructured.RemoveNestedField(live.Object, "metadata", "annotations", corev1.LastAppliedConfigAnnotation)
	status := manifest.Map(live.Object, "status")
	delete(live.Object, "status")
	for _, field := range keptStatus[live.GetKind()] {
		if status[field] != nil {
			manifest.Set(live.Object, status[field], "status", field)
		}
	}
	if live.GetKind() == admission.ProjectKind.Kind {
		// They name the tokens that have been issued, and have no say in a sync.
		unstructured.RemoveNestedField(live.Object, "spec", "roles")
	}
	return manifest.Object{Content: live.Object}
}
