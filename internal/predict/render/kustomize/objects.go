package kustomize

import (
	"cmp"
	"fmt"
	"path"
	"path/filepath"
	"strings"

	kjson "sigs.k8s.io/json"
	"sigs.k8s.io/kustomize/api/resmap"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/files/tree"
)

const originAnnotation = "config.kubernetes.io/origin"

func objectsOf(built resmap.ResMap, disk *fileSystem, dir string, keepOrigins bool) ([]manifest.Object, error) {
	objects := make([]manifest.Object, built.Size())
	written := map[string]map[string][]manifest.Object{}
	for i, resource := range built.Resources() {
		object := &objects[i]
		data, err := resource.MarshalJSON()
		if err == nil {
			err = kjson.UnmarshalCaseSensitivePreserveInts(data, &object.Content)
		}
		// An origin that a patch has spoilt only costs the position.
		if origin, _ := resource.GetOrigin(); origin != nil {
			object.File = path.Join(dir, filepath.ToSlash(cmp.Or(origin.Path, origin.ConfiguredIn)))
		}
		if err != nil {
			ref := resource.GetKind() + "/" + resource.GetName()
			return nil, fmt.Errorf("%s: %s: %s; correct it", cmp.Or(object.File, dir), ref, scrub(err))
		}
		if !keepOrigins {
			dropOrigin(object.Content)
		}
		if object.File = disk.position(object.File); object.File == "" {
			continue
		}
		if written[object.File] == nil {
			written[object.File] = byKind(disk.mounts[""].files, object.File)
		}
		object.Line = lineOf(*object, written[object.File][object.Kind()])
	}
	return objects, nil
}

func dropOrigin(content map[string]any) {
	annotations := manifest.Map(content, "metadata", "annotations")
	if delete(annotations, originAnnotation); len(annotations) == 0 {
		delete(manifest.Map(content, "metadata"), "annotations")
	}
}

// byKind returns the objects of a file as it is written, if it can be read so.
func byKind(files *tree.Tree, file string) map[string][]manifest.Object {
	data, _ := files.ReadFile(file)
	objects, _ := manifest.Parse(file, data)
	index := map[string][]manifest.Object{}
	for _, object := range objects {
		index[object.Kind()] = append(index[object.Kind()], object)
	}
	return index
}

// lineOf finds the document with the longest name that the object's, with any affixes, holds.
func lineOf(object manifest.Object, written []manifest.Object) int {
	line, longest, name := 0, 0, object.Name()
	for _, candidate := range written {
		if part := candidate.Name(); len(part) > longest && strings.Contains(name, part) {
			line, longest = candidate.Line, len(part)
		}
	}
	return line
}
