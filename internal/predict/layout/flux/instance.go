package flux

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/predict/deployer"
	"github.com/signalbox-dev/signalbox/internal/predict/layout/gitops"
	"github.com/signalbox-dev/signalbox/internal/predict/render"
)

// operatorGroup is that of Flux Operator's kinds.
const operatorGroup = "fluxcd.controlplane.io"

// IsInstance reports whether an object is a FluxInstance.
func IsInstance(object manifest.Object) bool { return object.Is(operatorGroup, "FluxInstance") }

// IsResourceSet reports whether an object is a ResourceSet.
func IsResourceSet(object manifest.Object) bool { return object.Is(operatorGroup, "ResourceSet") }

// Instance is the spec of a FluxInstance.
type Instance struct {
	commonSpec
	Distribution struct {
		Version string `json:"version"`
	} `json:"distribution"`
	Cluster struct {
		Multitenant bool   `json:"multitenant"`
		Account     string `json:"tenantDefaultServiceAccount"`
	} `json:"cluster"`
	Sync struct {
		Name       string `json:"name"`
		Kind       string `json:"kind"`
		URL        string `json:"url"`
		Ref        string `json:"ref"`
		Path       string `json:"path"`
		Interval   string `json:"interval"`
		PullSecret string `json:"pullSecret"`
	} `json:"sync"`
	Kustomize struct {
		Patches []render.KustomizePatch `json:"patches"`
	} `json:"kustomize"`
}

// InstanceIn returns the FluxInstance that an object is, or that it gives the flux-instance chart as values.
func InstanceIn(object manifest.Object) (instance Instance, found bool) {
	spec := manifest.Map(object.Content, "spec")
	if IsHelmRelease(object) {
		spec = manifest.Map(spec, "values", "instance")
	}
	if found = IsInstance(object) || IsHelmRelease(object) && (spec["sync"] != nil || spec["distribution"] != nil); found {
		_ = manifest.Decode(spec, &instance) // Rendering reports what is wrong with it.
	}
	return instance, found
}

// Source returns the directory that the instance syncs. Only one in git has a RepoURL.
func (i Instance) Source() render.Source {
	if cmp.Or(i.Sync.Kind, gitRepository) != gitRepository {
		return render.Source{Path: i.Sync.Path}
	}
	return render.Source{RepoURL: i.Sync.URL, Path: i.Sync.Path}
}

// Install takes the flags and the versions that an instance gives the controllers.
func (c *Controllers) Install(instance Instance) {
	c.syncName = instance.Sync.Name
	if instance.Cluster.Multitenant {
		c.NoCrossNamespaceRefs = true
		c.DefaultServiceAccount = cmp.Or(c.DefaultServiceAccount, instance.Cluster.Account, "default")
	}
	// Flux 2.9 has kustomize-controller 1.9, and Flux 2.8 helm-controller 1.5.
	c.LenientSubstitution = c.LenientSubstitution || staysBelow(instance.Distribution.Version, 9)
	if _, err := semver.NewVersion(instance.Distribution.Version); err == nil {
		// A range comes to the newest that the operator knows.
		c.showsStrictness = true
	}
	c.Helm3Defaults = c.Helm3Defaults || staysBelow(instance.Distribution.Version, 8)
	for _, patch := range instance.Kustomize.Patches {
		c.Read([]byte(patch.Patch))
	}
}

// staysBelow reports whether a version of Flux, or a range of them, admits none from 2.minor on.
func staysBelow(versions string, minor uint64) bool {
	const farthest = 99
	allowed, err := semver.NewConstraint(versions)
	if err != nil {
		return false
	}
	if exact, err := semver.NewVersion(versions); err == nil {
		return exact.Minor() < minor
	}
	for ; minor <= farthest; minor++ {
		if allowed.Check(semver.New(2, minor, 0, "", "")) || allowed.Check(semver.New(2, minor, farthest, "", "")) {
			return false
		}
	}
	return true
}

// operate starts on a declaration of Flux Operator's, which applies and prunes as kustomize-controller does.
func (c *Controllers) operate(site *gitops.Site, object manifest.Object, spec any) (*reconciler, error) {
	site.Review(object)
	r, err := c.reconcile(site, object, spec)
	declaration := object.Clone()
	declaration.Content["spec"] = map[string]any{"prune": true}
	site.Deployer = deployer.Settings{Tool: deployer.Kustomization, Declaration: declaration.Content}
	site.User = gitops.ServiceAccount(System, "flux-operator")
	site.Unplaced = "has no namespace, and Flux Operator gives it none; set metadata.namespace"
	return r, err
}

// RenderInstance renders a FluxInstance into the source and the Kustomization that sync its cluster.
func (c *Controllers) RenderInstance(ctx context.Context, site *gitops.Site, object manifest.Object) error {
	var instance Instance
	r, err := c.operate(site, object, &instance)
	if err != nil || instance.Sync.URL == "" {
		return err
	}
	site.Objects = instance.syncObjects(r.namespace)
	if patches := slices.DeleteFunc(instance.Kustomize.Patches, isForControllers); len(patches) > 0 {
		request := render.KustomizeRequest{Objects: site.Objects, Edits: render.KustomizeEdits{Patches: patches}}
		output, err := render.Kustomize.Run(ctx, r.Commit.Runner, render.Scope{}, request)
		if err != nil {
			return fmt.Errorf("spec.kustomize.patches: %w", err)
		}
		site.Objects = output.Objects
	}
	for i, made := range site.Objects {
		site.Objects[i].File, site.Objects[i].Line = object.File, object.Line
		r.mark(made, instance.commonSpec, operatorGroup)
	}
	return nil
}

// isForControllers picks a patch of the operator's own manifests, which are not at hand.
func isForControllers(patch render.KustomizePatch) bool {
	if patch.Target != nil {
		return patch.Target["kind"] == "Deployment"
	}
	content, _ := manifest.Mapping("", []byte(patch.Patch)) // The build reports one that does not parse.
	group := manifest.Object{Content: content}.Group()
	return content != nil && !strings.HasSuffix(group, ".toolkit.fluxcd.io")
}

func (i Instance) syncObjects(namespace string) []manifest.Object {
	name, kind := cmp.Or(i.Sync.Name, namespace), cmp.Or(i.Sync.Kind, gitRepository)
	source := map[string]any{"interval": cmp.Or(i.Sync.Interval, "1m")}
	switch kind {
	case gitRepository:
		source["url"], source["ref"] = i.Sync.URL, map[string]any{"name": i.Sync.Ref}
	case ociRepository:
		source["url"], source["ref"] = i.Sync.URL, map[string]any{"tag": i.Sync.Ref}
	default:
		source["endpoint"], source["bucketName"] = i.Sync.URL, i.Sync.Ref
	}
	if i.Sync.PullSecret != "" {
		source["secretRef"] = map[string]any{"name": i.Sync.PullSecret}
	}
	sync := map[string]any{
		"interval": "10m", "path": i.Sync.Path, "prune": true, "sourceRef": map[string]any{"kind": kind, "name": name},
	}
	if i.Cluster.Multitenant {
		sync["serviceAccountName"] = "kustomize-controller"
	}
	object := func(group, kind string, spec map[string]any) manifest.Object {
		metadata := map[string]any{"name": name, "namespace": namespace}
		content := map[string]any{"apiVersion": group + "/v1", "kind": kind, "metadata": metadata, "spec": spec}
		return manifest.Object{Content: content}
	}
	return []manifest.Object{object(sourceGroup, kind, source), object(kustomizeGroup, "Kustomization", sync)}
}
