package argocd

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/predict/deployer"
	"github.com/signalbox-dev/signalbox/internal/predict/layout/gitops"
	"github.com/signalbox-dev/signalbox/internal/predict/layout/settings"
)

const (
	trackingAnnotation = "argocd.argoproj.io/tracking-id"
	instanceLabel      = "app.kubernetes.io/instance"
	maxLabelValue      = 63
)

// sync turns what the sources yield into what Argo CD sends.
func (a *application) sync() {
	a.Objects = slices.DeleteFunc(a.lastOfEach(), func(o manifest.Object) bool {
		isSkipped := strings.TrimSpace(o.Annotations()[manifest.ArgoHookAnnotation]) == "Skip"
		if isSkipped {
			a.Deployer.Skipped = append(a.Deployer.Skipped, o.Content)
		}
		return isSkipped
	})
	for _, object := range a.Objects {
		a.track(object)
	}
	deployer.SortForArgo(a.Objects)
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
}

// lastOfEach keeps the last of the objects that are the same to the cluster.
func (a *application) lastOfEach() []manifest.Object {
	seen := map[[4]string]bool{}
	var kept []manifest.Object
	for _, object := range slices.Backward(a.Objects) {
		name := manifest.String(object.Content, "metadata", "name")
		key := [4]string{object.Group(), object.Kind(), cmp.Or(object.Namespace(), a.Namespace), name}
		if seen[key] && name != "" {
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
