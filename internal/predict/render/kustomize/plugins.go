package kustomize

import (
	"errors"
	"fmt"
	"reflect"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/provider"
	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/yaml"

	"github.com/signalbox-dev/signalbox/internal/files/tree"
)

var errHelm = errors.New("helmCharts runs the helm program, which is not evaluated; deploy the chart as a Helm source or a HelmRelease, or exclude the environment")

// pluginPaths has every field in which a built-in plugin names a file.
type pluginPaths struct {
	types.KvPairSources
	Path           string   `json:"path"`
	Paths          []string `json:"paths"`
	TargetFilePath string   `json:"targetFilePath"`
	Replacements   []struct {
		Path string `json:"path"`
	} `json:"replacements"`
}

func parseResources(data []byte) ([]*resource.Resource, error) {
	return provider.NewDefaultDepProvider().GetResourceFactory().SliceFromBytes(data)
}

// isInline tells a document from a path as Kustomize does.
func isInline(text string) bool {
	_, err := parseResources([]byte(text))
	return err == nil
}

// plugin follows an entry of a kustomization's generators, transformers or validators.
func (s *survey) plugin(owner, entry string) {
	// A list of documents that Kustomize refuses as inline it tries as a path.
	if configs, err := parseResources([]byte(entry)); err == nil && !urlPattern().MatchString(entry) && !repositoryPattern().MatchString(entry) {
		s.pluginConfigs(owner, owner, configs)
		return
	}
	s.pluginFiles(owner, owner, entry)
}

// pluginFiles follows a name that from gives. The paths in a plugin are relative to its owner.
func (s *survey) pluginFiles(owner, from, name string) {
	target, kind := s.fileOrDir(from, name)
	key := owner + "\x00" + target
	if kind == "" || s.seen[key] {
		return
	}
	s.seen[key] = true
	if kind == tree.Directory {
		s.pluginDir(owner, from, target)
		return
	}
	data, err := s.files.ReadFile(target)
	if err != nil {
		s.fail(from, err)
		return
	}
	configs, err := parseResources(data)
	if err != nil {
		s.fail(target, fmt.Errorf("%s; correct the plugin's configuration", scrub(err)))
	}
	s.inputs = append(s.inputs, target)
	s.pluginConfigs(owner, target, configs)
}

func (s *survey) pluginDir(owner, from, dir string) {
	file, nested := s.nested(from, dir)
	if nested == nil {
		return
	}
	// A patch could turn a plugin's path into a URL after it has been looked at.
	if !reflect.DeepEqual(*nested, types.Kustomization{TypeMeta: nested.TypeMeta, MetaData: nested.MetaData, Resources: nested.Resources}) {
		s.fail(file, errors.New("changes the configuration of plugins, which is not evaluated; keep only its resources"))
	}
	for _, name := range nested.Resources {
		s.pluginFiles(owner, file, name)
	}
}

func (s *survey) pluginConfigs(owner, file string, configs []*resource.Resource) {
	for _, config := range configs {
		if config.GetApiVersion() != konfig.BuiltinPluginApiVersion {
			s.fail(file, fmt.Errorf("%s (%s) is a plugin, and plugins are not run; commit its output or exclude the environment", config.GetKind(), config.GetApiVersion()))
			continue
		}
		if config.GetKind() == "HelmChartInflationGenerator" {
			s.fail(file, errHelm)
		}
		var paths pluginPaths
		text, err := config.AsYAML()
		if err == nil {
			err = yaml.Unmarshal(text, &paths)
		}
		if err != nil {
			s.fail(file, fmt.Errorf("%s: %s; correct it", config.GetKind(), scrub(err)))
		}
		s.pairSources(owner, paths.KvPairSources)
		s.read(owner, paths.TargetFilePath)
		s.patch(owner, paths.Path)
		for _, patch := range paths.Paths {
			s.pathOrPatch(owner, patch)
		}
		for _, replacement := range paths.Replacements {
			s.read(owner, replacement.Path)
		}
	}
}
