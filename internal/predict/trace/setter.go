package trace

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// The limits on collecting one file's settings, whose anchors can multiply its nodes.
const (
	maxSettings = 50_000
	maxDepth    = 32
	// maxWork counts the keys that are searched and the bytes that are parsed.
	maxWork = 4 * maxFileBytes
)

// sharedKeys is how many keys of a setting's path count toward its likeness to a field's.
const sharedKeys = 4

// setting is a key or a list item of a values file or a patch.
type setting struct {
	keys     []string
	value    string
	isScalar bool
	line     int
	// kind and name are those of the object that a patch is for, where it says.
	kind, name string
	// declaration names the deployer's resource that the setting is in, if it is in one.
	declaration string
}

type collector struct {
	settings []setting
	work     int
}

// spend reports whether the collector may go on, and do this much work.
func (c *collector) spend(work int) bool {
	c.work += work
	return c.work <= maxWork && len(c.settings) < maxSettings
}

func settingsIn(documents []*yaml.Node) []setting {
	var c collector
	for _, document := range documents {
		c.document(document, "", 0)
	}
	return c.settings
}

// document collects a document whose first line follows line offset of its file.
func (c *collector) document(node *yaml.Node, declaration string, offset int) {
	root := setting{declaration: declaration}
	// What a deployer's own resources set is for other objects.
	if group := scalarAt(node, "apiVersion"); group != "" && !strings.Contains(group, "kustomize") &&
		!strings.Contains(group, "fluxcd.io") && !strings.HasPrefix(scalarAt(node, "kind"), "Application") {
		root.kind, root.name = scalarAt(node, "kind"), scalarAt(node, "metadata", "name")
	} else if offset == 0 && group != "" && !strings.HasPrefix(group, "source.") {
		root.declaration = scalarAt(node, "metadata", "name")
	}
	c.below(node, root, offset, 0)
}

func (c *collector) below(node *yaml.Node, parent setting, offset, depth int) {
	add := func(keys []string, label, value *yaml.Node) {
		value = unalias(value)
		s := parent
		s.keys, s.line = slices.Concat(parent.keys, keys), offset+label.Line
		s.value, s.isScalar = value.Value, value.Kind == yaml.ScalarNode
		c.settings = append(c.settings, s)
		if value.Style == yaml.LiteralStyle && offset == 0 && c.spend(len(value.Value)) {
			// Patches and values are often YAML inside a string.
			for _, document := range parse([]byte(value.Value)) {
				c.document(document, s.declaration, value.Line)
			}
		}
		if depth < maxDepth {
			c.below(value, s, offset, depth+1)
		}
	}
	if node.Kind == yaml.SequenceNode {
		for i := 0; i < len(node.Content) && c.spend(1); i++ {
			add(nil, node.Content[i], node.Content[i])
		}
		return
	}
	for i := 0; i+1 < len(node.Content) && c.spend(1); i += 2 {
		add(c.keysOf(node, node.Content[i].Value), node.Content[i], node.Content[i+1])
	}
}

// keysOf sees through merges, JSON patches, and Helm parameters.
func (c *collector) keysOf(mapping *yaml.Node, key string) []string {
	switch key {
	case "<<":
		return nil
	case "value":
		siblings := map[string]string{}
		for i := 0; i+1 < len(mapping.Content) && c.spend(1); i += 2 {
			siblings[mapping.Content[i].Value] = mapping.Content[i+1].Value
		}
		target := siblings["name"]
		if siblings["op"] != "" {
			target = siblings["path"]
		}
		if keys := slices.DeleteFunc(splitPath(target[:min(len(target), maxMessage)]), isIndex); len(keys) > 0 {
			return keys[max(0, len(keys)-sharedKeys):]
		}
	}
	return []string{key}
}

func isIndex(word string) bool {
	_, err := strconv.Atoi(word)
	return err == nil || word == "-"
}

// setterOf returns the line of the inputs, strongest first, that best explains a field.
func setterOf(f field, cause Cause, inputs []*source) (file string, line int) {
	best := 0
	text, isScalar := f.text()
	wanted := target{keys: f.keys(), text: text, isScalar: isScalar, parts: partsOf(text), message: cause.Message}
	for _, input := range inputs {
		own := declarationOf(cause.Environment, input.settings())
		for _, s := range input.settings() {
			isForObject := s.kind == "" || s.kind == cause.Object.Kind() && strings.Contains(cause.Object.Name(), s.name)
			if own != "" && s.declaration != own || !isForObject {
				continue
			}
			if score := wanted.explainedBy(s); score > best {
				best, file, line = score, input.name, s.line
			}
		}
	}
	return file, line
}

// declarationOf returns the longest name of a declaration that is part of an environment's, or "".
func declarationOf(environment string, settings []setting) (own string) {
	for _, s := range settings {
		if len(s.declaration) > len(own) && strings.Contains(environment, s.declaration) {
			own = s.declaration
		}
	}
	return own
}

// target is a field whose setter is looked for.
type target struct {
	keys, parts   []string
	text, message string
	isScalar      bool
}

// explainedBy says how likely a setting is to have produced the field; 0 if not at all.
func (t target) explainedBy(s setting) int {
	if len(t.keys) == 0 || len(s.keys) == 0 || t.isScalar != s.isScalar {
		return 0
	}
	key, shared := t.keys[len(t.keys)-1], min(sharedSuffix(t.keys, s.keys), sharedKeys)
	isTag := key == "image" && s.isTagOf(t.text)
	switch {
	case !t.isScalar && isCommonKey(key):
		return 0
	case !t.isScalar:
		return shared
	case s.value == t.text && shared > 0:
		return 10 + shared
	case s.value == t.text && (resemble(key, s.keys[len(s.keys)-1]) || isDistinctive(s.value)):
		return 6
	case s.value == t.text || !slices.Contains(t.parts, s.value) && !isTag:
		return 0
	}
	// The setting is a piece of the value, as a tag is of an image. The message may say which piece.
	isRelated := isTag || slices.ContainsFunc(s.keys, func(other string) bool { return resemble(key, other) })
	if !isDistinctive(s.value) && !isRelated {
		return 0
	}
	rest := strings.ToLower(strings.ReplaceAll(t.message, t.text, ""))
	last := strings.ToLower(s.keys[len(s.keys)-1])
	switch {
	case strings.Contains(rest, strings.ToLower(s.value)):
		return 5
	case last == "repository" && strings.Contains(rest, "registr"),
		strings.Contains(rest, strings.TrimPrefix(last, "new")):
		return 4
	}
	return 3
}

// isTagOf reports whether a setting is an image's tag, which Helm may have read as a number and printed otherwise.
func (s setting) isTagOf(image string) bool {
	if !strings.HasSuffix(strings.ToLower(s.keys[len(s.keys)-1]), "tag") {
		return false
	}
	number, err := strconv.ParseFloat(s.value, 64)
	return strings.HasSuffix(image, ":"+s.value) || err == nil && strings.HasSuffix(image, fmt.Sprint(":", number))
}

// resemble reports whether keys are alike, as replicas and replicaCount are.
func resemble(a, b string) bool {
	a, b = strings.TrimSuffix(strings.ToLower(a), "s"), strings.TrimSuffix(strings.ToLower(b), "s")
	return min(len(a), len(b)) >= 4 && (strings.Contains(a, b) || strings.Contains(b, a))
}

// isDistinctive reports whether a value is unlikely to occur twice by chance.
func isDistinctive(value string) bool {
	return len(value) >= 5 && value != "false" && !isIndex(value)
}
