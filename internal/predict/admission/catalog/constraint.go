package catalog

import (
	"context"
	"strings"

	"github.com/open-policy-agent/frameworks/constraint/pkg/apis/templates/v1alpha1"
	"github.com/open-policy-agent/frameworks/constraint/pkg/apis/templates/v1beta1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/predict/admission"
	"github.com/signalbox-dev/signalbox/internal/predict/admission/gatekeeper/templates"
)

// constraintDefinition is the kind that Gatekeeper creates for a ConstraintTemplate. Until the kind is
// used, an outline of its CRD will do.
func constraintDefinition(template manifest.Object, served *builtIn) *definition {
	kind, outline := admission.ConstraintKindOf(template), template
	outline.Content = map[string]any{
		"kind": template.Kind(), "metadata": template.Content["metadata"],
		"spec": map[string]any{
			"group": kind.Group, "scope": string(apiextensionsv1.ClusterScoped),
			"names": map[string]any{"kind": kind.Kind, "plural": strings.ToLower(kind.Kind)},
			"versions": []any{
				map[string]any{"name": v1beta1.SchemeGroupVersion.Version, "served": true},
				map[string]any{"name": v1alpha1.SchemeGroupVersion.Version, "served": true},
			},
		},
	}
	return outlinedDefinition(outline, func() (*customVersions, error) {
		var internal runtime.Object
		decoded, err := templates.Decode(template)
		if err == nil {
			internal, err = templates.Definition(context.Background(), decoded)
		}
		if err != nil {
			return nil, &NotServedError{"Gatekeeper creates no kind for it, since " + err.Error()}
		}
		return convertCRD(internal, served.kinds[crdKind])
	})
}
