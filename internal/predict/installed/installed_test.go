package installed

import (
	"testing"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/files/tree"
	"github.com/signalbox-dev/signalbox/internal/predict/render"
)

func TestADeployersVersionSaysWhichHelmItHas(t *testing.T) {
	const instance = "{kind: FluxInstance, spec: {distribution: {version: "
	for text, want := range map[string][2]render.HelmVersion{
		"image: quay.io/argoproj/argocd:v3.4.9":                                                           {3, 0},
		"image: quay.io/argoproj/argocd:v3.10.0":                                                          {4, 0},
		"resources: ['https://raw.githubusercontent.com/argoproj/argo-cd/v3.5.1/manifests/install.yaml']": {4, 0},
		"resources: ['github.com/argoproj/argo-cd//manifests/ha?ref=v2.14.0']":                            {3, 0},
		"images:\n- name: quay.io/argoproj/argocd\n  newTag: v2.9.0":                                      {3, 0},
		"image: quay.io/argoproj/argocd-image-updater:v0.9.0":                                             {0, 0},
		"helmCharts: [{name: argo-cd, version: 7.8.0}]":                                                   {3, 0},
		"dependencies: [{name: argo-cd, version: 9.9.0}]":                                                 {0, 0},
		"image: ghcr.io/fluxcd/helm-controller:v1.4.5":                                                    {0, 3},
		"image: ghcr.io/fluxcd/helm-controller:v1.5.0":                                                    {0, 4},
		instance + "2.7.x}}}": {0, 3},
		instance + "2.8.1}}}": {0, 4},
		instance + "2.x}}}":   {0, 4},
	} {
		var helm Helm
		helm.Read("a.yaml", []byte(text), func() []manifest.Object {
			content, _ := manifest.Mapping("a.yaml", []byte(text))
			return []manifest.Object{{Content: content}}
		})
		if got := [2]render.HelmVersion{On("", helm.ArgoCD), On("", helm.Flux)}; got != want {
			t.Errorf("%s: got %v, want %v", text, got, want)
		}
	}
}

func TestGatesAreThoseOfEachClustersAPIServer(t *testing.T) {
	signs := Gates(tree.Of(map[string]string{
		"a/talos/machine.yaml.j2": "machine:\n  kubelet:\n    extraArgs:\n      feature-gates: Kubelet=true\n" +
			"cluster:\n  apiServer:\n    extraArgs:\n      # feature-gates: Old=true\n      feature-gates: A=true,B=false\n" +
			"  scheduler:\n    extraArgs:\n      feature-gates: Scheduler=true\n",
		"b/kubeadm.yaml": "apiServer:\r\n  extraArgs:\r\n  - name: feature-gates\r\n    value: \"C=true\"\r\n",
		"d/talos.yaml": "kind: KubeAPIServerConfig\nextraArgs:\n  feature-gates: E=True\n---\n" +
			"kind: KubeControllerManagerConfig\nextraArgs:\n  feature-gates: Other=true\n",
		"c/k3s/config.yaml": "kube-apiserver-arg:\n- feature-gates=D=true\nkubelet-arg:\n- feature-gates=Kubelet=true\n",
	}))
	wants := map[string]string{"a": "A=true,B=false", "b": "C=true", "c": "D=true", "d": "E=true", "other": ""}
	for cluster, want := range wants {
		if got := On(cluster, signs); got != want {
			t.Errorf("%s has %q, want %q", cluster, got, want)
		}
	}
	if got := On("other", signs[:1]); got != "A=true,B=false" {
		t.Errorf("the repository's only gates are %q", got)
	}
}
