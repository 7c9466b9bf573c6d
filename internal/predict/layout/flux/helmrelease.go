package flux

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/fluxcd/pkg/apis/meta"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/predict/finding"
	"github.com/signalbox-dev/signalbox/internal/predict/layout/gitops"
	"github.com/signalbox-dev/signalbox/internal/predict/render"
)

type releaseSpec struct {
	commonSpec
	ReleaseName string `json:"releaseName"`
	Chart       *struct {
		Spec chartSpec `json:"spec"`
	} `json:"chart"`
	ChartRef      *reference             `json:"chartRef"`
	Values        map[string]any         `json:"values"`
	ValuesFrom    []meta.ValuesReference `json:"valuesFrom"`
	PostRenderers []struct {
		Kustomize patchSpec `json:"kustomize"`
	} `json:"postRenderers"`
	PostRenderStrategy string `json:"postRenderStrategy"`
	Install            struct {
		action
		CreateNamespace bool   `json:"createNamespace"`
		CRDs            string `json:"crds"`
		SkipCRDs        bool   `json:"skipCRDs"`
	} `json:"install"`
	Upgrade struct {
		action
		CRDs string `json:"crds"`
	} `json:"upgrade"`
	Test struct {
		Enable bool `json:"enable"`
	} `json:"test"`
}

type action struct {
	DisableHooks  bool `json:"disableHooks"`
	DisableSchema bool `json:"disableSchemaValidation"`
}

// RenderHelmRelease renders a HelmRelease into what helm-controller would install.
func (c *Controllers) RenderHelmRelease(ctx context.Context, site *gitops.Site, object manifest.Object) error {
	site.Review(object)
	opposeExpressions(site, object)
	return mindingSymlinks(site, func() error { return c.renderHelmRelease(ctx, site, object) })
}

func (c *Controllers) renderHelmRelease(ctx context.Context, site *gitops.Site, object manifest.Object) error {
	var spec releaseSpec
	r, err := c.reconcile(site, object, &spec)
	if err != nil {
		return err
	}
	site.Namespace, site.User = cmp.Or(spec.TargetNamespace, r.namespace), r.user(spec.commonSpec, "helm-controller")
	request := render.HelmRequest{
		ReleaseName: releaseName(r.name, spec), Namespace: site.Namespace, KubeVersion: site.KubeVersion(),
		SkipCRDs: spec.Install.SkipCRDs || spec.Install.CRDs == "Skip", SkipTests: !spec.Test.Enable,
		SkipHooks:  spec.Install.DisableHooks && spec.Upgrade.DisableHooks,
		SkipSchema: spec.Install.DisableSchema && spec.Upgrade.DisableSchema, Records: true,
	}
	site.Deployer.Helm.Release = request.Namespace + "/" + request.ReleaseName
	chart, err := r.chart(ctx, spec, &request)
	valuesErr := r.addValues(ctx, spec, chart, &request)
	if err = firstToTell(valuesErr, err); err != nil {
		site.Touch(chart)
		return err
	}
	if err := r.renderRelease(ctx, chart, spec, request); err != nil {
		return err
	}
	r.describe(spec, request)
	r.renderUpgrade(ctx, chart, spec, request)
	return nil
}

// renderRelease renders the chart, and does to its objects what Flux and Helm do.
func (r *reconciler) renderRelease(
	ctx context.Context, chart gitops.Place, spec releaseSpec, request render.HelmRequest,
) (err error) {
	if r.Objects, err = r.install(ctx, chart, request); err != nil {
		return err
	}
	if err := r.postRender(ctx, spec); err != nil {
		return fmt.Errorf("its post-renderers: %w", err)
	}
	for _, object := range r.Objects {
		r.mark(object, spec.commonSpec, helmGroup)
		if !render.IsHelmHook(object) && !object.Is("apiextensions.k8s.io", "CustomResourceDefinition") {
			gitops.Mark(object, "labels", map[string]string{"app.kubernetes.io/managed-by": "Helm"})
			gitops.Mark(object, "annotations", map[string]string{
				"meta.helm.sh/release-name": request.ReleaseName, "meta.helm.sh/release-namespace": request.Namespace,
			})
		}
	}
	if spec.Install.CreateNamespace && spec.TargetNamespace != "" {
		r.MakeNamespace(r.Namespace, false, map[string]string{"name": r.Namespace}, nil)
	}
	return nil
}

func releaseName(name string, spec releaseSpec) string {
	const kept, hashed = 40, 12
	if spec.TargetNamespace != "" {
		name = spec.TargetNamespace + "-" + name
	}
	if len(name) > render.MaxReleaseName {
		name = name[:kept] + "-" + fmt.Sprintf("%x", sha256.Sum256([]byte(name)))[:hashed]
	}
	return cmp.Or(spec.ReleaseName, name)
}

// opposeRepeats reports what Helm lets pass and Kustomize does not. Flux adds its labels with
// Kustomize, so that holds for a release with no post-renderer too.
func (r *reconciler) opposeRepeats(sparesHooks bool) {
	seen := map[string]bool{}
	for _, object := range r.Objects {
		isHook := render.IsHelmHook(object)
		if isHook && sparesHooks || object.Is("apiextensions.k8s.io", "CustomResourceDefinition") {
			continue
		}
		if object.Ambiguity != "" {
			const format = "Flux refuses a release with a repeated key (%s); keep one"
			r.Oppose(finding.Deny, "repeated", object, "", format, object.Ambiguity)
		}
		if manifest.String(object.Content, "metadata", "name") == "" {
			r.Oppose(finding.Deny, "name", object, "metadata", "Flux refuses a release with an object that has no name; add one")
		}
		identity := object.APIVersion() + " " + object.Namespace() + " " + object.Ref()
		if seen[identity] && !isHook {
			const message = "Flux refuses a release that renders an object twice; rename or remove one"
			r.Oppose(finding.Deny, "repeated", object, "metadata.name", message)
		}
		seen[identity] = seen[identity] || !isHook
	}
}

func (r *reconciler) postRender(ctx context.Context, spec releaseSpec) error {
	var spared []manifest.Object
	sparesHooks := spec.PostRenderStrategy == "nohooks" || spec.PostRenderStrategy == "" && r.controllers.Helm3Defaults
	r.opposeRepeats(sparesHooks)
	if len(spec.PostRenderers) > 0 && sparesHooks {
		spared = slices.DeleteFunc(slices.Clone(r.Objects), func(o manifest.Object) bool { return !render.IsHelmHook(o) })
		r.Objects = slices.DeleteFunc(r.Objects, render.IsHelmHook)
	}
	for _, renderer := range spec.PostRenderers {
		if len(r.Objects) == 0 {
			break
		}
		request := render.KustomizeRequest{Objects: r.Objects, Edits: renderer.Kustomize.edits()}
		output, err := render.Kustomize.Run(ctx, r.Commit.Runner, render.Scope{}, request)
		if err != nil {
			return err
		}
		r.Objects = output.Objects
	}
	r.Objects = append(r.Objects, spared...)
	return nil
}
