// Package kustomize is the engine of render.Kustomize.
package kustomize

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"slices"
	"strconv"
	"sync"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/provenance"
	"sigs.k8s.io/kustomize/api/resmap"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/openapi"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/files/tree"
	"github.com/signalbox-dev/signalbox/internal/predict/render"
	"github.com/signalbox-dev/signalbox/internal/predict/render/helm"
)

const kustomizationFile = "kustomization.yaml"

// Engine returns the engine.
func Engine() render.Engine {
	return render.Kustomize.Engine(builder{render.Engines{helm.Engine()}}.build)
}

type builder struct{ charts render.Runner }

type (
	request = render.KustomizeRequest
	output  = render.KustomizeOutput
)

func (b builder) build(ctx context.Context, scope render.Scope, asked request) (output, error) {
	if len(asked.Objects) > 0 {
		return b.buildObjects(ctx, asked)
	}
	return b.buildDir(ctx, scope, asked)
}

func (b builder) buildDir(ctx context.Context, scope render.Scope, asked request) (output, error) {
	dir, err := scope.Files.Resolve(path.Clean(asked.Dir))
	if err != nil {
		return output{}, missing(err, "correct the path")
	}
	disk := newFileSystem(mount{files: scope.Files, restricted: !asked.Unrestricted})
	survey := &survey{
		ctx: ctx, scope: scope, request: asked, charts: b.charts, disk: disk,
		visits: map[string]*visit{}, repositories: map[render.Source]string{}, written: map[string][]origin{},
	}
	file, root, err := survey.loadRoot(dir)
	if err != nil {
		return output{}, err
	}
	isDir := func(name string) bool { return scope.Files.IsDir(path.Join(dir, name)) }
	if err := edit(root, asked.Edits, isDir); err != nil {
		return output{}, fmt.Errorf("%s: %w", file, err)
	}
	// Kustomize refuses a kustomization with nothing in it.
	root.MetaData = cmp.Or(root.MetaData, &types.ObjectMeta{})
	order := takeOrder(root)
	if survey.kustomization(file, root, ""); survey.err != nil {
		return output{}, disk.relabel(survey.err)
	}
	if survey.output.Plugin != "" {
		return output{Plugin: survey.output.Plugin}, nil
	}
	parts := [][]string{root.Resources}
	sorts := order != nil && len(asked.Objects) == 0
	if sorts {
		parts = survey.parts(file, root)
	}
	products, err := survey.build(file, *root, parts...)
	if len(parts) > 1 && hasTwins(products) {
		products, err = survey.build(file, *root, root.Resources)
	}
	if err != nil {
		return output{}, disk.relabel(explain(file, err, survey))
	}
	if sorts {
		slices.SortFunc(products, order)
	}
	return survey.finish(products, dir)
}

// build has Kustomize build the root once for each list of resources.
func (s *survey) build(file string, root types.Kustomization, parts ...[]string) (products []product, _ error) {
	options := krusty.MakeDefaultOptions()
	if root.SortOptions != nil {
		options.Reorder = krusty.ReorderOptionUnspecified
	}
	if s.request.Unrestricted {
		options.LoadRestrictions = types.LoadRestrictionsNone
	}
	for _, root.Resources = range parts {
		s.save(file, &root)
		built, err := run(options, s.disk, path.Dir(file), s.setsSchema)
		if err != nil {
			return nil, err
		}
		products = append(products, productsOf(built.Resources(), s.origins(file))...)
	}
	return products, nil
}

func (s *survey) finish(products []product, dir string) (result output, err error) {
	result = s.output
	result.Inputs = nil
	for _, input := range s.output.Inputs {
		if position := s.disk.position(input); position != "" {
			result.Inputs = append(result.Inputs, position)
		}
	}
	if result.Objects, err = objectsOf(products, s.disk, dir); err != nil {
		return result, s.disk.relabel(err)
	}
	if result.Decrypts {
		reseal(result.Objects)
	}
	if !s.request.AsLibrary {
		nameVersion(result.Objects)
	}
	if s.request.Substitution != nil {
		err = substitute(&result, *s.request.Substitution)
	}
	return result, err
}

// programVersion is that of the kustomize program which has the library that is linked here.
const programVersion = "v5.8.1"

// nameVersion gives the label of buildMetadata's managedByLabel the value that the program gives it.
func nameVersion(objects []manifest.Object) {
	unnamed := "kustomize-" + provenance.GetProvenance().Semver()
	for _, object := range objects {
		if labels := manifest.Map(object.Content, "metadata", "labels"); labels[konfig.ManagedbyLabelKey] == unnamed {
			labels[konfig.ManagedbyLabelKey] = "kustomize-" + programVersion
		}
	}
}

// buildObjects gives each object a file of its own, so that its origin says which it was.
func (b builder) buildObjects(ctx context.Context, asked request) (output, error) {
	contents := map[string]string{}
	sources := map[string]manifest.Object{}
	var root types.Kustomization
	for i, object := range asked.Objects {
		name := "object-" + strconv.Itoa(i) + ".json"
		data, _ := json.Marshal(object.Content) // JSON values always encode.
		contents[name], sources[name] = string(data), object
		root.Resources = append(root.Resources, name)
	}
	data, _ := json.Marshal(root)
	contents[kustomizationFile] = string(data)
	asked.Dir = "."
	result, err := b.buildDir(ctx, render.Scope{Files: tree.Of(contents)}, asked)
	for i, object := range result.Objects {
		result.Objects[i].File, result.Objects[i].Line = sources[object.File].File, sources[object.File].Line
	}
	result.Inputs = nil
	return result, err
}

// building serialises builds, since Kustomize keeps its OpenAPI schema in a global.
var building sync.Mutex

func run(options *krusty.Options, files *fileSystem, dir string, setsSchema bool) (built resmap.ResMap, err error) {
	building.Lock()
	defer building.Unlock()
	// Parsing the built-in schema takes longer than most builds, so only a build with its own resets it.
	if setsSchema {
		openapi.ResetOpenAPI()
		defer openapi.ResetOpenAPI()
	}
	defer func() {
		if cause := recover(); cause != nil {
			err = errors.New(fmt.Sprint("Kustomize gave up: ", cause))
		}
	}()
	return krusty.MakeKustomizer(options).Run(files, path.Join("/", dir))
}
