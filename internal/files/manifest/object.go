// Package manifest reads Kubernetes objects from YAML and JSON as people save them.
package manifest

import (
	"fmt"
	"strings"
)

// Annotations that tell a deployer how to send an object.
const (
	HelmHookAnnotation    = "helm.sh/hook"
	ArgoHookAnnotation    = "argocd.argoproj.io/hook"
	ArgoOptionsAnnotation = "argocd.argoproj.io/sync-options"
)

// Object is one Kubernetes object and the place it was read from.
// Content holds JSON values only, with whole numbers as int64.
type Object struct {
	Content map[string]any `json:"content"`
	File    string         `json:"file,omitempty"`
	// Line is where the object's document starts in File, from 1; 0 if unknown.
	Line int `json:"line,omitempty"`
	// Ambiguity says which keys the document repeats. As with kubectl, the last one won.
	Ambiguity string `json:"ambiguity,omitempty"`
}

// APIVersion returns the object's apiVersion.
func (o Object) APIVersion() string { return String(o.Content, "apiVersion") }

// Group returns the API group, which is empty for the core group.
func (o Object) Group() string {
	group, _, found := strings.Cut(o.APIVersion(), "/")
	if !found {
		return ""
	}
	return group
}

// Kind returns the object's kind.
func (o Object) Kind() string { return String(o.Content, "kind") }

// Name returns metadata.name, or the generateName prefix when there is none.
func (o Object) Name() string {
	if name := String(o.Content, "metadata", "name"); name != "" {
		return name
	}
	return String(o.Content, "metadata", "generateName")
}

// Namespace returns metadata.namespace as written.
func (o Object) Namespace() string { return String(o.Content, "metadata", "namespace") }

// Labels returns a copy of the labels whose values are strings.
func (o Object) Labels() map[string]string { return StringMap(o.Content, "metadata", "labels") }

// Annotations returns a copy of the annotations whose values are strings.
func (o Object) Annotations() map[string]string {
	return StringMap(o.Content, "metadata", "annotations")
}

// Is reports whether the object has this API group and kind.
func (o Object) Is(group, kind string) bool { return o.Kind() == kind && o.Group() == group }

// Ref returns "Kind/name", the way findings name an object.
func (o Object) Ref() string { return o.Kind() + "/" + o.Name() }

// Position returns "file:line" for messages, with as much of it as is known.
func (o Object) Position() string {
	if o.Line == 0 {
		return o.File
	}
	return fmt.Sprintf("%s:%d", o.File, o.Line)
}

// Clone returns a copy that shares nothing with o.
func (o Object) Clone() Object {
	o.Content = CloneMap(o.Content)
	return o
}
