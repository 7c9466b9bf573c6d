// Package flux renders Kustomizations and HelmReleases as Flux's controllers do.
package flux

import (
	"cmp"
	"fmt"
	"path"
	"strings"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/predict/admission"
	"github.com/signalbox-dev/signalbox/internal/predict/layout/gitops"
	"github.com/signalbox-dev/signalbox/internal/predict/render"
)

// System is the namespace of Flux's controllers, and the name of the source, the Kustomization and
// the directory that `flux bootstrap` makes.
const System = "flux-system"

const (
	kustomizeGroup = "kustomize.toolkit.fluxcd.io"
	helmGroup      = "helm.toolkit.fluxcd.io"
	sourceGroup    = "source.toolkit.fluxcd.io"
	generatorGroup = "source.extensions.fluxcd.io"
)

// IsKustomization reports whether an object is Flux's Kustomization, not Kustomize's.
func IsKustomization(object manifest.Object) bool { return object.Is(kustomizeGroup, "Kustomization") }

// IsHelmRelease reports whether an object is a HelmRelease.
func IsHelmRelease(object manifest.Object) bool { return object.Is(helmGroup, "HelmRelease") }

// IntendedType returns the group and kind of the declaration that an object is, or would be if one
// of the two were not mistyped. For any other object they are empty.
func IntendedType(object manifest.Object) (group, kind string) {
	spec := manifest.Map(object.Content, "spec")
	namesChart := manifest.Field(spec, "chart", "spec") != nil
	switch {
	case IsInstance(object), IsResourceSet(object):
		return operatorGroup, object.Kind()
	case object.Group() == operatorGroup && spec["distribution"] != nil:
		return operatorGroup, "FluxInstance"
	case object.Group() == operatorGroup && (spec["resources"] != nil || spec["resourcesTemplate"] != nil):
		return operatorGroup, "ResourceSet"
	case object.Group() == kustomizeGroup, Configures(object) && object.Kind() == "Kustomization":
		return kustomizeGroup, "Kustomization"
	case object.Group() == helmGroup, Configures(object) && object.Kind() == "HelmRelease" && namesChart:
		return helmGroup, "HelmRelease"
	}
	return "", ""
}

// Configures reports whether an object is for Flux's controllers alone, as sources and alerts are.
func Configures(object manifest.Object) bool {
	return strings.HasSuffix(object.Group(), ".fluxcd.io") || object.Group() == operatorGroup
}

// Inputs names the ConfigMaps and Secrets that an object for Flux refers to.
func Inputs(object manifest.Object) []string {
	spec := manifest.Map(object.Content, "spec")
	names := []string{manifest.String(spec, "secretRef", "name"), manifest.String(spec, "decryption", "secretRef", "name")}
	inputs := append(manifest.Maps(spec, "valuesFrom"), manifest.Maps(spec, "postBuild", "substituteFrom")...)
	for _, input := range inputs {
		names = append(names, manifest.String(input, "name"))
	}
	return names
}

// Sources returns the paths that declarations name in the git repositories among the objects.
// The source of a declaration whose repository is not among them has no RepoURL.
func Sources(objects []manifest.Object) map[int]render.Source {
	urls := map[string]string{}
	for _, object := range objects {
		if object.Is(sourceGroup, gitRepository) {
			urls[object.Name()] = manifest.String(object.Content, "spec", "url")
		}
	}
	sources := map[int]render.Source{}
	for i, object := range objects {
		if instance, _ := InstanceIn(object); IsInstance(object) && instance.Sync.URL != "" {
			sources[i] = instance.Source()
		}
		spec, field := manifest.Map(object.Content, "spec"), "path"
		if IsHelmRelease(object) {
			spec, field = manifest.Map(spec, "chart", "spec"), "chart"
		}
		if Configures(object) && manifest.String(spec, "sourceRef", "kind") == gitRepository {
			url := urls[manifest.String(spec, "sourceRef", "name")]
			source := render.Source{RepoURL: url}
			if dir := manifest.String(spec, field); dir != "" {
				source.Path = Confined(dir)
			}
			sources[i] = source
		}
	}
	return sources
}

// Destination names the cluster that a declaration deploys to, or is "" for the one it is applied to.
func Destination(object manifest.Object) string {
	config := manifest.Map(object.Content, "spec", "kubeConfig")
	name := cmp.Or(manifest.String(config, "secretRef", "name"), manifest.String(config, "configMapRef", "name"))
	return strings.TrimSuffix(name, "-kubeconfig")
}

// commonSpec has the fields that both kinds of declaration have.
type commonSpec struct {
	TargetNamespace    string `json:"targetNamespace"`
	ServiceAccountName string `json:"serviceAccountName"`
	CommonMetadata     struct {
		Labels      map[string]string `json:"labels"`
		Annotations map[string]string `json:"annotations"`
	} `json:"commonMetadata"`
}

// reference points at another object of the cluster.
type reference struct {
	Kind      string `json:"kind"`
	Name      string `json:"name"`
	Namespace string `json:"namespace"`
	Optional  bool   `json:"optional"`
}

func (r reference) String() string { return r.Kind + " " + r.Namespace + "/" + r.Name }

// reconciler renders one declaration.
type reconciler struct {
	*gitops.Site
	controllers     *Controllers
	name, namespace string
	// lacksValues says that a release has values of which not even the names are known.
	lacksValues bool
}

func (c *Controllers) reconcile(site *gitops.Site, object manifest.Object, spec any) (*reconciler, error) {
	if err := manifest.Decode(object.Content["spec"], spec); err != nil {
		return nil, fmt.Errorf("spec.%w", err)
	}
	site.Deployer = c.deployerSettings(object)
	return &reconciler{Site: site, controllers: c, name: object.Name(), namespace: cmp.Or(object.Namespace(), System)}, nil
}

func (r *reconciler) user(spec commonSpec, controller string) admission.User {
	if account := cmp.Or(spec.ServiceAccountName, r.controllers.DefaultServiceAccount); account != "" {
		return gitops.ServiceAccount(r.namespace, account)
	}
	return gitops.ServiceAccount(System, controller)
}

// mark adds the common metadata, and the labels by which a controller knows its objects.
func (r *reconciler) mark(object manifest.Object, spec commonSpec, group string) {
	gitops.Mark(object, "labels", spec.CommonMetadata.Labels)
	gitops.Mark(object, "annotations", spec.CommonMetadata.Annotations)
	gitops.Mark(object, "labels", map[string]string{group + "/name": r.name, group + "/namespace": r.namespace})
}

// Dir returns the path that a Kustomization builds.
func Dir(kustomization manifest.Object) string {
	return Confined(manifest.String(kustomization.Content, "spec", "path"))
}

// Confined reads a path in an artifact as the controllers do, for whom the top is its own parent.
func Confined(name string) string { return path.Clean("." + path.Clean("/"+name)) }
