package flux

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/predict/layout"
	"github.com/signalbox-dev/signalbox/internal/predict/layout/gitops"
	"github.com/signalbox-dev/signalbox/internal/predict/render"
)

// RenderResourceSet renders a ResourceSet into what Flux Operator would apply.
func (c *Controllers) RenderResourceSet(ctx context.Context, site *gitops.Site, object manifest.Object) error {
	var spec resourceSetSpec
	r, err := c.operate(site, object, &spec)
	if err != nil {
		return err
	}
	if spec.ServiceAccountName != "" {
		site.User, site.Deployer.Tenant = gitops.ServiceAccount(r.namespace, spec.ServiceAccountName), true
	}
	inputs, guessed, err := r.inputSets(object, spec)
	if err != nil {
		return err
	}
	request := render.ResourceSetRequest{ResourceTemplates: spec.ResourceTemplates, Steps: spec.Steps, Inputs: inputs}
	output, err := render.ResourceSet.Run(ctx, r.Commit.Runner, render.Scope{}, request)
	if err != nil && guessed {
		return layout.Because(layout.Unknowable, fmt.Errorf("its inputs are not all known, and with stand-ins: %w", err))
	}
	for _, made := range output.Objects {
		made.File, made.Line = object.File, object.Line
		r.mark(made, spec.commonSpec, "resourceset."+operatorGroup)
		if copyErr := r.copyData(made); copyErr != nil {
			return copyErr
		}
		site.Objects = append(site.Objects, made)
	}
	return err
}

// copyData fills in a ConfigMap or a Secret that names another to copy.
func (r *reconciler) copyData(made manifest.Object) error {
	namespace, name, copies := strings.Cut(made.Annotations()[operatorGroup+"/copyFrom"], "/")
	if !copies || made.Group() != "" {
		return nil
	}
	from, _, err := r.Find(gitops.Optional, "", made.Kind(), namespace, name)
	data := gitops.Data(from)
	field := "data"
	if made.Kind() == "Secret" {
		field = "stringData"
		made.Content["type"] = cmp.Or(manifest.String(made.Content, "type"), manifest.String(from.Content, "type"), "Opaque")
	}
	for _, key := range requiredKeys(manifest.String(made.Content, "type")) {
		if data[key] == "" {
			r.Guessed, data[key] = true, gitops.SecretValue(key, r.Variant.Text(key))
		}
	}
	for key, value := range data {
		manifest.Set(made.Content, value, field, key)
	}
	return err
}

// requiredKeys are those without which the API server refuses a Secret of a type.
func requiredKeys(secretType string) []string {
	return map[string][]string{
		"kubernetes.io/dockerconfigjson": {".dockerconfigjson"},
		"kubernetes.io/dockercfg":        {".dockercfg"},
		"kubernetes.io/basic-auth":       {"password"},
		"kubernetes.io/ssh-auth":         {"ssh-privatekey"},
		"kubernetes.io/tls":              {"tls.crt", "tls.key"},
	}[secretType]
}
