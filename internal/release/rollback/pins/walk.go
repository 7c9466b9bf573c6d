package pins

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
)

const (
	// maxVisits bounds a file's fields, with its aliases spelled out. A long value counts as several.
	maxVisits     = 1_000_000
	bytesPerVisit = 16
)

// field is one place where a value is used. Aliases give a scalar several.
type field struct {
	*scalar
	parent *field
	// key is empty for an item of a list and for a document, whose scalar is nil.
	key   string
	depth int
	// siblings are the scalars of the same mapping, by plainKey.
	siblings    map[string]string
	holdsAnchor bool
}

func (f field) path() (keys []string) {
	for at := &f; at != nil; at = at.parent {
		if at.key != "" {
			keys = append(keys, at.key)
		}
	}
	slices.Reverse(keys)
	return keys
}

// name is the field's keys with dots between. It leaves out places in lists.
func (f field) name() string { return strings.Join(f.path(), ".") }

func (f field) parentKey() string {
	for at := f.parent; at != nil; at = at.parent {
		if at.key != "" {
			return at.key
		}
	}
	return ""
}

// sibling returns the value of the first of some keys that has one.
func (f field) sibling(keys ...string) string {
	for _, key := range keys {
		if value := f.siblings[key]; value != "" {
			return value
		}
	}
	return ""
}

func (f field) child(key string, siblings map[string]string) field {
	return field{parent: &f, key: key, depth: f.depth + 1, siblings: siblings}
}

type walker struct {
	visit   func(field)
	visits  int
	scalars map[*yaml.Node]*scalar
}

// walk visits each scalar value of a file, and of the YAML that such values hold.
func walk(text string, visit func(field)) error {
	roots, err := parse(text)
	if err != nil {
		return err
	}
	w := walker{visit: visit, scalars: map[*yaml.Node]*scalar{}}
	return w.nodes(roots, newSource(text, nil), field{})
}

// parse returns the documents of a text, if each is empty, a mapping or a list.
func parse(text string) (roots []*yaml.Node, err error) {
	for decoder := yaml.NewDecoder(strings.NewReader(text)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return roots, nil
		} else if err != nil {
			return nil, fmt.Errorf("is not YAML or JSON: %w", err)
		}
		for _, root := range document.Content {
			if root.Kind == yaml.ScalarNode && root.Value != "" {
				return nil, errors.New("is text with no YAML fields")
			}
			roots = append(roots, root)
		}
	}
}

func (w *walker) nodes(nodes []*yaml.Node, in *source, at field) error {
	for _, node := range nodes {
		if err := w.node(node, in, at); err != nil {
			return err
		}
	}
	return nil
}

func (w *walker) spend(depth int) error {
	if w.visits++; w.visits > maxVisits || depth > manifest.MaxDepth {
		return fmt.Errorf("has over %d fields, or is nested more than %d deep", maxVisits, manifest.MaxDepth)
	}
	return nil
}

func (w *walker) node(node *yaml.Node, in *source, at field) error {
	w.visits += len(dealias(node).Value) / bytesPerVisit
	if err := w.spend(at.depth); err != nil {
		return err
	}
	at.holdsAnchor = node.Anchor != ""
	switch node = dealias(node); node.Kind {
	case yaml.SequenceNode:
		return w.list(node, in, at)
	case yaml.MappingNode:
		entries, err := w.entries(node, at.depth)
		siblings := scalarsOf(entries)
		for i := 0; err == nil && i < len(entries); i++ {
			err = w.node(entries[i].value, in, at.child(entries[i].key, siblings))
		}
		return err
	}
	if w.scalars[node] == nil {
		w.scalars[node] = in.scalar(node)
		w.scalars[node].index = len(w.scalars)
	}
	if held := w.scalars[node]; held.inner != nil {
		return w.nodes(held.documents, held.inner, at.child("", nil))
	}
	at.scalar = w.scalars[node]
	w.visit(at)
	return nil
}

// list reads items such as {name: image.tag, value: "1"}, of Helm's parameters, of an environment
// or of a JSON patch, as the fields that they set.
func (w *walker) list(node *yaml.Node, in *source, at field) error {
	type setting struct {
		keys  []string
		value *yaml.Node
	}
	var settings []setting
	groups := map[string]map[string]string{}
	groupOf := func(keys []string) string { return strings.Join(keys[:len(keys)-1], ".") }
	for _, item := range node.Content {
		entries, err := w.entries(dealias(item), at.depth)
		if err != nil {
			return err
		}
		scalars := field{siblings: scalarsOf(entries)}
		keys := strings.FieldsFunc(scalars.sibling("name", "path"), func(r rune) bool { return r == '.' || r == '/' })
		value := slices.IndexFunc(entries, func(e entry) bool { return e.key == "value" })
		if len(keys) == 0 || value < 0 {
			settings = append(settings, setting{[]string{""}, item})
			continue
		}
		if groups[groupOf(keys)] == nil {
			groups[groupOf(keys)] = map[string]string{}
		}
		groups[groupOf(keys)][plainKey(keys[len(keys)-1])] = scalars.sibling("value")
		settings = append(settings, setting{keys, entries[value].value})
	}
	for _, s := range settings {
		place := at
		for _, key := range s.keys {
			place = place.child(key, groups[groupOf(s.keys)])
		}
		if err := w.node(s.value, in, place); err != nil {
			return err
		}
	}
	return nil
}
