package argocd

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/signalbox-dev/signalbox/internal/predict/finding"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/predict/layout"
	"github.com/signalbox-dev/signalbox/internal/predict/layout/gitops"
	"github.com/signalbox-dev/signalbox/internal/predict/layout/settings"
	"github.com/signalbox-dev/signalbox/internal/predict/render"
)

const (
	waveAnnotation     = "argocd.argoproj.io/sync-wave"
	trackingAnnotation = "argocd.argoproj.io/tracking-id"
	instanceLabel      = "app.kubernetes.io/instance"
	maxLabelValue      = 63
)

// kindOrder is the order of kinds within a wave. Any other comes after them all.
const kindOrder = " Namespace NetworkPolicy ResourceQuota LimitRange PodSecurityPolicy PodDisruptionBudget ServiceAccount Secret" +
	" SecretList ConfigMap StorageClass PersistentVolume PersistentVolumeClaim CustomResourceDefinition ClusterRole ClusterRoleList" +
	" ClusterRoleBinding ClusterRoleBindingList Role RoleList RoleBinding RoleBindingList Service DaemonSet Pod ReplicationController" +
	" ReplicaSet Deployment HorizontalPodAutoscaler StatefulSet Job CronJob IngressClass Ingress APIService "

// phase is a part of a sync, in order.
type phase int

const (
	preSync phase = iota
	inSync
	postSync
	// onEvent is a failure or a deletion.
	onEvent
	// never is for the hooks that Argo CD has no counterpart of, such as tests.
	never
)

// sync turns what the sources yield into what Argo CD sends.
func (a *application) sync() {
	a.Objects = slices.DeleteFunc(a.lastOfEach(), func(o manifest.Object) bool { return strings.TrimSpace(hookOf(o)) == "Skip" })
	for _, object := range a.Objects {
		a.track(object)
	}
	sortForSync(a.Objects)
	if policy := a.spec.SyncPolicy; slices.Contains(policy.Options, "CreateNamespace=true") {
		if managed := policy.NamespaceMetadata; managed == nil {
			a.MakeNamespace(a.Namespace, false, nil, nil)
		} else {
			annotations := map[string]string{manifest.ArgoOptionsAnnotation: "ServerSideApply=true"}
			for key, value := range managed.Annotations {
				annotations[key] = cmp.Or(annotations[key], value)
			}
			a.MakeNamespace(a.Namespace, true, managed.Labels, annotations)
		}
	}
	a.doubtHelmHooks()
}

// lastOfEach keeps the last of the objects that are the same to the cluster.
func (a *application) lastOfEach() []manifest.Object {
	seen := map[[4]string]bool{}
	var kept []manifest.Object
	for _, object := range slices.Backward(a.Objects) {
		key := [4]string{object.Group(), object.Kind(), cmp.Or(object.Namespace(), a.Namespace), manifest.String(object.Content, "metadata", "name")}
		if seen[key] && key[3] != "" {
			a.Note("%s renders %s more than once, and Argo CD applies the last.", a.name, object.Ref())
			continue
		}
		seen[key], kept = true, append(kept, object)
	}
	return kept
}

func (a *application) track(object manifest.Object) {
	if object.Is("apiextensions.k8s.io", "CustomResourceDefinition") {
		return
	}
	method, label := a.server.TrackingMethod, a.instance
	if method != settings.TrackByLabel {
		id := fmt.Sprintf("%s:%s/%s:%s/%s", a.instance, object.Group(), object.Kind(),
			cmp.Or(object.Namespace(), a.Namespace), manifest.String(object.Content, "metadata", "name"))
		gitops.Mark(object, "annotations", map[string]string{trackingAnnotation: id})
		label = strings.TrimRight(label[:min(len(label), maxLabelValue)], "-_.")
	}
	if method == settings.TrackByLabel || method == settings.TrackByBoth {
		gitops.Mark(object, "labels", map[string]string{cmp.Or(a.server.InstanceLabelKey, instanceLabel): label})
	}
}

func annotation(object manifest.Object, key string) string {
	return manifest.String(object.Content, "metadata", "annotations", key)
}

func hookOf(object manifest.Object) string { return annotation(object, manifest.ArgoHookAnnotation) }

func phaseOf(object manifest.Object) phase {
	events := cmp.Or(hookOf(object), annotation(object, manifest.HelmHookAnnotation), "Sync")
	earliest := never
	for event := range strings.SplitSeq(events, ",") {
		switch strings.TrimSpace(event) {
		case "PreSync", "pre-install", "pre-upgrade":
			return preSync
		case "Sync", "crd-install":
			earliest = min(earliest, inSync)
		case "PostSync", "post-install", "post-upgrade":
			earliest = min(earliest, postSync)
		case "SyncFail", "PreDelete", "PostDelete", "pre-delete", "post-delete":
			earliest = min(earliest, onEvent)
		}
	}
	return earliest
}

func sortForSync(objects []manifest.Object) {
	wave := func(object manifest.Object) int {
		number, _ := strconv.Atoi(cmp.Or(annotation(object, waveAnnotation), annotation(object, "helm.sh/hook-weight")))
		return number
	}
	rank := func(object manifest.Object) int {
		if index := strings.Index(kindOrder, " "+object.Kind()+" "); index >= 0 {
			return index
		}
		return len(kindOrder)
	}
	slices.SortStableFunc(objects, func(a, b manifest.Object) int {
		return cmp.Or(cmp.Compare(phaseOf(a), phaseOf(b)), cmp.Compare(wave(a), wave(b)), cmp.Compare(rank(a), rank(b)), cmp.Compare(a.Name(), b.Name()))
	})
}

// doubtHelmHooks marks the Helm hooks that Argo CD does not run, or says that it does not.
func (a *application) doubtHelmHooks() {
	hasOwnHooks := slices.ContainsFunc(a.Objects, func(o manifest.Object) bool { return hookOf(o) != "" })
	a.Doubts = map[int]layout.Doubt{}
	for i, object := range a.Objects {
		switch {
		case hookOf(object) != "" || !render.IsHelmHook(object):
		case phaseOf(object) == never:
			a.Doubts[i] = layout.Doubt{Result: finding.Warn, Reason: "Argo CD does not run this Helm hook"}
		case hasOwnHooks:
			a.Doubts[i] = layout.Doubt{Result: finding.Undecided, Reason: "Argo CD may ignore this Helm hook, since the Application has Argo CD hooks"}
		}
	}
}
