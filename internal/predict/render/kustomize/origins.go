package kustomize

import (
	"bytes"
	"cmp"
	"path"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/resid"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/signalbox-dev/signalbox/internal/predict/render"
)

// Kustomize can say where an object came from, but then rewrites an annotation on each object for each
// patch, which may double a build's time. An unsorted build has its objects in the order in which they
// were loaded, so that order tells as well.

// origin is an object as it was written, or a generator's entry.
type origin struct {
	resid.ResId
	file string
	line int
}

// origins lists what a surveyed kustomization loads, in Kustomize's order.
func (s *survey) origins(file string) []origin {
	var all []origin
	loaded := s.visits[file]
	for _, name := range loaded.saved.Resources {
		all = append(all, s.originsAt(path.Join(path.Dir(file), name))...)
	}
	for _, generator := range loaded.saved.ConfigMapGenerator {
		all = append(all, generatedBy(file, "ConfigMap", generator.GeneratorArgs)...)
	}
	for _, generator := range loaded.saved.SecretGenerator {
		all = append(all, generatedBy(file, "Secret", generator.GeneratorArgs)...)
	}
	all = append(all, loaded.generated...)
	for _, name := range loaded.saved.Components {
		all = append(all, s.originsAt(path.Join(path.Dir(file), name))...)
	}
	return all
}

func (s *survey) originsAt(name string) []origin {
	if s.disk.IsDir(name) {
		dir, _ := s.disk.resolve(name) // The survey has followed it.
		m, within := s.disk.at(dir)
		return s.origins(path.Join(dir, path.Base(render.KustomizationIn(m.files, within))))
	}
	if _, known := s.written[name]; !known {
		data, _ := s.disk.ReadFile(name) // The survey has read it.
		s.written[name] = writtenIn(name, data)
	}
	return s.written[name]
}

// generatedBy is empty for a generator that alters an earlier object, whose place that keeps.
func generatedBy(file, kind string, generator types.GeneratorArgs) []origin {
	behavior := types.NewGenerationBehavior(generator.Behavior)
	if behavior == types.BehaviorMerge || behavior == types.BehaviorReplace {
		return nil
	}
	id := resid.ResId{Gvk: resid.Gvk{Kind: kind}, Name: generator.Name, Namespace: generator.Namespace}
	return []origin{{ResId: id, file: file}}
}

// writtenIn lists a file's objects as Kustomize does, with the items of lists last.
func writtenIn(file string, data []byte) []origin {
	var queue []kyaml.Node
	for decoder := kyaml.NewDecoder(bytes.NewReader(data)); ; {
		var document kyaml.Node
		if decoder.Decode(&document) != nil {
			break // The build reports a file that does not parse.
		}
		queue = append(queue, *document.Content[0])
	}
	var all []origin
	for ; len(queue) > 0; queue = queue[1:] {
		var head struct {
			APIVersion string `yaml:"apiVersion"`
			Kind       string
			Metadata   struct{ Name, Namespace string }
			Items      kyaml.Node
		}
		_ = queue[0].Decode(&head) // What is well-formed is filled in all the same.
		if strings.HasSuffix(head.Kind, "List") && !head.Items.IsZero() {
			for _, item := range head.Items.Content {
				queue = append(queue, *item)
			}
		} else if len(queue[0].Content) > 0 {
			id := resid.ResId{Gvk: resid.Gvk{Kind: head.Kind}, Name: head.Metadata.Name, Namespace: head.Metadata.Namespace}
			id.Group, id.Version = resid.ParseGroupVersion(head.APIVersion)
			all = append(all, origin{id, file, queue[0].Line})
		}
	}
	return all
}

// align finds the origin of each object. There are more origins where a build has dropped some, and
// those that are kept are then the ones most like the objects.
func align(built []*resource.Resource, origins []origin) []origin {
	dropped := len(origins) - len(built)
	if dropped < 0 {
		return make([]origin, len(built))
	} else if dropped == 0 {
		return origins
	}
	// best[i][d] is the greatest likeness of the first i objects to origins of which at most d are dropped.
	best := [][]int32{make([]int32, dropped+1)}
	for i, object := range built {
		row, id := make([]int32, dropped+1), object.CurId()
		for d := range row {
			row[d] = max(best[i][d]+likeness(id, origins[i+d].ResId), row[max(d-1, 0)])
		}
		best = append(best, row)
	}
	// Of two that are alike the later is kept, since the earlier was dropped to make room for it.
	var kept []origin
	for i, d := len(built)-1, dropped; i >= 0; i-- {
		for id := built[i].CurId(); best[i][d]+likeness(id, origins[i+d].ResId) != best[i+1][d]; {
			d--
		}
		kept = append(kept, origins[i+d])
	}
	slices.Reverse(kept)
	return kept
}

// likeness counts the kind above the name, to which a build may add, and that above the namespace.
func likeness(built, written resid.ResId) (score int32) {
	if built.Kind == written.Kind {
		score += 1024
	}
	if strings.Contains(built.Name, written.Name) {
		score += 2 * int32(min(len(written.Name), 253))
	}
	if cmp.Or(written.Namespace, built.Namespace) == built.Namespace {
		score++
	}
	return score
}
