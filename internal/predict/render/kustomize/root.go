package kustomize

import (
	"fmt"
	"io/fs"
	"path"
	"strings"

	"sigs.k8s.io/kustomize/api/types"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/files/tree"
	"github.com/signalbox-dev/signalbox/internal/predict/render"
)

// loadRoot returns the kustomization that a build starts from, and the path that it has or would have.
func loadRoot(files *tree.Tree, dir string, generate bool) (string, *types.Kustomization, error) {
	file := render.KustomizationIn(files, dir)
	if file == "" {
		if !generate {
			return "", nil, noKustomization(dir)
		}
		resources, err := listResources(files, dir)
		return path.Join(dir, kustomizationFile), &types.Kustomization{Resources: resources}, err
	}
	root, err := load(files, file)
	if err == nil && !generate && root.CheckEmpty() != nil {
		err = fmt.Errorf("%s is empty; list its resources or remove it", file)
	}
	return file, root, err
}

func noKustomization(dir string) error {
	return fmt.Errorf("%s has no %s; add one or correct the path", dir, kustomizationFile)
}

func load(files *tree.Tree, file string) (*types.Kustomization, error) {
	data, err := files.ReadFile(file)
	if err != nil {
		return nil, err
	}
	if err := manifest.WithinLimits(file, data); err != nil {
		return nil, err
	}
	var loaded types.Kustomization
	if err := loaded.Unmarshal(data); err != nil {
		if _, syntaxErr := manifest.Documents(file, data); syntaxErr != nil {
			return nil, syntaxErr
		}
		return nil, fmt.Errorf("%s: %s; correct it", file, strings.Replace(err.Error(), "json: ", "", 1))
	}
	loaded.FixKustomization()
	return &loaded, nil
}

// listResources lists the YAML files below dir, and takes a directory with a kustomization as a unit.
func listResources(files *tree.Tree, dir string) ([]string, error) {
	var resources []string
	err := files.Walk(dir, func(name string, entry tree.Entry) error {
		relative := "./" + strings.TrimPrefix(name, dir+"/")
		switch extension := path.Ext(name); {
		case entry.Kind == tree.Submodule:
			return tree.SubmoduleError(name)
		case entry.Kind == tree.Directory && render.KustomizationIn(files, name) != "":
			resources = append(resources, relative)
			return fs.SkipDir
		case entry.Kind != tree.Directory && (extension == ".yaml" || extension == ".yml"):
			resources = append(resources, relative)
		}
		return nil
	})
	return resources, err
}
