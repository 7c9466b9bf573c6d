// Package templates reads Gatekeeper's ConstraintTemplates, and makes the definitions of their constraints.
package templates

import (
	"context"

	"github.com/open-policy-agent/frameworks/constraint/pkg/apis/templates/v1beta1"
	"github.com/open-policy-agent/frameworks/constraint/pkg/client"
	core "github.com/open-policy-agent/frameworks/constraint/pkg/core/templates"
	"github.com/open-policy-agent/gatekeeper/v3/pkg/target"
	"github.com/open-policy-agent/gatekeeper/v3/pkg/util"
	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
)

// Decode reads a template of any version.
func Decode(object manifest.Object) (*core.ConstraintTemplate, error) {
	var typed v1beta1.ConstraintTemplate
	if err := manifest.Decode(object.Content, &typed); err != nil {
		return nil, err
	}
	// The versions differ only in this default.
	if crd := &typed.Spec.CRD.Spec; typed.GroupVersionKind().Version == "v1" {
		if crd.Validation == nil {
			crd.Validation = &v1beta1.Validation{}
		}
		if crd.Validation.LegacySchema == nil {
			crd.Validation.LegacySchema = new(false)
		}
	}
	return typed.ToVersionless()
}

// Definition applies the checks of Gatekeeper's webhook to a template, and returns its CRD.
func Definition(ctx context.Context, t *core.ConstraintTemplate) (*apiextensions.CustomResourceDefinition, error) {
	// It runs no template, so it needs no driver.
	checker, err := client.NewClient(
		client.Targets(&target.K8sValidationTarget{}), client.EnforcementPoints(util.WebhookEnforcementPoint))
	if err != nil {
		return nil, err
	}
	return checker.CreateCRD(ctx, t)
}
