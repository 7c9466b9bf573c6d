package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
)

const (
	maxFileBytes = 4 << 20
	// maxKeys bounds what aliases may expand to.
	maxKeys = 1 << 20
	// maxMergeDepth also ends an anchor that merges itself.
	maxMergeDepth = 32
	maxProblems   = 20
	// anchorPrefix starts the keys that exist only to hold anchors.
	anchorPrefix = "x-"
)

// readText reads a small file as UTF-8 with LF line ends, however it was saved.
func readText(file string) ([]byte, error) {
	opened, err := os.Open(file)
	if err != nil {
		return nil, err
	}
	defer func() { _ = opened.Close() }()
	data, err := io.ReadAll(io.LimitReader(opened, maxFileBytes+1))
	if err != nil {
		return nil, err
	}
	if len(data) > maxFileBytes {
		return nil, fmt.Errorf("%s is larger than %d MiB; check that it is the right file", file, maxFileBytes>>20)
	}
	text, err := manifest.Text(data)
	return text, about(file, err)
}

// decoder fills a struct from YAML. Unlike the library's, it names the line and the full key of
// each problem, and quotes no secret.
type decoder struct {
	file string
	// setAt holds the node that gave each key its value.
	setAt    map[string]*yaml.Node
	keys     int
	problems []error
}

// decodeFile reads all documents as one: they may add to each other, but not disagree.
func decodeFile(file string, text []byte, root reflect.Value) error {
	d := &decoder{file: file, setAt: map[string]*yaml.Node{}}
	for documents := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var document yaml.Node
		if err := documents.Decode(&document); errors.Is(err, io.EOF) {
			return errors.Join(d.problems...)
		} else if err != nil {
			cause := strings.TrimPrefix(err.Error(), "yaml: ")
			return fmt.Errorf("%s: %s; correct the YAML there, and indent it with plain spaces", file, cause)
		}
		d.decode(document.Content[0], root, "", false)
	}
}

func (d *decoder) refuse(node *yaml.Node, format string, args ...any) {
	if len(d.problems) < maxProblems {
		d.problems = append(d.problems, fmt.Errorf("%s: line %d: %s", d.file, node.Line, fmt.Sprintf(format, args...)))
	}
}

func (d *decoder) decode(node *yaml.Node, target reflect.Value, key string, isPath bool) {
	node = resolved(node)
	switch kind := target.Kind(); {
	case node.ShortTag() == "!!null" || !d.spend(node):
	case kind == reflect.Pointer:
		if target.IsNil() {
			target.Set(reflect.New(target.Type().Elem()))
		}
		d.decode(node, target.Elem(), key, isPath)
	case kind == reflect.Interface:
		if err := node.Decode(target.Addr().Interface()); err != nil {
			d.refuse(node, "%s: %v", key, err)
		}
	case unmarshalsText(target.Type()) && node.Kind == yaml.ScalarNode ||
		kind != reflect.Slice && kind != reflect.Struct && kind != reflect.Map:
		d.decodeScalar(node, target, key, isPath)
	case kind == reflect.Slice:
		d.decodeList(node, target, key, isPath)
	case node.Kind != yaml.MappingNode && key == "":
		d.refuse(node, "a configuration is made of `key: value` lines")
	case node.Kind != yaml.MappingNode:
		d.refuse(node, "%s holds keys; write them indented on the lines below it", key)
	case kind == reflect.Map:
		d.decodeMap(node, target, key, isPath)
	default:
		d.decodeSection(node, target, key)
	}
}

func resolved(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

func (d *decoder) spend(node *yaml.Node) bool {
	if d.keys++; d.keys == maxKeys {
		d.refuse(node, "aliases expand to more than %d keys; write them out", maxKeys)
	}
	return d.keys < maxKeys
}

func (d *decoder) decodeScalar(node *yaml.Node, target reflect.Value, key string, isPath bool) {
	if node.Kind != yaml.ScalarNode {
		d.refuse(node, "%s takes one value, not a list or keys; quote it if it starts with { or [", key)
		return
	}
	if earlier := d.setAt[key]; earlier != nil && earlier.Value != node.Value {
		d.refuse(node, "%s is set differently on line %d; keep one", key, earlier.Line)
	}
	d.setAt[key] = node
	text := node.Value
	if isPath && strings.HasPrefix(text, "~/") {
		d.refuse(node, "%s starts with ~, which only a shell expands; write the whole path", key)
	}
	if isPath && text != "" && !filepath.IsAbs(text) {
		text = filepath.Join(filepath.Dir(d.file), text)
	}
	if err := setText(target, text); err != nil {
		d.refuse(node, "%s: %v", key, err)
	}
}

// decodeList takes a lone value for a list of one.
func (d *decoder) decodeList(node *yaml.Node, target reflect.Value, key string, isPath bool) {
	items := node.Content
	if node.Kind != yaml.SequenceNode {
		items = []*yaml.Node{node}
	}
	if earlier := d.setAt[key]; earlier != nil && target.Len() != len(items) {
		d.refuse(node, "%s is set differently on line %d; keep one", key, earlier.Line)
	}
	d.setAt[key] = node
	target.Set(reflect.MakeSlice(target.Type(), len(items), len(items)))
	for i, item := range items {
		d.decode(item, target.Index(i), fmt.Sprintf("%s[%d]", key, i), isPath)
	}
}

func (d *decoder) decodeMap(node *yaml.Node, target reflect.Value, key string, isPath bool) {
	if target.IsNil() {
		target.Set(reflect.MakeMap(target.Type()))
	}
	for _, p := range d.pairs(node, 0) {
		name := reflect.ValueOf(p.name.Value).Convert(target.Type().Key())
		entry := reflect.New(target.Type().Elem()).Elem()
		if earlier := target.MapIndex(name); earlier.IsValid() {
			entry.Set(earlier)
		}
		d.decode(p.value, entry, join(key, p.name.Value), isPath)
		target.SetMapIndex(name, entry)
	}
}

func (d *decoder) decodeSection(node *yaml.Node, target reflect.Value, key string) {
	fields := keyedFields(target.Type())
	for _, p := range d.pairs(node, 0) {
		at := slices.IndexFunc(fields, func(field reflect.StructField) bool { return keyOf(field) == p.name.Value })
		if at >= 0 {
			isPath := fields[at].Tag.Get("path") == "true"
			d.decode(p.value, target.FieldByIndex(fields[at].Index), join(key, p.name.Value), isPath)
		} else if !strings.HasPrefix(p.name.Value, anchorPrefix) {
			d.refuse(p.name, "unknown key %q; %s", join(key, p.name.Value), advise(target.Type(), p.name.Value))
		}
	}
}

// advise says which key was probably meant, or else which there are.
func advise(section reflect.Type, unknown string) string {
	plain := strings.NewReplacer("-", "", "_", "", ".", "")
	for _, s := range settingsOf(section, "", nil) {
		if strings.EqualFold(plain.Replace(s.key), plain.Replace(unknown)) {
			closing := strings.Repeat("}", strings.Count(s.key, "."))
			return "write it as `" + strings.ReplaceAll(s.key, ".", ": {") + ": …" + closing + "`"
		}
	}
	var keys []string
	for _, field := range keyedFields(section) {
		keys = append(keys, keyOf(field))
	}
	return "the keys here are " + strings.Join(keys, ", ")
}

type pair struct{ name, value *yaml.Node }

// pairs returns a mapping's own keys, and then those that it merges in and does not override.
func (d *decoder) pairs(mapping *yaml.Node, depth int) []pair {
	var all []pair
	var merged []*yaml.Node
	taken := map[string]bool{}
	for both := range slices.Chunk(mapping.Content, 2) {
		name, value := resolved(both[0]), resolved(both[1])
		switch {
		case !d.spend(name):
			return nil
		case name.ShortTag() != "!!merge":
			all, taken[name.Value] = append(all, pair{name, value}), true
		case value.Kind == yaml.SequenceNode:
			merged = append(merged, value.Content...)
		default:
			merged = append(merged, value)
		}
	}
	for _, source := range merged {
		if resolved(source).Kind != yaml.MappingNode || depth == maxMergeDepth {
			d.refuse(source, "<< merges an anchor that holds keys, at most %d deep", maxMergeDepth)
			return nil
		}
		if !d.spend(source) {
			return nil
		}
		for _, p := range d.pairs(resolved(source), depth+1) {
			if !taken[p.name.Value] {
				all, taken[p.name.Value] = append(all, p), true
			}
		}
	}
	return all
}
