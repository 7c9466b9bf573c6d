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
)

const kustomizationFile = "kustomization.yaml"

// Engine returns the engine.
func Engine() render.Engine {
	return render.Kustomize.Engine(func(_ context.Context, scope render.Scope, request render.KustomizeRequest) (render.KustomizeOutput, error) {
		if len(request.Objects) > 0 {
			return buildObjects(request)
		}
		return buildDir(scope.Files, request, krusty.ReorderOptionUnspecified)
	})
}

func buildDir(files *tree.Tree, request render.KustomizeRequest, order krusty.ReorderOption) (render.KustomizeOutput, error) {
	var output render.KustomizeOutput
	dir, err := files.Resolve(path.Clean(request.Dir))
	if err != nil {
		return output, missing(err, "correct the path")
	}
	file, root, err := loadRoot(files, dir, request.Generate)
	if err != nil {
		return output, err
	}
	if err := edit(root, request.Edits, func(name string) bool { return files.IsDir(path.Join(dir, name)) }); err != nil {
		return output, fmt.Errorf("%s: %w", file, err)
	}
	survey := newSurvey(files)
	if survey.kustomization(file, root); survey.err != nil {
		return output, survey.err
	}
	wantsOrigins := slices.Contains(root.BuildMetadata, types.OriginAnnotations)
	if !wantsOrigins {
		root.BuildMetadata = append(root.BuildMetadata, types.OriginAnnotations)
	}
	edited, err := json.Marshal(root)
	if err != nil {
		return output, fmt.Errorf("%s: %w", file, err)
	}
	options := krusty.MakeDefaultOptions()
	options.Reorder = order
	if request.Unrestricted {
		options.LoadRestrictions = types.LoadRestrictionsNone
	}
	built, err := run(options, fileSystem{files: files, root: file, edited: edited}, dir, survey.setsSchema)
	if err != nil {
		return output, explain(file, err, survey)
	}
	output.Inputs = slices.DeleteFunc(survey.inputs, func(name string) bool { return !files.IsFile(name) })
	if output.Objects, err = objectsOf(built, files, dir, wantsOrigins); err != nil || request.Substitution == nil {
		return output, err
	}
	output.Variables, err = substitute(output.Objects, *request.Substitution)
	return output, err
}

// buildObjects gives each object a file of its own, so that its origin says which it was.
func buildObjects(request render.KustomizeRequest) (render.KustomizeOutput, error) {
	contents := map[string]string{}
	sources := map[string]manifest.Object{}
	var root types.Kustomization
	for i, object := range request.Objects {
		name := "object-" + strconv.Itoa(i) + ".json"
		data, _ := json.Marshal(object.Content) // JSON values always encode.
		contents[name], sources[name] = string(data), object
		root.Resources = append(root.Resources, name)
	}
	data, _ := json.Marshal(root)
	contents[kustomizationFile] = string(data)
	request.Dir = "."
	output, err := buildDir(tree.Of(contents), request, krusty.ReorderOptionNone)
	for i, object := range output.Objects {
		output.Objects[i].File, output.Objects[i].Line = sources[object.File].File, sources[object.File].Line
	}
	output.Inputs = nil
	return output, err
}

// building serialises builds, since Kustomize keeps its OpenAPI schema in a global.
var building sync.Mutex

func run(options *krusty.Options, files fileSystem, dir string, setsSchema bool) (built resmap.ResMap, err error) {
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
