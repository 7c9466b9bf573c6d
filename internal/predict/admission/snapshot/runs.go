package snapshot

import (
	"context"
	"regexp"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/predict/admission"
)

// runs reads the cluster's feature gates and deployers. What the user may not read stays unknown,
// as it is with no snapshot.
func (c *cluster) runs(ctx context.Context, config *rest.Config) admission.Runs {
	var images []string
	deployments := c.client.Resource(appsv1.SchemeGroupVersion.WithResource("deployments"))
	selector := metav1.ListOptions{LabelSelector: "app.kubernetes.io/component in (repo-server, helm-controller)"}
	if list, err := deployments.List(ctx, selector); err == nil {
		for _, item := range list.Items {
			for _, container := range manifest.Maps(item.Object, "spec", "template", "spec", "containers") {
				images = append(images, manifest.String(container, "image"))
			}
		}
	}
	slices.Sort(images)
	runs := admission.Runs{Images: strings.Join(slices.Compact(images), "\n")}
	if client, err := discovery.NewDiscoveryClientForConfig(config); err == nil {
		metrics, _ := client.RESTClient().Get().AbsPath("/metrics").DoRaw(ctx)
		runs.FeatureGates = gatesIn(metrics).String()
	}
	return runs
}

// gatesIn returns the beta gates, and the alpha ones that are on.
func gatesIn(metrics []byte) admission.Gates {
	pattern := regexp.MustCompile(`kubernetes_feature_enabled\{name="(\w+)",stage="(ALPHA|BETA)"\} ([01])`)
	gates := admission.Gates{}
	for _, match := range pattern.FindAllSubmatch(metrics, -1) {
		name, enabled := string(match[1]), match[3][0] == '1'
		// AllAlpha and AllBeta stand for others.
		if (enabled || string(match[2]) == "BETA") && name != "AllAlpha" && name != "AllBeta" {
			gates[name] = enabled
		}
	}
	return gates
}
