package cluster_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/signalbox-dev/signalbox/internal/predict/admission"
)

// running is a workload whose pods have this spec.
func running(kind, more, pod string) string {
	template := "template: {metadata: {labels: {app: a}}, spec: {" + pod + "}}"
	switch kind {
	case "Pod":
		return "{apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {" + pod + "}}"
	case "CronJob":
		template = strings.Replace(template, "spec: {", "spec: {restartPolicy: Never, ", 1)
		return "{apiVersion: batch/v1, kind: CronJob, metadata: {name: a}, spec: {schedule: '@daily', jobTemplate: {spec: {" + template + "}}}}"
	}
	return "{apiVersion: apps/v1, kind: " + kind + ", metadata: {name: a}, spec: {selector: {matchLabels: {app: a}}, " + template + ", " + more + "}}"
}

func TestWhichImagesASyncAddsToPods(t *testing.T) {
	const one, two = "containers: [{name: a, image: 'a:1'}]", "containers: [{name: a, image: 'a:2'}]"
	const first = "spec.template.spec.containers[0].image"
	deployment := func(pod string) string { return running("Deployment", "", pod) }
	affinity := func(terms string) string {
		return one + ", affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [" + terms + "]}}}"
	}
	const armOrIntel = "{matchExpressions: [{key: kubernetes.io/arch, operator: In, values: [arm64, amd64]}]}"
	mirror := classicPolicy("ClusterPolicy", "Pod", `preconditions: {all: [{key: "{{ request.kind.kind }}", operator: Equals, value: Pod}]},
  mutate: {patchStrategicMerge: {spec: {containers: [{name: a, image: "mirror/a:1"}, {name: proxy, image: "proxy:1"}]}}}`)
	for name, tc := range map[string]struct{ bundled, before, after, want string }{
		"a new workload":    {"", "", deployment(one), "a:1 " + first},
		"a new tag":         {"", deployment(one), deployment(two), "a:2 " + first},
		"the same image":    {"", deployment(one), deployment(one + ", hostname: b"), ""},
		"more replicas":     {"", deployment(one), running("Deployment", "replicas: 3", one), ""},
		"its first replica": {"", running("Deployment", "replicas: 0", one), deployment(one), "a:1 " + first},
		"no replicas":       {"", "", running("Deployment", "replicas: 0", one), "a:1 " + first + " doubtful"},
		"a bare pod":        {"", running("Pod", "", one), running("Pod", "", two), "a:2 spec.containers[0].image"},
		"the same pod":      {"", running("Pod", "", one), running("Pod", "", one+", activeDeadlineSeconds: 9"), ""},
		"a schedule":        {"", running("CronJob", "", one), running("CronJob", "", two), "a:2 spec.jobTemplate." + first},
		"the same schedule": {"", running("CronJob", "", one), running("CronJob", "", one), ""},
		"never pulled":      {"", "", deployment("containers: [{name: a, image: a, imagePullPolicy: Never}]"), ""},
		"an init container": {"", deployment(one), deployment(one + ", initContainers: [{name: i, image: 'i:1'}]"), "i:1 spec.template.spec.initContainers[0].image"},
		"mutated":           {mirror, "", deployment(two), "mirror/a:1 " + first + "; proxy:1 "},
		"mutated as before": {mirror, deployment(one), deployment(two), ""},
		"another platform":  {"", deployment(one), deployment(one + ", nodeSelector: {kubernetes.io/arch: arm64}"), "a:1 " + first + " [{ arm64}]"},
		"an affinity":       {"", "", running("DaemonSet", "", affinity(armOrIntel)+", os: {name: linux}"), "a:1 " + first + " [{linux amd64} {linux arm64}]"},
		"both narrow it":    {"", "", deployment(affinity(armOrIntel) + ", nodeSelector: {beta.kubernetes.io/arch: arm64}"), "a:1 " + first + " [{ arm64}]"},
		"a term for any":    {"", "", deployment(affinity(armOrIntel + ", {matchExpressions: [{key: zone, operator: Exists}]}")), "a:1 " + first},
	} {
		stage := admission.Stage{Name: "sync", Steps: []admission.Step{{Verb: admission.Patch, Apply: admission.ServerSide}}}
		sync := &admission.Sync{Plan: admission.Plan{Stages: []admission.Stage{stage}}}
		outcome := compile(t, tc.bundled).Judge(t.Context(), admission.Batch{Objects: parse(t, tc.after), Previous: parse(t, tc.before), Sync: sync})
		var got []string
		for _, pull := range outcome.Pulls {
			line := pull.Image + " " + pull.Field
			if len(pull.Platforms) > 0 {
				line += fmt.Sprint(" ", pull.Platforms)
			}
			if pull.Doubtful {
				line += " doubtful"
			}
			got = append(got, line)
		}
		if strings.Join(got, "; ") != tc.want || answers(outcome) != "yes" {
			t.Errorf("%s: got %q, want %q; %+v", name, got, tc.want, outcome.All())
		}
	}
}
