package argocd

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/predict/layout/gitops"
	"github.com/signalbox-dev/signalbox/internal/predict/render"
)

func (a *application) kustomize(ctx context.Context, s source, place gitops.Place) ([]manifest.Object, error) {
	options := cmp.Or(s.Kustomize, &kustomizeSource{})
	edits := render.KustomizeEdits{
		Namespace: options.Namespace, NamePrefix: options.NamePrefix, NameSuffix: options.NameSuffix,
		Patches:    options.Patches,
		Components: options.Components, IgnoreMissingComponents: options.IgnoreMissingComponents,
		Replicas:             map[string]int64{},
		Labels:               a.expandAll(options.Labels, s),
		LabelWithoutSelector: options.LabelWithoutSelector, LabelTemplates: options.LabelTemplates,
		Annotations: options.Annotations, ForceLabels: options.ForceLabels, ForceAnnotations: options.ForceAnnotations,
	}
	if options.ExpandAnnotations {
		edits.Annotations = a.expandAll(options.Annotations, s)
	}
	for _, image := range options.Images {
		edits.Images = append(edits.Images, parseImage(a.expand(image, s)))
	}
	for _, replica := range options.Replicas {
		count, err := strconv.ParseInt(fmt.Sprint(replica.Count), 10, 32)
		if err != nil {
			return nil, fmt.Errorf("kustomize.replicas: the count of %s must be a whole number", replica.Name)
		}
		edits.Replicas[replica.Name] = count
	}
	unrestricted := *cmp.Or(options.unrestricted, &a.server.UnrestrictedKustomize)
	isPlugin := options.unrestricted != nil
	known, _ := a.server.buildOptions()
	output, err := a.Build(ctx, place, render.KustomizeRequest{
		Edits: edits, Unrestricted: unrestricted, MayBeUnrestricted: known == "" && !isPlugin,
		KubeVersion: options.KubeVersion, APIVersions: options.APIVersions,
	})
	if err == nil && !isPlugin {
		err = a.checkBuildOptions(output)
	}
	return output.Objects, err
}

func (a *application) expandAll(pairs map[string]string, s source) map[string]string {
	expanded := make(map[string]string, len(pairs))
	for key, value := range pairs {
		expanded[key] = a.expand(value, s)
	}
	return expanded
}

// parseImage reads an argument of `kustomize edit set image`: [old=]name[:tag][@digest].
func parseImage(text string) render.KustomizeImage {
	image := render.KustomizeImage{Replace: true}
	old, name, renames := strings.Cut(text, "=")
	if !renames {
		name = text
	}
	name, image.Digest, _ = strings.Cut(name, "@")
	if colon := strings.LastIndexByte(name, ':'); colon > strings.LastIndexByte(name, '/') {
		name, image.NewTag = name[:colon], name[colon+1:]
	}
	if image.Name = name; renames {
		image.Name, image.NewName = old, name
	}
	return image
}
