package manifest

import (
	"errors"
	"fmt"

	"go.yaml.in/yaml/v3"
)

const mergeTag = "!!merge"

// repeatedKeys names the keys that a map of the document writes twice. The strict decoder cannot
// say: it also objects to a key that overrides a merged one, which is the point of merging.
func repeatedKeys(text []byte) error {
	var root yaml.Node
	if err := yaml.Unmarshal(text, &root); err != nil {
		return err
	}
	return errors.Join(repeatsBelow(&root)...)
}

func repeatsBelow(node *yaml.Node) []error {
	var repeats []error
	written := map[string]bool{}
	for i, child := range node.Content {
		repeats = append(repeats, repeatsBelow(child)...)
		if node.Kind != yaml.MappingNode || i%2 == 1 || child.Tag == mergeTag {
			continue
		}
		key := child.Value
		if child.Alias != nil {
			key = child.Alias.Value
		}
		if written[key] {
			repeats = append(repeats, fmt.Errorf("line %d: key %q already set in map", child.Line, key))
		}
		written[key] = true
	}
	return repeats
}
