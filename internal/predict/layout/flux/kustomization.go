package flux

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/predict/finding"
	"github.com/signalbox-dev/signalbox/internal/predict/layout"
	"github.com/signalbox-dev/signalbox/internal/predict/layout/gitops"
	"github.com/signalbox-dev/signalbox/internal/predict/render"
)

type kustomizationSpec struct {
	commonSpec
	patchSpec
	SourceRef               reference      `json:"sourceRef"`
	Path                    string         `json:"path"`
	NamePrefix              string         `json:"namePrefix"`
	NameSuffix              string         `json:"nameSuffix"`
	Components              []string       `json:"components"`
	IgnoreMissingComponents bool           `json:"ignoreMissingComponents"`
	BuildMetadata           []string       `json:"buildMetadata"`
	Decryption              map[string]any `json:"decryption"`
	PostBuild               postBuild      `json:"postBuild"`
}

// patchSpec is what a Kustomization and a post-renderer both hand to Kustomize.
type patchSpec struct {
	Images  []render.KustomizeImage `json:"images"`
	Patches []render.KustomizePatch `json:"patches"`
	// These two are of the beta APIs.
	StrategicPatches []map[string]any `json:"patchesStrategicMerge"`
	JSONPatches      []struct {
		Target map[string]string `json:"target"`
		Patch  []any             `json:"patch"`
	} `json:"patchesJson6902"`
}

func (s patchSpec) edits() render.KustomizeEdits {
	text := func(patch any) string {
		encoded, _ := json.Marshal(patch) // JSON values always encode.
		return string(encoded)
	}
	edits := render.KustomizeEdits{Images: s.Images}
	for _, patch := range s.StrategicPatches {
		edits.Patches = append(edits.Patches, render.KustomizePatch{Patch: text(patch)})
	}
	edits.Patches = append(edits.Patches, s.Patches...)
	for _, patch := range s.JSONPatches {
		edits.Patches = append(edits.Patches, render.KustomizePatch{Patch: text(patch.Patch), Target: patch.Target})
	}
	return edits
}

// RenderKustomization renders a Kustomization into what kustomize-controller would apply.
func (c *Controllers) RenderKustomization(ctx context.Context, site *gitops.Site, object manifest.Object) error {
	site.Review(object)
	opposeExpressions(site, object)
	return mindingSymlinks(site, func() error { return c.renderKustomization(ctx, site, object) })
}

func (c *Controllers) renderKustomization(ctx context.Context, site *gitops.Site, object manifest.Object) error {
	var spec kustomizationSpec
	r, err := c.reconcile(site, object, &spec)
	if err != nil {
		return err
	}
	site.Namespace = spec.TargetNamespace
	site.User = r.user(spec.commonSpec, "kustomize-controller")
	site.Unplaced = "has no namespace, and Flux gives it none; " +
		"set metadata.namespace, or spec.targetNamespace in the Kustomization"
	variables, variablesErr := r.variables(spec.PostBuild)
	place, err := r.directory(ctx, spec)
	if err = firstToTell(err, variablesErr); err != nil {
		site.Touch(place)
		return err
	}
	edits := spec.edits()
	edits.Namespace, edits.NamePrefix, edits.NameSuffix = spec.TargetNamespace, spec.NamePrefix, spec.NameSuffix
	edits.Components, edits.IgnoreMissingComponents = spec.Components, spec.IgnoreMissingComponents
	edits.BuildMetadata = spec.BuildMetadata
	output, err := site.Build(ctx, place, render.KustomizeRequest{
		Generate: true, AsLibrary: true, NoGenerators: true, Unrestricted: true,
		Edits: edits, Substitution: variables.substitution,
	})
	if err != nil {
		// A stand-in may be what it failed on.
		site.Guessed = site.Guessed || variables.open != nil || len(variables.doubted) > 0
		return err
	}
	variables.review(site, output.Variables)
	site.Objects = output.Objects
	return r.prepare(spec)
}

func (r *reconciler) directory(ctx context.Context, spec kustomizationSpec) (gitops.Place, error) {
	ref, err := r.qualify(spec.SourceRef, r.namespace)
	if err != nil {
		return gitops.Place{}, err
	}
	place, err := r.artifact(ctx, ref, cmp.Or(spec.Path, "."))
	if err != nil {
		return place, err
	}
	return place, r.mustBeIn(ref, place)
}

// prepare turns what was built into what is applied.
func (r *reconciler) prepare(spec kustomizationSpec) error {
	decrypts := spec.Decryption != nil || r.controllers.GlobalDecryption
	for _, object := range r.Objects {
		if object.Is("", "Secret") && object.Content["sops"] != nil && !decrypts {
			const format = "%s is encrypted with SOPS, and without spec.decryption Flux refuses it or deploys its " +
				"ciphertext; add that to the Kustomization"
			return fmt.Errorf(format, object.Ref())
		}
	}
	if decrypts {
		r.Unseal()
	}
	r.Objects = slices.DeleteFunc(r.Objects, func(object manifest.Object) bool {
		annotations := object.Annotations()
		skipped := annotations[kustomizeGroup+"/ssa"] == "Ignore" || annotations[kustomizeGroup+"/reconcile"] == "disabled"
		if skipped {
			r.Deployer.Skipped = append(r.Deployer.Skipped, object.Content)
		}
		return skipped
	})
	for _, object := range r.Objects {
		r.dropUnreadLabels(object)
		r.mark(object, spec.commonSpec, kustomizeGroup)
	}
	r.noteOwnInputs(spec.PostBuild)
	return nil
}

// dropUnreadLabels does as Flux, which takes labels that it cannot read for none when it adds its own.
func (r *reconciler) dropUnreadLabels(object manifest.Object) {
	labels := manifest.Map(object.Content, "metadata", "labels")
	for _, name := range slices.Sorted(maps.Keys(labels)) {
		if _, isText := labels[name].(string); !isText && labels[name] != nil {
			const format = "the value of the label %s is not text, so Flux drops all its labels in silence; quote it"
			r.Oppose(finding.Warn, "labels", object, "metadata.labels", format, name)
			clear(labels)
		}
	}
}

// noteOwnInputs marks the inputs that come only with the Kustomization that cannot be built without them.
// One that deploys itself is bootstrapped by hand, and they with it.
func (r *reconciler) noteOwnInputs(spec postBuild) {
	if slices.ContainsFunc(r.Objects, gitops.Named(kustomizeGroup, "Kustomization", r.namespace, r.name)) {
		return
	}
	for _, ref := range spec.SubstituteFrom {
		ref.Namespace = r.namespace
		if !ref.Optional && slices.ContainsFunc(r.Objects, gitops.Named("", ref.Kind, ref.Namespace, ref.Name)) {
			r.require(ref, layout.Provision{Own: true, Found: true})
		}
	}
}
