package clusterenv

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/files/tree"
	"github.com/signalbox-dev/signalbox/internal/predict/layout"
	"github.com/signalbox-dev/signalbox/internal/predict/render"
)

// place is an environment's directory.
type place struct{ cluster, env string }

func (p place) dir() string { return p.cluster + "/" + p.env }

// stems are the values files less their extensions, weakest first.
func (p place) stems() []string {
	return []string{p.cluster + "/base", p.dir() + "/values", p.dir() + "/release"}
}

func spellings(stem string) []string { return []string{stem + ".yaml", stem + ".yml"} }

// present returns the values files that exist. A symlink that cannot be followed exists.
func (p place) present(files *tree.Tree) []string {
	var names []string
	for _, stem := range p.stems() {
		for _, name := range spellings(stem) {
			if exists(files, name) {
				names = append(names, name)
			}
		}
	}
	return names
}

// own returns the values files in the environment's own directory.
func (p place) own(files *tree.Tree) []string {
	return slices.DeleteFunc(p.present(files), func(name string) bool { return path.Dir(name) != p.dir() })
}

func exists(files *tree.Tree, name string) bool {
	entries, _ := files.Unrecorded().ReadDir(path.Dir(name))
	_, found := slices.BinarySearchFunc(entries, path.Base(name), func(entry tree.Entry, name string) int {
		return strings.Compare(entry.Name, name)
	})
	return found
}

// read returns the layers of values, up to any that cannot be read.
func (p place) read(files *tree.Tree) ([]render.Values, error) {
	var layers []render.Values
	for _, stem := range p.stems() {
		name, data, err := readEither(files, stem)
		if err != nil {
			return layers, err
		}
		if name != "" {
			layers = append(layers, render.Values{File: name, Data: data})
		}
	}
	return layers, nil
}

// readEither reads stem.yaml or stem.yml, and returns no name if there is neither.
func readEither(files *tree.Tree, stem string) (found string, content []byte, err error) {
	for _, name := range spellings(stem) {
		data, err := files.ReadFile(name)
		switch {
		case errors.Is(err, fs.ErrNotExist) && exists(files, name):
			return "", nil, fmt.Errorf("%s is a symlink to nothing; correct or remove it", name)
		case errors.Is(err, fs.ErrNotExist):
		case err != nil:
			return "", nil, err
		case found != "":
			return "", nil, fmt.Errorf("both %s and %s exist; keep one", found, name)
		default:
			found, content = name, data
		}
	}
	return found, content, nil
}

func (p place) checkNames() error {
	for _, name := range []string{p.cluster, p.env} {
		if strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789-") != "" {
			return fmt.Errorf("the directory name %q has more than lower-case letters, digits and hyphens; rename it", name)
		}
	}
	return nil
}

// findPlaces returns, by name, the directories that hold an environment's values.
func findPlaces(repo layout.Repository, claimed func(path string) bool) ([]place, error) {
	files := repo.Files.Unrecorded()
	clusters, err := directories(files, ".")
	if err != nil {
		return nil, err
	}
	var places []place
	for _, cluster := range clusters {
		envs, err := directories(files, cluster)
		if err != nil {
			return nil, err
		}
		for _, env := range envs {
			at := place{cluster, env}
			own := at.own(files)
			if len(own) == 0 || claimed != nil && slices.ContainsFunc(own, claimed) {
				continue
			}
			// A change cannot hide an environment by making its directory look like something else.
			if at.holdsValues(files) || repo.Trusted != nil && at.holdsValues(repo.Trusted.Unrecorded()) {
				places = append(places, at)
			}
		}
	}
	return places, nil
}

func directories(files *tree.Tree, dir string) ([]string, error) {
	entries, err := files.ReadDir(dir)
	var names []string
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name, ".") && files.IsDir(path.Join(dir, entry.Name)) {
			names = append(names, entry.Name)
		}
	}
	return names, err
}

// holdsValues tells an environment from a chart, a kustomization, or a release.yaml that is a manifest.
func (p place) holdsValues(files *tree.Tree) bool {
	others := []string{
		"Chart.yaml", p.cluster + "/Chart.yaml", p.dir() + "/Chart.yaml",
		p.dir() + "/kustomization.yaml", p.dir() + "/kustomization.yml",
	}
	if p.cluster != "templates" {
		others = others[1:]
	}
	if slices.ContainsFunc(others, files.IsFile) {
		return false
	}
	return slices.ContainsFunc(p.own(files), func(name string) bool { return !isManifest(files, name) })
}

func isManifest(files *tree.Tree, name string) bool {
	data, _ := files.ReadFile(name) // What cannot be read is reported when it is rendered.
	if !strings.Contains(string(data), "apiVersion") {
		return false
	}
	objects, err := manifest.Parse(name, data)
	return err == nil && len(objects) > 0 && objects[0].Name() != ""
}
