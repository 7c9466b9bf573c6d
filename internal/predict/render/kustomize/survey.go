package kustomize

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"path"

	"sigs.k8s.io/kustomize/api/types"

	"github.com/signalbox-dev/signalbox/internal/files/tree"
	"github.com/signalbox-dev/signalbox/internal/predict/render"
)

// Kustomize has no option that stops it from fetching a URL or running git, Helm or a plugin. So a
// survey follows every path that a build would, does those things itself, and rewrites each
// kustomization to name the results. It goes on after trouble, so that all the local files of a
// refused build still count as read.
type survey struct {
	// ctx is that of the one build which the survey serves.
	ctx     context.Context
	scope   render.Scope
	request render.KustomizeRequest
	charts  render.Runner
	disk    *fileSystem

	visits map[string]*visit
	// inherited counts the charts that took their namespace from a kustomization above their own.
	inherited int
	// repositories has the directory of each that is mounted.
	repositories map[render.Source]string
	// resources are the files of objects.
	resources []string
	// written has the objects of each, once they are asked for.
	written    map[string][]origin
	setsSchema bool
	output     render.KustomizeOutput
	// err is the first trouble.
	err error
}

// visit is how a kustomization was rewritten: under which namespace from above, and whether that mattered.
type visit struct {
	namespace string
	inherits  bool
	saved     types.Kustomization
	// generated are the objects of generators that have a configuration of their own.
	generated []origin
}

func (s *survey) fail(from string, err error) { s.keep(fmt.Errorf("%s: %w", from, err)) }

func (s *survey) keep(err error) {
	if s.err == nil {
		s.err = err
	}
}

// kustomization follows and rewrites one. The namespace is the nearest that one above it sets.
func (s *survey) kustomization(file string, k *types.Kustomization, namespace string) {
	current, before := &visit{namespace: namespace}, s.inherited
	s.visits[file] = current
	for _, names := range [][]string{k.Resources, k.Components} {
		for i := range names {
			s.resource(file, &names[i], cmp.Or(k.Namespace, namespace))
		}
	}
	s.output.Inputs = append(s.output.Inputs, file)
	s.settings(file, k)
	s.helmCharts(file, k, namespace)
	s.plugins(file, k)
	current.inherits = s.inherited > before && k.Namespace == ""
	s.save(file, k)
}

func (s *survey) save(file string, k *types.Kustomization) {
	saved := *k
	if saved.MetaData == nil && k.CheckEmpty() == nil {
		// An empty list is not written, and Kustomize refuses a kustomization with nothing left.
		saved.MetaData = &types.ObjectMeta{}
	}
	data, err := json.Marshal(saved)
	if err != nil {
		s.fail(file, err)
	}
	s.disk.made[file] = madeFile{data: data, from: file}
	if v := s.visits[file]; v != nil {
		v.saved = saved
	}
}

// settings follows the files that shape a kustomization's objects.
//
//nolint:staticcheck // deprecated fields are loaded all the same
func (s *survey) settings(file string, k *types.Kustomization) {
	s.setsSchema = s.setsSchema || len(k.OpenAPI) > 0
	if name, ok := k.OpenAPI["path"]; ok {
		s.parsed(file, &name)
		k.OpenAPI["path"] = name
	}
	for _, names := range [][]string{k.Crds, k.Configurations} {
		for i := range names {
			s.parsed(file, &names[i])
		}
	}
	for i := range k.ConfigMapGenerator {
		s.pairSources(file, &k.ConfigMapGenerator[i].KvPairSources)
	}
	for i := range k.SecretGenerator {
		s.pairSources(file, &k.SecretGenerator[i].KvPairSources)
	}
	for i := range k.PatchesStrategicMerge {
		s.pathOrPatch(file, (*string)(&k.PatchesStrategicMerge[i]))
	}
	for _, patches := range [][]types.Patch{k.Patches, k.PatchesJson6902} {
		for i := range patches {
			s.patch(file, &patches[i].Path)
		}
	}
	for i := range k.Replacements {
		s.parsed(file, &k.Replacements[i].Path)
	}
}

func (s *survey) resource(from string, name *string, namespace string) {
	switch target, kind := s.fileOrDir(from, name); kind {
	case tree.Directory:
		s.base(from, name, target, namespace)
	case tree.Regular:
		if file := s.parsed(from, name); file != "" {
			s.resources = append(s.resources, file)
		}
	default:
	}
}

func (s *survey) base(from string, name *string, dir, namespace string) {
	file, nested := s.nested(from, dir)
	if nested == nil {
		return
	}
	switch earlier := s.visits[file]; {
	case earlier == nil:
		s.kustomization(file, nested, namespace)
	case earlier.inherits && earlier.namespace == namespace:
		s.inherited++
	case earlier.inherits:
		// Its charts render otherwise here, so it needs a copy of its own.
		original, within := s.disk.at(dir)
		if again := s.attach(from, original); again != "" {
			*name = relative(from, path.Join(again, within))
			s.base(from, name, path.Join(again, within), namespace)
		}
	}
}

// fileOrDir resolves an entry that may be either. Its kind is empty after trouble.
func (s *survey) fileOrDir(from string, name *string) (string, tree.Kind) {
	if isRemote(*name) {
		return s.remoteEntry(from, name)
	}
	return s.stat(from, s.locate(from, *name))
}

func (s *survey) stat(from, target string) (string, tree.Kind) {
	if target == "" {
		return "", ""
	}
	m, within := s.disk.at(target)
	entry, err := m.files.Stat(within)
	if err == nil && entry.Kind == tree.Directory {
		target, err = s.disk.resolve(target)
	}
	if err == nil && entry.Kind == tree.Submodule {
		_, err = m.files.ReadDir(within)
	}
	if err != nil {
		s.fail(from, missing(m.blame(err), "add it or remove it from the list"))
		return "", ""
	}
	return target, entry.Kind
}

func (s *survey) nested(from, dir string) (string, *types.Kustomization) {
	m, within := s.disk.at(dir)
	file := render.KustomizationIn(m.files, within)
	if file == "" {
		s.fail(from, m.blame(noKustomization(within)))
		return "", nil
	}
	file = path.Join(dir, path.Base(file))
	nested, err := s.load(file)
	s.keep(m.blame(err))
	return file, nested
}
