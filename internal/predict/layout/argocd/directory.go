package argocd

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/files/tree"
	"github.com/signalbox-dev/signalbox/internal/predict/layout/gitops"
	"github.com/signalbox-dev/signalbox/internal/predict/render"
	"github.com/signalbox-dev/signalbox/internal/text/glob"
)

const skipMarker = "+argocd:skip-file-rendering"

func (a *application) directory(ctx context.Context, s source, place gitops.Place) ([]manifest.Object, error) {
	s.Directory = cmp.Or(s.Directory, &directorySource{})
	files, firstErr := listManifests(place, *s.Directory)
	var objects []manifest.Object
	for _, name := range files {
		found, err := a.readManifest(ctx, s, place, name)
		objects, firstErr = append(objects, found...), cmp.Or(firstErr, err)
	}
	return place.Keep(objects), firstErr
}

func listManifests(place gitops.Place, options directorySource) ([]string, error) {
	include, includeErr := glob.Compile(cmp.Or(options.Include, "*"))
	exclude, excludeErr := glob.Compile(options.Exclude)
	if includeErr != nil || excludeErr != nil {
		return nil, errors.New("directory.include or exclude is not a valid pattern; close its braces and brackets")
	}
	var files []string
	err := place.Files.Walk(place.Dir, func(name string, entry tree.Entry) error {
		if entry.Kind == tree.Directory && !options.Recurse {
			return fs.SkipDir
		}
		if entry.Kind == tree.Submodule && options.Recurse {
			// Argo CD checks it out and deploys what is in it.
			return tree.SubmoduleError(name)
		}
		relative := strings.TrimPrefix(name, place.Dir+"/")
		known := options.AnyExtension || slices.Contains([]string{".yaml", ".yml", ".json", ".jsonnet"}, path.Ext(name))
		if known && include.MatchString(relative) && !exclude.MatchString(relative) && !place.Files.IsDir(name) {
			files = append(files, name)
		}
		return nil
	})
	return files, err
}

func (a *application) readManifest(
	ctx context.Context, s source, place gitops.Place, name string,
) ([]manifest.Object, error) {
	data, err := place.Files.ReadFile(name)
	switch {
	case errors.Is(err, fs.ErrNotExist), bytes.Contains(data, []byte(skipMarker)):
		return nil, nil
	case err != nil:
		return nil, err
	case path.Ext(name) != ".jsonnet":
		return a.Commit.Budget.Parse(func() ([]manifest.Object, error) { return parseManifests(name, data) })
	}
	options := s.Directory.Jsonnet
	request := render.JsonnetRequest{
		File: name, Libraries: []string{place.Dir},
		Arguments: a.expandVariables(options.Arguments, s), Externals: a.expandVariables(options.Externals, s),
	}
	for _, library := range options.Libraries {
		request.Libraries = append(request.Libraries, render.Source{Path: library}.Dir())
	}
	output, err := render.Jsonnet.Run(ctx, a.Commit.Runner, a.Scope(place.Files), request)
	return output.Objects, err
}

func (a *application) expandVariables(variables []render.JsonnetVariable, s source) []render.JsonnetVariable {
	variables = slices.Clone(variables)
	for i := range variables {
		variables[i].Value = a.expand(variables[i].Value, s)
	}
	return variables
}

// parseManifests passes over a YAML file that is not meant to hold objects, such as one of Helm values.
func parseManifests(file string, data []byte) ([]manifest.Object, error) {
	objects, err := manifest.Parse(file, data)
	isJSON := path.Ext(file) == ".json"
	if err == nil && !isJSON {
		return objects, nil
	}
	text, textErr := manifest.Text(data)
	if isJSON && manifest.WithinLimits(file, data) == nil && (err != nil || !json.Valid(text)) {
		const format = "%s: Argo CD reads a .json file as one Kubernetes object, and this is none; correct or exclude it"
		return nil, fmt.Errorf(format, file)
	}
	if err == nil {
		return objects, nil
	}
	if documents, _ := manifest.Documents(file, data); slices.ContainsFunc(documents, manifest.Document.IsDamaged) {
		return nil, err
	}
	lacks := func(key string) bool { return !bytes.Contains(text, []byte(key)) }
	if textErr == nil && slices.ContainsFunc([]string{"apiVersion", "kind", "metadata"}, lacks) {
		return nil, nil
	}
	return nil, err
}
