package argocd

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/signalbox-dev/signalbox/internal/manifest"
)

// The fields that Argo CD knows, in the places where a slip changes what is deployed.
const (
	specFields        = "project source sources sourceHydrator destination syncPolicy ignoreDifferences info revisionHistoryLimit"
	destinationFields = "name server namespace"
	sourceFields      = "name repoURL path chart targetRevision tagPrefix ref helm kustomize directory plugin"
	helmFields        = "releaseName namespace valueFiles ignoreMissingValueFiles values valuesObject parameters fileParameters " +
		"kubeVersion apiVersions skipCrds skipTests skipSchemaValidation version passCredentials"
)

// unknownFields returns the paths in an Application's spec that the API server would drop.
func unknownFields(spec map[string]any) []string {
	var unknown []string
	look := func(path string, fields map[string]any, known string) {
		for _, name := range slices.Sorted(maps.Keys(fields)) {
			if !slices.Contains(strings.Fields(known), name) {
				unknown = append(unknown, path+"."+name)
			}
		}
	}
	lookAtSource := func(path string, fields map[string]any) {
		look(path, fields, sourceFields)
		look(path+".helm", manifest.Map(fields, "helm"), helmFields)
	}
	look("spec", spec, specFields)
	look("spec.destination", manifest.Map(spec, "destination"), destinationFields)
	lookAtSource("spec.source", manifest.Map(spec, "source"))
	for i, fields := range manifest.Maps(spec, "sources") {
		lookAtSource(fmt.Sprintf("spec.sources[%d]", i), fields)
	}
	return unknown
}
