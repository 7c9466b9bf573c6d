// Package installed reads from a repository's files what its clusters run: which Helm their
// deployers have, and which feature gates their API servers.
package installed

import (
	"bytes"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/predict/render"
	"github.com/signalbox-dev/signalbox/internal/text/lazy"
)

// Sign is something that a file shows of a cluster.
type Sign[T comparable] struct {
	File  string
	Value T
}

// On returns what the signs agree on. Those in a path that names the cluster outrank the rest.
func On[T comparable](cluster string, signs []Sign[T]) (agreed T) {
	isElsewhere := func(sign Sign[T]) bool { return !slices.Contains(strings.Split(sign.File, "/"), cluster) }
	if own := slices.DeleteFunc(slices.Clone(signs), isElsewhere); len(own) > 0 {
		signs = own
	}
	if len(signs) == 0 || slices.ContainsFunc(signs, func(sign Sign[T]) bool { return sign.Value != signs[0].Value }) {
		return agreed
	}
	return signs[0].Value
}

// Helm has the signs of each deployer's version of Helm.
type Helm struct {
	ArgoCD, Flux []Sign[render.HelmVersion]
}

// The first releases that have Helm 4.
var (
	argoCDWithHelm4     = release{3, 5}
	controllerWithHelm4 = release{1, 5}
	fluxWithHelm4       = release{2, 8}
)

// lastChartWithHelm3 is a major version of Argo CD's chart that has no Argo CD beyond 3.1.
const lastChartWithHelm3 = 8

type release struct{ major, minor int }

func (first release) helmOf(version string) render.HelmVersion {
	majorText, rest, _ := strings.Cut(strings.TrimLeft(version, "v~=^> "), ".")
	minorText, _, _ := strings.Cut(rest, ".")
	major, majorErr := strconv.Atoi(majorText)
	minor, minorErr := strconv.Atoi(minorText)
	// A range that is open at the minor version follows the newest.
	isOpen := majorErr != nil || minorErr != nil || strings.ContainsAny(version, "^>")
	if major > first.major || major == first.major && minor >= first.minor || isOpen && major == first.major {
		return render.Helm4
	}
	return render.Helm3
}

const tag = `v(\d+\.\d+)\.\d`

var (
	// These match an image, a kustomization's new tag for it, and the URL of a release's manifests.
	argoCDPattern = lazy.Regexp(`argoproj/argo-?cd(?::|/|/refs/tags/|\S*[?&]ref=|\s+newTag: ["']?)` + tag)
	helmPattern   = lazy.Regexp(`/helm-controller(?::|/releases/download/|\s+newTag: ["']?)` + tag)
	fluxPattern   = lazy.Regexp(`fluxcd/flux2(?:/releases/download/|\S*[?&]ref=)` + tag)
)

// Read adds the signs in a file's text. It calls objects only for a file that may install a deployer.
func (h *Helm) Read(file string, text []byte, objects func() []manifest.Object) {
	mentions := func(word string) bool { return bytes.Contains(text, []byte(word)) }
	find := func(signs *[]Sign[render.HelmVersion], word string, pattern func() *regexp.Regexp, first release) {
		if mentions(word) {
			for _, match := range pattern().FindAllSubmatch(text, -1) {
				*signs = append(*signs, Sign[render.HelmVersion]{file, first.helmOf(string(match[1]))})
			}
		}
	}
	find(&h.ArgoCD, "argoproj/argo", argoCDPattern, argoCDWithHelm4)
	find(&h.Flux, "/helm-controller", helmPattern, controllerWithHelm4)
	find(&h.Flux, "fluxcd/flux2", fluxPattern, fluxWithHelm4)
	if mentions("FluxInstance") || mentions("flux-instance") || mentions("argo-cd") {
		for _, object := range objects() {
			h.readObject(file, object.Content)
		}
	}
}

func (h *Helm) readObject(file string, content map[string]any) {
	spec := manifest.Map(content, "spec")
	for _, instance := range []map[string]any{spec, manifest.Map(spec, "values", "instance")} {
		if version := manifest.String(instance, "distribution", "version"); strings.HasPrefix(version, "2.") {
			h.Flux = append(h.Flux, Sign[render.HelmVersion]{file, fluxWithHelm4.helmOf(version)})
		}
	}
	// An Application, a HelmRelease, a kustomization and a chart each name a chart in their own way.
	charts := slices.Concat(
		manifest.Maps(spec, "sources"), manifest.Maps(content, "helmCharts"), manifest.Maps(content, "dependencies"),
		[]map[string]any{manifest.Map(spec, "source"), manifest.Map(spec, "chart", "spec")})
	for _, chart := range charts {
		version := manifest.String(chart, "version") + manifest.String(chart, "targetRevision")
		majorText, _, _ := strings.Cut(version, ".")
		major, err := strconv.Atoi(majorText)
		isArgoCD := chart["chart"] == "argo-cd" || chart["name"] == "argo-cd"
		if isArgoCD && err == nil && major <= lastChartWithHelm3 {
			h.ArgoCD = append(h.ArgoCD, Sign[render.HelmVersion]{file, render.Helm3})
		}
	}
}
