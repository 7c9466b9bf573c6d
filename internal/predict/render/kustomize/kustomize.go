// Package kustomize is the engine of render.Kustomize.
package kustomize

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"slices"
	"strconv"
	"sync"

	"sigs.k8s.io/kustomize/api/krusty"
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
	return b.buildDir(ctx, scope, asked, krusty.ReorderOptionUnspecified)
}

func (b builder) buildDir(
	ctx context.Context, scope render.Scope, asked request, order krusty.ReorderOption,
) (output, error) {
	dir, err := scope.Files.Resolve(path.Clean(asked.Dir))
	if err != nil {
		return output{}, missing(err, "correct the path")
	}
	file, root, err := loadRoot(scope.Files, dir, asked.Generate)
	if err != nil {
		return output{}, err
	}
	isDir := func(name string) bool { return scope.Files.IsDir(path.Join(dir, name)) }
	if err := edit(root, asked.Edits, isDir); err != nil {
		return output{}, fmt.Errorf("%s: %w", file, err)
	}
	wantsOrigins := slices.Contains(root.BuildMetadata, types.OriginAnnotations)
	if !wantsOrigins {
		root.BuildMetadata = append(root.BuildMetadata, types.OriginAnnotations)
	}
	disk := newFileSystem(mount{files: scope.Files, restricted: !asked.Unrestricted})
	survey := &survey{
		ctx: ctx, scope: scope, request: asked, charts: b.charts, disk: disk,
		visits: map[string]*visit{}, repositories: map[render.Source]string{},
	}
	if survey.kustomization(file, root, ""); survey.err != nil {
		return output{}, disk.relabel(survey.err)
	}
	if survey.output.Plugin != "" {
		return output{Plugin: survey.output.Plugin}, nil
	}
	options := krusty.MakeDefaultOptions()
	options.Reorder = order
	if asked.Unrestricted {
		options.LoadRestrictions = types.LoadRestrictionsNone
	}
	built, err := run(options, disk, dir, survey.setsSchema)
	if err != nil {
		return output{}, disk.relabel(explain(file, err, survey))
	}
	return survey.finish(built, dir, wantsOrigins)
}

func (s *survey) finish(built resmap.ResMap, dir string, keepOrigins bool) (result output, err error) {
	result = s.output
	result.Inputs = nil
	for _, input := range s.output.Inputs {
		if position := s.disk.position(input); position != "" {
			result.Inputs = append(result.Inputs, position)
		}
	}
	if result.Objects, err = objectsOf(built, s.disk, dir, keepOrigins); err != nil {
		return result, s.disk.relabel(err)
	}
	if result.Decrypts {
		reseal(result.Objects)
	}
	if s.request.Substitution != nil {
		result.Variables, err = substitute(result.Objects, *s.request.Substitution)
	}
	return result, err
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
	result, err := b.buildDir(ctx, render.Scope{Files: tree.Of(contents)}, asked, krusty.ReorderOptionNone)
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
