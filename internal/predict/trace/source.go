package trace

import (
	"bytes"
	"slices"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
)

// maxFileBytes is the largest file that is searched. In a larger one, a finding is at its object's start.
const maxFileBytes = 2 << 20

// source is a file of the repository. Each view of it is made when it is first needed.
type source struct {
	name      string
	lines     func() []string
	documents func() []*yaml.Node
	// objects holds the documents and list items that are objects, by kind.
	objects  func() map[string][]*yaml.Node
	settings func() []setting
}

func newSource(name string, data []byte) *source {
	text, err := manifest.Text(data)
	if err != nil || len(text) > maxFileBytes || manifest.WithinLimits(name, text) != nil {
		text = nil
	}
	s := &source{name: name}
	s.lines = sync.OnceValue(func() []string { return strings.Split(string(text), "\n") })
	s.documents = sync.OnceValue(func() []*yaml.Node { return parse(text) })
	s.objects = sync.OnceValue(func() map[string][]*yaml.Node { return objectsIn(s.documents()) })
	s.settings = sync.OnceValue(func() []setting { return settingsIn(s.documents()) })
	return s
}

// parse returns the documents before the first that is not YAML.
func parse(text []byte) []*yaml.Node {
	var documents []*yaml.Node
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var document yaml.Node
		if decoder.Decode(&document) != nil {
			return documents
		}
		documents = append(documents, document.Content...)
	}
}

func objectsIn(documents []*yaml.Node) map[string][]*yaml.Node {
	objects := map[string][]*yaml.Node{}
	for _, document := range documents {
		nodes := []*yaml.Node{document}
		if _, items := lookup(document, "items"); items != nil && strings.HasSuffix(scalarAt(document, "kind"), "List") {
			nodes = items.Content
		}
		for _, node := range nodes {
			kind := scalarAt(node, "kind")
			for _, key := range []string{kind, kind + "/" + scalarAt(node, "metadata", "name")} {
				objects[key] = append(objects[key], node)
			}
		}
	}
	return objects
}

// find returns the line nearest to a field of an object that came from this file, and whether
// that line holds the very value.
func (s *source) find(object manifest.Object, f field) (line int, literal bool) {
	if s == nil {
		return 0, false
	}
	if !strings.Contains("/"+s.name, "/templates/") {
		if node := s.nodeOf(object); node != nil {
			return findInManifest(node, f)
		}
	} else if start := s.templateOf(object); start >= 0 {
		return findInTemplate(s.lines(), start, f)
	}
	return max(object.Line, 1), false
}

// nodeOf allows for the prefixes and suffixes that Kustomize gives a name.
func (s *source) nodeOf(object manifest.Object) *yaml.Node {
	if namesakes := s.objects()[object.Ref()]; len(namesakes) > 0 {
		byLine := func(node *yaml.Node, line int) int { return node.Line - line }
		first, _ := slices.BinarySearchFunc(namesakes, object.Line, byLine)
		return namesakes[min(first, len(namesakes)-1)]
	}
	var best *yaml.Node
	longest := -1
	for _, node := range s.objects()[object.Kind()] {
		if name := scalarAt(node, "metadata", "name"); len(name) > longest && strings.Contains(object.Name(), name) {
			best, longest = node, len(name)
		}
	}
	return best
}

func findInManifest(node *yaml.Node, f field) (line int, literal bool) {
	line = node.Line
	for _, step := range f.path {
		label, value := lookup(node, step.key)
		if step.key == "" {
			value = itemOf(node, step)
			label = value
		}
		if value == nil {
			return line, false
		}
		line, node = label.Line, value
	}
	text, isScalar := f.text()
	return line, isScalar && node.Value == text
}

func itemOf(list *yaml.Node, s step) *yaml.Node {
	if list.Kind != yaml.SequenceNode {
		return nil
	}
	for i, item := range list.Content {
		if s.name != "" && scalarAt(item, "name") == s.name || s.name == "" && i == s.index {
			return unalias(item)
		}
	}
	return nil
}

// lookup finds a key of a map, or of a map that is merged into it.
func lookup(node *yaml.Node, key string) (label, value *yaml.Node) {
	pending, seen := []*yaml.Node{node}, map[*yaml.Node]bool{}
	for ; len(pending) > 0; pending = pending[1:] {
		mapping := unalias(pending[0])
		if mapping.Kind != yaml.MappingNode || seen[mapping] {
			continue
		}
		seen[mapping] = true
		for i := len(mapping.Content) - 2; i >= 0; i -= 2 {
			label, value := mapping.Content[i], unalias(mapping.Content[i+1])
			switch {
			case label.Value == key:
				return label, value
			case label.Value == "<<" && value.Kind == yaml.SequenceNode:
				pending = append(pending, value.Content...)
			case label.Value == "<<":
				pending = append(pending, value)
			}
		}
	}
	return nil, nil
}

func unalias(node *yaml.Node) *yaml.Node {
	if node.Alias != nil {
		return node.Alias
	}
	return node
}

func scalarAt(node *yaml.Node, keys ...string) string {
	for _, key := range keys {
		if _, node = lookup(node, key); node == nil {
			return ""
		}
	}
	return node.Value
}
