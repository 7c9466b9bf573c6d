package cluster_test

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/signalbox-dev/signalbox/internal/files/tree"
	"github.com/signalbox-dev/signalbox/internal/predict"
	"github.com/signalbox-dev/signalbox/internal/predict/cluster"
	"github.com/signalbox-dev/signalbox/internal/predict/layout"
	"github.com/signalbox-dev/signalbox/internal/predict/render"
	"github.com/signalbox-dev/signalbox/internal/predict/render/appset"
	"github.com/signalbox-dev/signalbox/internal/predict/render/helm"
	"github.com/signalbox-dev/signalbox/internal/predict/render/kustomize"
	"github.com/signalbox-dev/signalbox/internal/predict/results"
	"github.com/signalbox-dev/signalbox/internal/predict/worker"
)

const estateURL = "https://git.example/shop/estate"

// parts are what an app may hold. They need, supply or rival those of the other apps.
func parts() map[string]string {
	workload := func(name, spec string) string {
		return "{apiVersion: apps/v1, kind: Deployment, metadata: {name: " + name + "}, spec: {selector: {matchLabels: {app: a}}, " +
			"template: {metadata: {labels: {app: a}}, spec: {" + spec + "}}}}"
	}
	const container = "containers: [{name: a, image: 'a:1'"
	return map[string]string{
		"nothing":    "",
		"plain":      workload("APP", container+"}]"),
		"namesake":   workload("shared", container+"}]"),
		"privileged": workload("APP-root", container+", securityContext: {privileged: true}}]"),
		"reader":     workload("APP-reader", "serviceAccountName: reader, "+container+", env: [{name: A, valueFrom: {configMapKeyRef: {name: knobs, key: a}}}]}]"),
		"urgent":     workload("APP-urgent", "priorityClassName: urgent, "+container+"}]"),
		"account":    "{apiVersion: v1, kind: ServiceAccount, metadata: {name: reader}}",
		"knobs":      "{apiVersion: v1, kind: ConfigMap, metadata: {name: knobs}, data: {a: b}}",
		"other knob": "{apiVersion: v1, kind: ConfigMap, metadata: {name: knobs}, data: {b: b}}",
		"class":      "{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: urgent}, value: 9}",
		"baseline":   "{apiVersion: v1, kind: Namespace, metadata: {name: red, labels: {pod-security.kubernetes.io/enforce: baseline}}}",
		"quota":      "{apiVersion: v1, kind: ResourceQuota, metadata: {name: q}, spec: {hard: {pods: '1'}}}",
		"limits":     "{apiVersion: v1, kind: LimitRange, metadata: {name: l}, spec: {limits: [{type: Pod, max: {cpu: '1'}}]}}",
		"node port":  "{apiVersion: v1, kind: Service, metadata: {name: APP}, spec: {type: NodePort, ports: [{port: 80, nodePort: 30080}]}}",
		"widget":     "{apiVersion: example.com/v1, kind: Widget, metadata: {name: APP}, spec: {size: big}}",
		"definition": "{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: widgets.example.com}, " +
			"spec: {group: example.com, scope: Namespaced, names: {kind: Widget, plural: widgets}, versions: [{name: v1, served: true, storage: true, " +
			"schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {size: {type: integer}}}}}}}]}}",
		"broken": "{apiVersion: v1, kind: [",
	}
}

// app is one of an estate.
type app struct {
	Namespace, Form string
	Parts           [2]string
	// After names an app that Flux deploys first.
	After string
}

// estate lays apps out for a deployer, or for none.
func estate(style string, apps map[string]app, knob string) *tree.Tree {
	const source = "sourceRef: {kind: GitRepository, name: flux-system, namespace: flux-system}"
	fluxKustomization := func(name, fields string) string {
		return "{apiVersion: kustomize.toolkit.fluxcd.io/v1, kind: Kustomization, metadata: {name: " + name + ", namespace: flux-system}, " +
			"spec: {interval: 5m, prune: true, " + source + ", " + fields + "}}"
	}
	files := map[string]string{"base/kustomization.yaml": "configMapGenerator: [{name: common, literals: [a=" + knob + "]}]"}
	for name, a := range apps {
		objects := strings.ReplaceAll(parts()[a.Parts[0]]+"\n---\n"+parts()[a.Parts[1]], "APP", name)
		dir := "apps/" + name
		switch {
		case a.Form == "chart" || style == "clusters":
			dir = "charts/" + name
			files[dir+"/Chart.yaml"], files[dir+"/templates/a.yaml"] = "{apiVersion: v2, name: a, version: 1.0.0}", objects
		case a.Form == "overlay":
			files[dir+"/kustomization.yaml"] = "{namespace: " + a.Namespace + ", resources: [a.yaml, ../../base]}"
			fallthrough
		default:
			files[dir+"/a.yaml"] = objects
		}
		switch style {
		case "argo":
			files["argo/"+name+".yaml"] = fmt.Sprintf("{apiVersion: argoproj.io/v1alpha1, kind: Application, metadata: {name: %s, namespace: argocd}, "+
				"spec: {project: default, syncPolicy: {automated: {prune: true}}, destination: {name: in-cluster, namespace: %s}, source: {repoURL: '%s', path: %s}}}",
				name, a.Namespace, estateURL, dir)
		case "flux":
			if a.Form == "chart" {
				files["apps/"+name+"/release.yaml"] = fmt.Sprintf("{apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease, metadata: {name: %s}, "+
					"spec: {interval: 5m, chart: {spec: {chart: ./%s, reconcileStrategy: Revision, %s}}}}", name, dir, source)
			}
			fields := "path: ./apps/" + name + ", targetNamespace: " + a.Namespace
			if a.After != "" {
				fields += ", dependsOn: [{name: " + a.After + "}]"
			}
			files["clusters/prod/"+name+".yaml"] = fluxKustomization(name, fields)
			files["clusters/prod/root.yaml"] = fluxKustomization("flux-system", "path: ./clusters/prod")
		case "clusters":
			files["prod/"+name+"/values.yaml"] = "a: " + a.Namespace
			files["cicd.yaml"] = "deploy: {environments: [{name: ant, chart: {path: charts/ant}}, {name: bee, chart: {path: charts/bee}}, " +
				"{name: cat, chart: {path: charts/cat}}, {name: dog, chart: {path: charts/dog}}, {name: eel, chart: {path: charts/eel}}]}"
		}
	}
	return tree.Of(files)
}

// counting counts the jobs that are run.
type counting struct {
	render.Runner
	jobs *atomic.Int64
}

func (c counting) Run(ctx context.Context, job string, scope render.Scope, request []byte) ([]byte, error) {
	c.jobs.Add(1)
	return c.Runner.Run(ctx, job, scope, request)
}

func TestASelectiveCachedCheckReportsWhatAFullOneDoes(t *testing.T) {
	names := []string{"ant", "bee", "cat", "dog", "eel"}
	part := rapid.SampledFrom(slices.Sorted(maps.Keys(parts())))
	anyApp := rapid.Custom(func(t *rapid.T) app {
		return app{
			Namespace: rapid.SampledFrom([]string{"red", "blue", "green"}).Draw(t, "namespace"),
			Form:      rapid.SampledFrom([]string{"plain", "overlay", "chart"}).Draw(t, "form"),
			Parts:     [2]string{part.Draw(t, "part"), part.Draw(t, "part")},
			After:     rapid.SampledFrom(append([]string{"", "", "", "", ""}, names...)).Draw(t, "after"),
		}
	})
	engines := render.Engines{helm.Engine(), kustomize.Engine(), appset.Engine()}
	for _, style := range []string{"argo", "flux", "none", "clusters"} {
		t.Run(style, func(t *testing.T) {
			t.Parallel()
			disk, err := results.OpenDisk(t.TempDir(), results.MaxDiskBytes)
			if err != nil {
				t.Fatal(err)
			}
			cold, warm := worker.NewPool(worker.Options{Compile: cluster.Compile}), worker.NewPool(worker.Options{Compile: cluster.Compile, Verdicts: disk})
			defer cold.Close()
			defer warm.Close()
			var all, selected atomic.Int64
			full := predict.Validator{Runner: counting{engines, &all}, Judges: cold, SelectFrom: math.MaxInt}
			selective := predict.Validator{Runner: counting{render.Cached(engines, disk), &selected}, Judges: warm, SelectFrom: 1}
			rapid.Check(t, func(t *rapid.T) {
				before := map[string]app{}
				for _, name := range names {
					before[name] = anyApp.Draw(t, name)
				}
				after, knob, edited := maps.Clone(before), "1", rapid.SampledFrom(names).Draw(t, "edited")
				switch a := after[edited]; rapid.IntRange(0, 7).Draw(t, "edit") {
				case 0:
					delete(after, edited)
				case 1:
					delete(before, edited)
				case 2:
					after[edited] = anyApp.Draw(t, "replacement")
				case 3:
					knob = "2"
				default:
					a.Parts[0] = part.Draw(t, "new part")
					after[edited] = a
				}
				request := predict.Request{
					Change:   predict.Change{URL: estateURL, App: "shop", Base: estate(style, before, "1"), Head: estate(style, after, knob)},
					Clusters: predict.Alike{Cluster: layout.Cluster{KubeVersion: kubeVersion}},
				}
				want, _ := json.MarshalIndent(full.Check(t.Context(), request).Report, "", " ")
				got, _ := json.MarshalIndent(selective.Check(t.Context(), request).Report, "", " ")
				if diff := cmp.Diff(string(want), string(got)); diff != "" {
					t.Fatalf("-full +selective:\n%s", diff)
				}
			})
			if selected.Load() >= all.Load() {
				t.Errorf("%d jobs with selection, and %d without", selected.Load(), all.Load())
			}
		})
	}
}
