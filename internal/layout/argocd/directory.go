package argocd

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/gobwas/glob"

	"github.com/signalbox-dev/signalbox/internal/layout/deployer"
	"github.com/signalbox-dev/signalbox/internal/manifest"
	"github.com/signalbox-dev/signalbox/internal/render"
	"github.com/signalbox-dev/signalbox/internal/tree"
)

const skipMarker = "+argocd:skip-file-rendering"

func (a *application) directory(ctx context.Context, s source, place deployer.Place) ([]manifest.Object, error) {
	s.Directory = cmp.Or(s.Directory, &directorySource{})
	files, firstErr := listManifests(place, *s.Directory)
	var objects []manifest.Object
	for _, name := range files {
		found, err := a.readManifest(ctx, s, place, name)
		objects, firstErr = append(objects, found...), cmp.Or(firstErr, err)
	}
	return place.Keep(objects), firstErr
}

func listManifests(place deployer.Place, options directorySource) ([]string, error) {
	include, includeErr := glob.Compile(cmp.Or(options.Include, "*"))
	exclude, excludeErr := glob.Compile(options.Exclude)
	if err := cmp.Or(includeErr, excludeErr); err != nil {
		return nil, fmt.Errorf("directory.include or exclude is not a valid pattern: %w", err)
	}
	var files []string
	err := place.Files.Walk(place.Dir, func(name string, entry tree.Entry) error {
		if entry.Kind == tree.Directory && !options.Recurse {
			return fs.SkipDir
		}
		relative := strings.TrimPrefix(name, place.Dir+"/")
		known := options.AnyExtension || slices.Contains([]string{".yaml", ".yml", ".json", ".jsonnet"}, path.Ext(name))
		if known && include.Match(relative) && !exclude.Match(relative) && !place.Files.IsDir(name) {
			files = append(files, name)
		}
		return nil
	})
	return files, err
}

func (a *application) readManifest(ctx context.Context, s source, place deployer.Place, name string) ([]manifest.Object, error) {
	data, err := place.Files.ReadFile(name)
	switch {
	case errors.Is(err, fs.ErrNotExist), bytes.Contains(data, []byte(skipMarker)):
		return nil, nil
	case err != nil:
		return nil, err
	case path.Ext(name) != ".jsonnet":
		return deployer.ReadObjects(name, data)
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
