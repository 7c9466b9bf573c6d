package kyverno

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/kyverno/kyverno/cmd/cli/kubectl-kyverno/data"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	kjson "sigs.k8s.io/json"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/predict/admission"
)

const exceptionKind = "PolicyException"

func isClassic(object manifest.Object) bool {
	return object.Is(admission.KyvernoGroup, "ClusterPolicy") || object.Is(admission.KyvernoGroup, "Policy")
}

func isCEL(object manifest.Object, kind string) bool {
	return object.Is(admission.KyvernoCELGroup, kind) || object.Is(admission.KyvernoCELGroup, "Namespaced"+kind)
}

func isValidating(object manifest.Object) bool { return isCEL(object, "ValidatingPolicy") }

func isMutating(object manifest.Object) bool { return isCEL(object, "MutatingPolicy") }

// asStored returns a copy with no status, in the namespace where the cluster would keep it.
func asStored(object manifest.Object, namespaced bool) manifest.Object {
	object = object.Clone()
	delete(object.Content, "status")
	if !namespaced {
		delete(manifest.Map(object.Content, "metadata"), "namespace")
	} else if object.Namespace() == "" {
		manifest.Set(object.Content, "default", "metadata", "namespace")
	}
	return object
}

// decode refuses unknown fields, since a misspelt one would weaken a policy in silence. All versions
// of a kind have one shape. Kyverno's CRDs would do the same, but take longer to read than a whole check.
func decode(object manifest.Object, into any) error {
	if object.Name() == "" {
		return errors.New("metadata.name is required")
	}
	encoded, err := json.Marshal(object.Content)
	if err != nil {
		return err
	}
	unknown, err := kjson.UnmarshalStrict(encoded, into, kjson.DisallowUnknownFields)
	return errors.Join(append(unknown, err)...)
}

// oneOf stands for a CRD's enum.
func oneOf[T ~string](field string, value *T, allowed ...T) error {
	if value == nil || *value == "" || slices.Contains(allowed, *value) {
		return nil
	}
	return fmt.Errorf("%s is %q and must be one of %q", field, *value, allowed)
}

// Definition returns the CRD of one of Kyverno's kinds. It is a catalog.Installed.
func Definition(kind schema.GroupKind) (manifest.Object, bool) {
	if kind.Group != admission.KyvernoGroup && kind.Group != admission.KyvernoCELGroup {
		return manifest.Object{}, false
	}
	resource, _ := meta.UnsafeGuessKindToResource(kind.WithVersion(""))
	name := kind.Group + "_" + resource.Resource + ".yaml"
	crds, err := data.Crds()
	if err != nil {
		return manifest.Object{}, false
	}
	text, err := fs.ReadFile(crds, name)
	if err != nil {
		return manifest.Object{}, false
	}
	objects, err := manifest.Parse(name, text)
	if err != nil || len(objects) != 1 {
		return manifest.Object{}, false
	}
	return objects[0], manifest.String(objects[0].Content, "spec", "names", "kind") == kind.Kind
}
