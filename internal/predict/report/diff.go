package report

import (
	"reflect"
	"strings"

	"github.com/aymanbagabas/go-udiff"
	"sigs.k8s.io/yaml"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/text/escape"
	"github.com/signalbox-dev/signalbox/internal/text/phrase"
)

// How much of one object's diff is kept.
const (
	maxDiffBytes = 12 << 10
	maxDiffLine  = 400
)

// objectKey tells an environment's objects apart.
type objectKey struct {
	group, kind, namespace, name string
	// occurrence tells apart hooks that share a generateName.
	occurrence int
}

// DiffObjects returns what differs between two renders of an environment. The changes say how
// only once they have passed the Exit. The namespace is for objects that name none.
func DiffObjects(base, head []manifest.Object, namespace string) []ObjectChange {
	baseKeys, before := keyObjects(base, namespace)
	headKeys, after := keyObjects(head, namespace)
	var changes []ObjectChange
	add := func(action Action, key objectKey, object manifest.Object) {
		changes = append(changes, ObjectChange{
			Action: action, Resource: object.Ref(), Namespace: object.Namespace(), before: before[key], after: after[key],
		})
	}
	for i, key := range headKeys {
		if before[key] == nil {
			add(Added, key, head[i])
		} else if !reflect.DeepEqual(before[key], after[key]) {
			add(Modified, key, head[i])
		}
	}
	for i, key := range baseKeys {
		if after[key] == nil {
			add(Deleted, key, base[i])
		}
	}
	return changes
}

func keyObjects(objects []manifest.Object, namespace string) ([]objectKey, map[objectKey]map[string]any) {
	keys := make([]objectKey, len(objects))
	contents := make(map[objectKey]map[string]any, len(objects))
	seen := make(map[objectKey]int, len(objects))
	for i, object := range objects {
		key := objectKey{group: object.Group(), kind: object.Kind(), namespace: object.Namespace(), name: object.Name()}
		if key.namespace == "" {
			key.namespace = namespace
		}
		keys[i] = key
		keys[i].occurrence = seen[key]
		seen[key]++
		contents[keys[i]] = object.Content
	}
	return keys, contents
}

// describe fills in how the object changes, and lets go of its versions.
func (c *ObjectChange) describe(m *masker) {
	if c.before == nil && c.after == nil {
		return
	}
	c.Diff = unified(m.mask(c.before, c.after))
	c.Images, c.Fields = imageChanges(c.before, c.after), nil
	if c.Action == Modified {
		c.Fields = changedFields(c.before, c.after)
	}
	for i, image := range c.Images {
		c.Images[i] = ImageChange{Old: m.text(image.Old, minEcho), New: m.text(image.New, minEcho)}
	}
	for i, field := range c.Fields {
		c.Fields[i] = escape.Cut(m.key(field), maxName)
	}
	c.before, c.after = nil, nil
}

// unified returns the hunks between two objects, either of which may be nil.
func unified(before, after map[string]any) string {
	const header = "--- \n+++ \n"
	hunks := strings.TrimPrefix(udiff.Unified("", "", asYAML(before), asYAML(after)), header)
	if hunks == "" {
		return "# Only masked values differ.\n"
	}
	var kept strings.Builder
	left := strings.Count(hunks, "\n")
	for line := range strings.Lines(hunks) {
		if kept.Len() > maxDiffBytes {
			return kept.String() + "# " + phrase.Count(left, "more line") + " omitted.\n"
		}
		kept.WriteString(escape.Cut(strings.TrimSuffix(line, "\n"), maxDiffLine) + "\n")
		left--
	}
	return kept.String()
}

func asYAML(content map[string]any) string {
	if content == nil {
		return ""
	}
	text, err := yaml.Marshal(content)
	if err != nil {
		return "# This object cannot be shown as YAML.\n"
	}
	return string(text)
}
