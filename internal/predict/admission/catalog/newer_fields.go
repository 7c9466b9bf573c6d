package catalog

import (
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// podSpecPaths says where each kind keeps a pod's spec.
var podSpecPaths = map[schema.GroupKind]string{
	{Kind: "Pod"}:                        "spec",
	{Kind: "PodTemplate"}:                "template.spec",
	{Kind: "ReplicationController"}:      "spec.template.spec",
	{Group: "apps", Kind: "Deployment"}:  "spec.template.spec",
	{Group: "apps", Kind: "ReplicaSet"}:  "spec.template.spec",
	{Group: "apps", Kind: "StatefulSet"}: "spec.template.spec",
	{Group: "apps", Kind: "DaemonSet"}:   "spec.template.spec",
	{Group: "batch", Kind: "Job"}:        "spec.template.spec",
	{Group: "batch", Kind: "CronJob"}:    "spec.jobTemplate.spec.template.spec",
}

// newField is a field that the linked types have and an older API server does not. Emulation sets
// feature gates only, so it would drop such a field in silence where the real server refuses it.
type newField struct {
	// kind is empty for a path inside a pod's spec.
	kind, path string
	since      int
}

// newFields comes from comparing the stable types of k8s.io/api from v0.33 to v0.36.
var newFields = []newField{
	{"", "hostnameOverride", 34},
	{"", "containers.restartPolicyRules", 34},
	{"", "initContainers.restartPolicyRules", 34},
	{"", "containers.env.valueFrom.fileKeyRef", 34},
	{"", "initContainers.env.valueFrom.fileKeyRef", 34},
	{"", "volumes.projected.sources.podCertificate", 34},
	{"", "volumes.projected.sources.podCertificate.userAnnotations", 35},
	{"", "schedulingGroup", 36},
	{"CSIDriver", "spec.serviceAccountTokenInSecrets", 35},
	{"CSIDriver", "spec.preventPodSchedulingIfMissing", 36},
}

func newerFields(gvk schema.GroupVersionKind, content map[string]any, minor int) []error {
	podSpec, hasPods := podSpecPaths[gvk.GroupKind()]
	var unknown []error
	for _, field := range newFields {
		path := field.path
		switch {
		case field.since <= minor:
			continue
		case field.kind == "" && hasPods:
			path = podSpec + "." + path
		case field.kind != gvk.Kind:
			continue
		}
		for _, found := range pathsTo(content, "", path) {
			unknown = append(unknown, fmt.Errorf("unknown field %q (new in Kubernetes 1.%d)", found, field.since))
		}
	}
	return unknown
}

// pathsTo finds a dotted path in value, through every item of the lists on the way.
func pathsTo(value any, walked, rest string) []string {
	if rest == "" {
		return []string{strings.TrimPrefix(walked, ".")}
	}
	var found []string
	switch typed := value.(type) {
	case []any:
		for i, item := range typed {
			found = append(found, pathsTo(item, fmt.Sprintf("%s[%d]", walked, i), rest)...)
		}
	case map[string]any:
		key, rest, _ := strings.Cut(rest, ".")
		if child, ok := typed[key]; ok {
			return pathsTo(child, walked+"."+key, rest)
		}
	}
	return found
}
