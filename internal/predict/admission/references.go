package admission

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
)

// Reference is an object that a pod cannot do without, and the entry of its data if it needs one.
type Reference struct {
	Key
	Entry string
}

// PodSpecOf returns the spec of a pod or of a workload's template, and nil for any other object.
func PodSpecOf(object manifest.Object) map[string]any {
	switch spec := manifest.Map(object.Content, "spec"); {
	case object.Is("", "Pod"):
		return spec
	case object.Is("batch", "CronJob"):
		return manifest.Map(spec, "jobTemplate", "spec", "template", "spec")
	case IsWorkload(KindOf(object)):
		return manifest.Map(spec, "template", "spec")
	}
	return nil
}

// IsWorkload reports whether a controller that we know makes pods for objects of the kind.
func IsWorkload(kind GroupKind) bool {
	switch kind.Kind {
	case "Deployment", "ReplicaSet", "StatefulSet", "DaemonSet":
		return kind.Group == "apps"
	case "Job", "CronJob":
		return kind.Group == "batch"
	}
	return kind == RolloutKind || kind == GroupKind{"", "ReplicationController"}
}

// Referred returns the key of what a reference by apiVersion, kind and name means in a namespace.
func Referred(ref map[string]any, namespace string) Key {
	return Key{GroupKind: KindOf(manifest.Object{Content: ref}), Namespace: namespace, Name: manifest.String(ref, "name")}
}

// CreateNeeds returns what must exist for a pod in a namespace to be created.
func CreateNeeds(spec map[string]any, namespace string) []Key {
	account := cmp.Or(manifest.String(spec, "serviceAccountName"), manifest.String(spec, "serviceAccount"), "default")
	return slices.DeleteFunc([]Key{
		{ServiceAccountKind, namespace, account},
		{PriorityClassKind, "", manifest.String(spec, "priorityClassName")},
		{RuntimeClassKind, "", manifest.String(spec, "runtimeClassName")},
	}, func(key Key) bool { return key.Name == "" })
}

// StartNeeds returns what must exist for a pod in a namespace to start.
func StartNeeds(spec map[string]any, namespace string) []Reference {
	var needs []Reference
	add := func(kind GroupKind, source map[string]any, nameField string) {
		key := Key{kind, namespace, manifest.String(source, nameField)}
		if key.Name == "" || source["optional"] == true {
			return
		}
		needs = append(needs, Reference{key, manifest.String(source, "key")})
		for _, item := range manifest.Maps(source, "items") {
			needs = append(needs, Reference{key, manifest.String(item, "key")})
		}
	}
	mounted := map[string]bool{}
	for _, container := range slices.Concat(manifest.Maps(spec, "initContainers"), manifest.Maps(spec, "containers")) {
		for _, source := range manifest.Maps(container, "envFrom") {
			add(ConfigMapKind, manifest.Map(source, "configMapRef"), "name")
			add(SecretKind, manifest.Map(source, "secretRef"), "name")
		}
		for _, variable := range manifest.Maps(container, "env") {
			add(ConfigMapKind, manifest.Map(variable, "valueFrom", "configMapKeyRef"), "name")
			add(SecretKind, manifest.Map(variable, "valueFrom", "secretKeyRef"), "name")
		}
		for _, mount := range manifest.Maps(container, "volumeMounts") {
			mounted[manifest.String(mount, "name")] = true
		}
	}
	for _, volume := range manifest.Maps(spec, "volumes") {
		// The scheduler waits for every claim, but the kubelet sets up only the volumes that are mounted.
		add(ClaimKind, manifest.Map(volume, "persistentVolumeClaim"), "claimName")
		if !mounted[manifest.String(volume, "name")] {
			continue
		}
		add(ConfigMapKind, manifest.Map(volume, "configMap"), "name")
		add(SecretKind, manifest.Map(volume, "secret"), "secretName")
		for _, source := range manifest.Maps(volume, "projected", "sources") {
			add(ConfigMapKind, manifest.Map(source, "configMap"), "name")
			add(SecretKind, manifest.Map(source, "secret"), "name")
		}
	}
	return needs
}

// BindsLate reports whether an object is a StorageClass whose claims are bound only for a pod.
func BindsLate(object manifest.Object) bool {
	return KindOf(object) == StorageClassKind && object.Content["volumeBindingMode"] == "WaitForFirstConsumer"
}

// ClaimsOf names the claims that the pods of an object use.
func ClaimsOf(object manifest.Object) []string {
	var names []string
	for _, volume := range manifest.Maps(PodSpecOf(object), "volumes") {
		if name := manifest.String(volume, "persistentVolumeClaim", "claimName"); name != "" {
			names = append(names, name)
		}
	}
	const mostNamed = 100
	replicas, _ := manifest.Field(object.Content, "spec", "replicas").(int64)
	for _, template := range manifest.Maps(object.Content, "spec", "volumeClaimTemplates") {
		for ordinal := range min(max(replicas, 1), mostNamed) {
			names = append(names, fmt.Sprintf("%s-%s-%d", manifest.String(template, "metadata", "name"), object.Name(), ordinal))
		}
	}
	return names
}

// MadeNames returns the names of the Secrets and ConfigMaps that an operator may make for a custom
// object, as those of External Secrets, Sealed Secrets, cert-manager and Vault do.
func MadeNames(object manifest.Object) []string {
	if kind := KindOf(object); kind.IsBuiltIn() || kind == RolloutKind {
		return nil
	}
	spec := manifest.Map(object.Content, "spec")
	names := []string{
		object.Name(), manifest.String(spec, "secretName"), manifest.String(spec, "target", "name"),
		manifest.String(spec, "destination", "name"), manifest.String(spec, "template", "metadata", "name"),
		manifest.String(spec, "writeConnectionSecretToRef", "name"),
	}
	for _, entry := range slices.Concat(manifest.Maps(spec, "secretTemplates"), manifest.Maps(spec, "secretObjects")) {
		names = append(names, manifest.String(entry, "name"), manifest.String(entry, "secretName"))
	}
	return slices.DeleteFunc(names, func(name string) bool { return name == "" })
}

// Entries returns the names in the data of a ConfigMap or a Secret, in order.
func Entries(object manifest.Object) []string {
	var names []string
	for _, field := range []string{"data", "stringData", "binaryData"} {
		for name := range manifest.Map(object.Content, field) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// NodePorts returns the node ports that a Service asks for by number.
func NodePorts(object manifest.Object) []int64 {
	if KindOf(object) != ServiceKind {
		return nil
	}
	health, _ := manifest.Field(object.Content, "spec", "healthCheckNodePort").(int64)
	numbers := []int64{health}
	for _, port := range manifest.Maps(object.Content, "spec", "ports") {
		number, _ := port["nodePort"].(int64)
		numbers = append(numbers, number)
	}
	return slices.DeleteFunc(numbers, func(number int64) bool { return number == 0 })
}

// Subjects returns the users and groups that a RoleBinding or a ClusterRoleBinding in a namespace
// names, as a request has them.
func Subjects(binding manifest.Object, namespace string) []string {
	if kind := KindOf(binding); kind != RoleBindingKind && kind != ClusterRoleBindingKind {
		return nil
	}
	var names []string
	for _, subject := range manifest.Maps(binding.Content, "subjects") {
		name := manifest.String(subject, "name")
		if subject["kind"] == ServiceAccountKind.Kind {
			name = "system:serviceaccount:" + cmp.Or(manifest.String(subject, "namespace"), namespace) + ":" + name
		}
		names = append(names, name)
	}
	return names
}
