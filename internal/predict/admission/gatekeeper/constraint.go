package gatekeeper

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"
	"sync"

	"github.com/open-policy-agent/frameworks/constraint/pkg/client/crds"
	"github.com/open-policy-agent/gatekeeper/v3/pkg/mutation/match"
	"github.com/open-policy-agent/gatekeeper/v3/pkg/target"
	"github.com/open-policy-agent/gatekeeper/v3/pkg/util"
	"github.com/open-policy-agent/opa/v1/ast"
	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/predict/admission/request"
)

// constraint is a constraint with its defaults.
type constraint struct {
	source request.Source
	object *unstructured.Unstructured
	// template is nil if we do not have it.
	template *template
	match    match.Match
	// atWebhook and atPolicy are its actions in Gatekeeper's webhook and in a generated native policy.
	atWebhook, atPolicy actions
	parameters          func() (ast.Value, error)
	// isBundled says that it is the bundle's, and so cannot be loosened by a release.
	isBundled bool
}

// actions are the enforcement actions at one enforcement point.
type actions []string

func (a actions) has(action util.EnforcementAction) bool { return slices.Contains(a, string(action)) }

// newConstraint fails on what the API server or Gatekeeper's webhook would refuse. t may be nil.
func newConstraint(object manifest.Object, t *template) (*constraint, error) {
	content := manifest.CloneMap(object.Content)
	delete(content, "status")
	c := &constraint{
		source: request.Source{Policy: object.Ref()}, object: &unstructured.Unstructured{Object: content}, template: t,
	}
	if t != nil {
		schema, err := structuralschema.NewStructural(t.definition.Spec.Validation.OpenAPIV3Schema)
		if err != nil {
			return nil, err
		}
		defaulting.PruneNonNullableNullsWithoutDefaults(content, schema)
		defaulting.Default(content, schema)
		if err := crds.ValidateCR(c.object, t.definition); err != nil {
			return nil, err
		}
	}
	if err := manifest.Decode(manifest.Map(content, "spec", "match"), &c.match); err != nil {
		return nil, err
	}
	if err := (&target.K8sValidationTarget{}).ValidateConstraint(c.object); err != nil {
		return nil, err
	}
	c.parameters = sync.OnceValues(func() (ast.Value, error) {
		if parameters := manifest.Field(content, "spec", "parameters"); parameters != nil {
			return ast.InterfaceToValue(parameters)
		}
		return ast.NewObject(), nil
	})
	return c, c.readActions()
}

func (c *constraint) readActions() error {
	action := cmp.Or(manifest.String(c.object.Object, "spec", "enforcementAction"), string(util.Deny))
	err := util.ValidateEnforcementAction(util.EnforcementAction(action), c.object.Object)
	if err != nil || action != string(util.Scoped) {
		c.atWebhook = actions{action}
		return err
	}
	if c.atWebhook, err = util.ScopedActionForEP(util.WebhookEnforcementPoint, c.object); err != nil {
		return err
	}
	if c.template != nil && c.template.generatesPolicy {
		c.atPolicy, err = util.ScopedActionForEP(util.VAPEnforcementPoint, c.object)
	}
	return err
}

// mayRead errs toward yes: it reports whether the code or the parameters have a field's name anywhere.
func (c *constraint) mayRead(field string) bool {
	text, _ := json.Marshal([]any{
		manifest.Field(c.template.source.Content, "spec", "targets"), manifest.Field(c.object.Object, "spec", "parameters"),
	})
	return strings.Contains(string(text), field)
}
