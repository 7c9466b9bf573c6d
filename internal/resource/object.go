// Package resource holds the kinds that signalbox stores, as validated Go types.
//
// A kind is a struct that embeds Header, has a field for what users declare (Spec, as a rule)
// and a field named Status whose type is, or embeds, Status.
package resource

import (
	"encoding/json"
	"fmt"
	"reflect"
	"time"
)

const (
	// APIVersion is the apiVersion of every kind.
	APIVersion = "signalbox.dev/v1alpha1"
	// DefaultNamespace is the namespace of a resource that names none.
	DefaultNamespace = "default"
)

// Object is a pointer to a resource of any kind. It may also be a Defaulter, an Inheritor,
// an Owned, a Dependent, an Indexed, an ApprovalSeeker and a Tabular.
type Object interface {
	Head() *Header
	// Validate reports what is wrong with the declared state. Defaults have been set, and
	// metadata is checked elsewhere.
	Validate(problems *Problems)
}

// Header is what every kind starts with. The apply path fills in APIVersion and Kind.
type Header struct {
	APIVersion string   `json:"apiVersion"`
	Kind       string   `json:"kind"`
	Metadata   Metadata `json:"metadata,omitzero"`
}

// Metadata identifies a resource. The server owns the fields from UID on.
type Metadata struct {
	Name string `json:"name,omitempty"`
	// GenerateName is a prefix that gets a random suffix when there is no name.
	GenerateName string            `json:"generateName,omitempty"`
	Namespace    string            `json:"namespace,omitempty"`
	Labels       map[string]string `json:"labels,omitempty"`
	Annotations  map[string]string `json:"annotations,omitempty"`
	// ResourceVersion changes with every write. A write that carries one conflicts if more than the
	// status has changed since.
	ResourceVersion string `json:"resourceVersion,omitempty"`

	UID string `json:"uid,omitempty"`
	// Generation counts changes to labels, annotations and the declared state.
	Generation        int64     `json:"generation,omitempty"`
	CreationTimestamp time.Time `json:"creationTimestamp,omitzero"`
	// DeletionTimestamp is set while finalizers keep a deleted resource.
	DeletionTimestamp time.Time `json:"deletionTimestamp,omitzero"`
	Finalizers        []string  `json:"finalizers,omitempty"`
	// Author wrote the current generation.
	Author Subject `json:"author,omitzero"`
}

// Named returns the header of a new resource.
func Named(namespace, name string) Header {
	return Header{Metadata: Metadata{Namespace: namespace, Name: name}}
}

// Head returns the header itself, for every kind that embeds it.
func (h *Header) Head() *Header { return h }

// Terminating reports whether the resource was deleted and waits for its finalizers.
func (h *Header) Terminating() bool { return !h.Metadata.DeletionTimestamp.IsZero() }

// Ref names one resource.
type Ref struct {
	Kind      string `json:"kind"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
}

// String returns "Kind namespace/name".
func (r Ref) String() string { return fmt.Sprintf("%s %s/%s", r.Kind, r.Namespace, r.Name) }

// RefOf returns the name of an object.
func RefOf(object Object) Ref {
	metadata := &object.Head().Metadata
	return Ref{Kind: KindOf(object).Name, Namespace: metadata.Namespace, Name: metadata.Name}
}

// LocalRef is a field that names a resource in the same namespace, such as projectRef.
type LocalRef struct {
	Name string `json:"name"`
}

// Clone returns a copy that shares nothing with object.
func Clone[O Object](object O) O {
	clone, _ := KindOf(object).New().(O)
	if err := json.Unmarshal(Encode(object), clone); err != nil {
		panic(fmt.Sprintf("%T does not read its own JSON: %v", object, err))
	}
	return clone
}

// Encode returns an object's JSON.
func Encode(object Object) []byte {
	data, err := json.Marshal(object)
	if err != nil {
		panic(fmt.Sprintf("%T cannot be JSON: %v", object, err))
	}
	return data
}

// Declared returns a copy of what a user declares: no status and no metadata of the server's.
func Declared[O Object](object O) O {
	declared := Clone(object)
	statusField(declared).SetZero()
	was := declared.Head().Metadata
	declared.Head().Metadata = Metadata{
		Name: was.Name, Namespace: was.Namespace, Labels: was.Labels, Annotations: was.Annotations,
	}
	return declared
}

// CopyStatus gives to a copy of the status of from, which is of the same kind.
func CopyStatus(to, from Object) { statusField(to).Set(statusField(Clone(from))) }

func statusField(object Object) reflect.Value {
	return reflect.ValueOf(object).Elem().FieldByName("Status")
}

// Unmarshal reads JSON that the server wrote. It ignores fields that it does not know, which a
// newer server may have added; users' documents go through Decode.
func Unmarshal(kindName string, data []byte) (Object, error) {
	kind, err := FindKind(kindName)
	if err != nil {
		return nil, err
	}
	object := kind.New()
	if err := json.Unmarshal(data, object); err != nil {
		return nil, fmt.Errorf("read a %s: %w", kind.Name, err)
	}
	return object, nil
}
