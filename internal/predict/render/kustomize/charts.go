package kustomize

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/types"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"
	"sigs.k8s.io/kustomize/kyaml/yaml/merge2"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/predict/render"
)

// chartConfig is an entry of helmCharts, or a HelmChartInflationGenerator.
type chartConfig struct {
	types.HelmGlobals
	types.HelmChart
}

// helmCharts replaces a kustomization's charts with their objects.
func (s *survey) helmCharts(file string, k *types.Kustomization, inherited string) {
	for _, chart := range k.HelmCharts {
		if chart.Namespace == "" && k.Namespace == "" {
			s.inherited++
		}
		chart.Namespace = cmp.Or(chart.Namespace, k.Namespace, inherited)
		s.inflate(file, k, chartConfig{*cmp.Or(k.HelmGlobals, &types.HelmGlobals{}), chart})
	}
	k.HelmCharts, k.HelmGlobals, k.HelmChartInflationGenerator = nil, nil, nil
}

func (s *survey) inflate(file string, k *types.Kustomization, chart chartConfig) {
	s.output.Inflates = true
	objects, err := s.renderChart(file, chart)
	if err != nil {
		s.fail(file, fmt.Errorf("the Helm chart %s: %w", chart.Name, err))
	}
	mounted, _ := s.disk.split(file)
	for _, object := range objects {
		// Kustomize leaves the namespace of such an object to its chart.
		manifest.Set(object.Content, "true", "metadata", "annotations", konfig.HelmGeneratedAnnotation)
		from := file
		if object.File != "" {
			from = path.Join(mounted, object.File)
		}
		s.generated(file, k, object, from)
	}
	// A kustomization with nothing else in it would count as empty.
	k.Resources = append(k.Resources, s.disk.put(file, "empty.yaml", madeFile{from: file}))
}

// generated adds to a kustomization an object that is put down to the file from.
func (s *survey) generated(file string, k *types.Kustomization, object manifest.Object, from string) {
	data, _ := json.Marshal(object.Content) // JSON values always encode.
	k.Resources = append(k.Resources, s.disk.put(file, "object.json", madeFile{data, from, object.Ref(), object.Line}))
}

func (s *survey) renderChart(file string, chart chartConfig) ([]manifest.Object, error) {
	if s.request.NoGenerators {
		return nil, errors.New("it is refused, since Flux runs Kustomize without --enable-helm; use a HelmRelease")
	}
	if chart.Name == "" {
		return nil, errors.New("it has no name; add one")
	}
	m, _ := s.disk.at(file)
	scope := s.scope
	scope.Files = m.files
	source, home, err := s.chartSource(file, chart)
	// The values come even after trouble, so that a change to them counts as one to this build.
	values, valuesErr := s.chartValues(file, chart, scope, source, home)
	if err = cmp.Or(err, valuesErr); err != nil {
		return nil, err
	}
	request := render.HelmRequest{
		Chart: source, Values: values, Namespace: chart.Namespace,
		ReleaseName: cmp.Or(chart.ReleaseName, chart.NameTemplate, "release-name"),
		HelmVersion: s.request.HelmVersion, KubeVersion: cmp.Or(chart.KubeVersion, s.request.KubeVersion),
		APIVersions: chart.ApiVersions, SkipCRDs: !chart.IncludeCRDs, SkipTests: chart.SkipTests, SkipHooks: chart.SkipHooks,
	}
	if len(request.APIVersions) == 0 {
		request.APIVersions = s.request.APIVersions
	}
	output, err := render.Helm.Run(s.ctx, s.charts, scope, request)
	s.output.Warnings = append(s.output.Warnings, output.Warnings...)
	s.output.Notes = append(s.output.Notes, output.Notes...)
	return output.Objects, err
}

// chartSource prefers a copy in the chart home. It also returns the chart's name from the kustomization.
func (s *survey) chartSource(file string, chart chartConfig) (render.Source, string, error) {
	home := cmp.Or(chart.ChartHome, types.HelmDefaultHome)
	if chart.Version != "" && chart.Repo != "" {
		home = path.Join(home, chart.Name+"-"+chart.Version)
	}
	home = path.Join(home, chart.Name)
	if !path.IsAbs(home) || chart.Repo == "" {
		if dir := s.locate(file, home); dir != "" && s.disk.IsDir(dir) {
			_, within := s.disk.split(dir)
			return render.Source{Path: within}, home, nil
		}
	}
	if chart.Repo == "" {
		return render.Source{}, "", fmt.Errorf("it is not in %s and names no repo; add one or the other", home)
	}
	source := render.Source{RepoURL: chart.Repo, Chart: chart.Name, TargetRevision: chart.Version}
	if chart.Devel && chart.Version == "" {
		source.TargetRevision = ">0.0.0-0"
	}
	return source, "", nil
}

// chartValues returns the files that Kustomize would give Helm. The first, with the inline values
// merged in, is the chart's own values.yaml unless another is named.
func (s *survey) chartValues(
	file string, chart chartConfig, scope render.Scope, source render.Source, home string,
) ([]render.Values, error) {
	read := func(name string) render.Values {
		target := s.parsed(file, &name)
		data, _ := s.disk.ReadFile(target) // The survey has kept any trouble.
		s.output.Inputs = append(s.output.Inputs, target)
		return render.Values{File: target, Data: data}
	}
	first := render.Values{File: "valuesInline"}
	replaced := len(chart.ValuesInline) > 0 && chart.ValuesMerge == "replace"
	var err error
	switch {
	case replaced:
	case chart.ValuesFile != "":
		first = read(chart.ValuesFile)
	case home != "":
		first = read(path.Join(home, "values.yaml"))
	case source.RepoURL != "":
		first, err = s.fetchedValues(scope, source)
	}
	values := []render.Values{first}
	for _, name := range chart.AdditionalValuesFiles {
		values = append(values, read(name))
	}
	if !slices.Contains([]string{"", "merge", "override", "replace"}, chart.ValuesMerge) {
		return nil, errors.New("valuesMerge must be merge, override or replace")
	}
	if err == nil && len(chart.ValuesInline) > 0 {
		values[0], err = withInline(first, chart)
	}
	return values, err
}

func (s *survey) fetchedValues(scope render.Scope, source render.Source) (render.Values, error) {
	fetched, err := scope.Fetch(s.ctx, source)
	if err != nil {
		return render.Values{}, source.Blame(err)
	}
	name := path.Join(fetched.Dir, "values.yaml")
	data, err := fetched.Files.ReadFile(name)
	if err == nil {
		err = manifest.WithinLimits(name, data)
	}
	return render.Values{File: name, Data: data}, missing(err, "name a valuesFile")
}

// withInline merges with Kustomize's own library, whose nulls and lists are not Helm's.
func withInline(layer render.Values, chart chartConfig) (render.Values, error) {
	if chart.ValuesMerge == "replace" {
		return render.InlineValues(layer.File, chart.ValuesInline), nil
	}
	stronger, err := kyaml.FromMap(chart.ValuesInline)
	weaker, parseErr := kyaml.Parse(string(layer.Data))
	if chart.ValuesMerge == "merge" {
		stronger, weaker = weaker, stronger
	}
	var merged map[string]any
	if err = cmp.Or(err, parseErr); err == nil {
		if weaker, err = merge2.Merge(stronger, weaker, kyaml.MergeOptions{}); err == nil {
			merged, err = weaker.Map()
		}
	}
	if err != nil {
		cause := strings.Replace(scrub(err), "EOF", "it holds no values", 1)
		return layer, fmt.Errorf("valuesInline cannot be merged with %s: %s; correct it", layer.File, cause)
	}
	return render.InlineValues(layer.File, merged), nil
}
