package kustomize

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/provider"
	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/yaml"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/files/tree"
)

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

// pluginConfig configures one generator, transformer or validator.
type pluginConfig struct {
	*resource.Resource
	file string
}

func parseResources(data []byte) ([]*resource.Resource, error) {
	return provider.NewDefaultDepProvider().GetResourceFactory().SliceFromBytes(data)
}

// isInline tells a document from a path as Kustomize does.
func isInline(text string) bool {
	_, err := parseResources([]byte(text))
	return err == nil
}

// plugins follows a kustomization's generators, transformers and validators. An entry with a
// generator that Kustomize would run a program for gives way to that generator's objects.
func (s *survey) plugins(owner string, k *types.Kustomization) {
	var kept []string
	for _, entry := range k.Generators {
		configs := s.configsOf(owner, &entry)
		count := len(configs)
		configs = slices.DeleteFunc(configs, func(config pluginConfig) bool { return s.generate(owner, k, config) })
		if len(configs) == count {
			kept = append(kept, entry)
		}
		for _, config := range configs {
			s.noteGenerator(owner, config)
			if s.builtIn(owner, config); len(configs) < count {
				kept = append(kept, config.MustYaml())
			}
		}
	}
	k.Generators = kept
	for _, entries := range [][]string{k.Transformers, k.Validators} {
		for i := range entries {
			for _, config := range s.configsOf(owner, &entries[i]) {
				s.builtIn(owner, config)
			}
		}
	}
}

// noteGenerator keeps the origin of what a ConfigMapGenerator or a SecretGenerator will make.
func (s *survey) noteGenerator(owner string, config pluginConfig) {
	generator := types.GeneratorArgs{Name: config.GetName(), Namespace: config.GetNamespace()}
	generator.Behavior, _ = config.GetString("behavior") // It may have none.
	made := generatedBy(config.file, strings.TrimSuffix(config.GetKind(), "Generator"), generator)
	s.visits[owner].generated = append(s.visits[owner].generated, made...)
}

func (s *survey) configsOf(owner string, entry *string) []pluginConfig {
	s.keep(manifest.WithinLimits(owner, []byte(*entry)))
	// A list of documents that Kustomize refuses as inline it tries as a path.
	if configs, err := parseResources([]byte(*entry)); err == nil && !isRemote(*entry) {
		return inFile(owner, configs)
	}
	return s.configsAt(owner, entry, map[string]bool{})
}

func inFile(file string, resources []*resource.Resource) []pluginConfig {
	configs := make([]pluginConfig, len(resources))
	for i, one := range resources {
		configs[i] = pluginConfig{one, file}
	}
	return configs
}

// configsAt reads the file or the directory that from names.
func (s *survey) configsAt(from string, name *string, seen map[string]bool) []pluginConfig {
	target, kind := s.fileOrDir(from, name)
	if kind == "" || seen[target] {
		return nil
	}
	if seen[target] = true; kind == tree.Directory {
		return s.configsBelow(from, target, seen)
	}
	if s.parsed(from, name) == "" {
		return nil
	}
	data, _ := s.disk.ReadFile(target) // It has just been read.
	configs, err := parseResources(data)
	if err != nil {
		s.fail(target, fmt.Errorf("%s; correct the plugin's configuration", scrub(err)))
	}
	s.output.Inputs = append(s.output.Inputs, target)
	return inFile(target, configs)
}

func (s *survey) configsBelow(from, dir string, seen map[string]bool) []pluginConfig {
	file, nested := s.nested(from, dir)
	if nested == nil {
		return nil
	}
	// A patch could turn a plugin's path into a URL after it has been looked at.
	plain := types.Kustomization{TypeMeta: nested.TypeMeta, MetaData: nested.MetaData, Resources: nested.Resources}
	if !reflect.DeepEqual(*nested, plain) {
		s.fail(file, errors.New("changes the configuration of plugins, which is not evaluated; keep only its resources"))
	}
	var configs []pluginConfig
	for i := range nested.Resources {
		configs = append(configs, s.configsAt(file, &nested.Resources[i], seen)...)
	}
	s.save(file, nested)
	return configs
}

// generate does the work of a generator that would run Helm or SOPS, and reports whether it is one.
func (s *survey) generate(owner string, k *types.Kustomization, config pluginConfig) bool {
	switch {
	case config.GetApiVersion() == konfig.BuiltinPluginApiVersion && config.GetKind() == "HelmChartInflationGenerator":
		var chart chartConfig
		if s.decode(config, &chart) {
			s.inflate(owner, k, chart)
		}
	case config.GetGvk().Group == "viaduct.ai" && !s.request.NoGenerators:
		var generator ksopsConfig
		if s.decode(config, &generator) {
			s.ksops(owner, k, generator)
		}
	default:
		return false
	}
	return true
}

func (s *survey) decode(config pluginConfig, into any) bool {
	text, err := config.AsYAML()
	if err == nil {
		err = yaml.Unmarshal(text, into)
	}
	if err != nil {
		s.fail(config.file, fmt.Errorf("%s: %s; correct it", config.GetKind(), scrub(err)))
	}
	return err == nil
}

// builtIn refuses any other plugin, and follows the paths of this one, which are relative to its owner.
func (s *survey) builtIn(owner string, config pluginConfig) {
	if config.GetApiVersion() != konfig.BuiltinPluginApiVersion && s.request.NamesPlugin {
		s.output.Plugin = fmt.Sprintf("%s (%s)", config.GetKind(), config.GetApiVersion())
		return
	}
	if config.GetApiVersion() != konfig.BuiltinPluginApiVersion {
		const format = "%s (%s) is a plugin, and plugins are not run; commit its output or exclude the environment"
		s.fail(config.file, fmt.Errorf(format, config.GetKind(), config.GetApiVersion()))
		return
	}
	var paths pluginPaths
	s.decode(config, &paths)
	written, _ := json.Marshal(paths) // Strings always encode.
	s.pairSources(owner, &paths.KvPairSources)
	s.read(owner, &paths.TargetFilePath)
	s.patch(owner, &paths.Path)
	for i := range paths.Paths {
		s.pathOrPatch(owner, &paths.Paths[i])
	}
	for i := range paths.Replacements {
		s.parsed(owner, &paths.Replacements[i].Path)
	}
	if followed, _ := json.Marshal(paths); !slices.Equal(written, followed) {
		const format = "a file of %s is remote, which is read only where a kustomization names it; move it there"
		s.fail(config.file, fmt.Errorf(format, config.GetKind()))
	}
}
