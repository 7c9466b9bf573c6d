package kustomize

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"path"
	"strings"

	"sigs.k8s.io/kustomize/api/types"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/files/tree"
	"github.com/signalbox-dev/signalbox/internal/predict/finding"
	"github.com/signalbox-dev/signalbox/internal/predict/render"
)

// loadRoot returns the kustomization that a build starts from, and the path that it has or would have.
func (s *survey) loadRoot(dir string) (string, *types.Kustomization, error) {
	files, generate := s.scope.Files, s.request.Generate
	file := render.KustomizationIn(files, dir)
	if file == "" {
		if !generate {
			return "", nil, noKustomization(dir)
		}
		resources, err := listResources(files, dir)
		return path.Join(dir, kustomizationFile), &types.Kustomization{Resources: resources}, err
	}
	root, err := s.load(file)
	if err == nil && !generate && root.CheckEmpty() != nil {
		err = fmt.Errorf("%s is empty; list its resources or remove it", file)
	}
	return file, root, err
}

func noKustomization(dir string) error {
	return fmt.Errorf("%s has no %s; add one or correct the path", dir, kustomizationFile)
}

func (s *survey) load(name string) (*types.Kustomization, error) {
	m, file := s.disk.at(name)
	data, err := m.files.ReadFile(file)
	if err != nil {
		return nil, err
	}
	if err := manifest.WithinLimits(file, data); err != nil {
		return nil, err
	}
	var loaded types.Kustomization
	if err := loaded.Unmarshal(data); err != nil {
		if old := asKustomize4(file, data); old != nil {
			const message = "a patch is a bare path, which Kustomize refuses since version 5; put path: before it"
			refusal := render.Warning(render.RuleKustomize4, message).At(s.disk.position(name), 0)
			refusal.Result = finding.Deny
			s.output.Warnings = append(s.output.Warnings, refusal)
			return old, nil
		}
		if _, syntaxErr := manifest.Documents(file, data); syntaxErr != nil {
			return nil, syntaxErr
		}
		return nil, fmt.Errorf("%s: %s; correct it", file, strings.Replace(err.Error(), "json: ", "", 1))
	}
	loaded.FixKustomization()
	return &loaded, nil
}

// asKustomize4 reads patches that are all bare paths as strategic merges, or returns nil.
func asKustomize4(file string, data []byte) *types.Kustomization {
	content, _ := manifest.Mapping(file, data) // The caller reports what does not parse.
	if len(manifest.Strings(content, "patches")) == 0 || content["patchesStrategicMerge"] != nil {
		return nil
	}
	content["patchesStrategicMerge"] = content["patches"]
	delete(content, "patches")
	data, _ = json.Marshal(content) // JSON values always encode.
	var loaded types.Kustomization
	if loaded.Unmarshal(data) != nil {
		return nil
	}
	loaded.FixKustomization()
	return &loaded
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
