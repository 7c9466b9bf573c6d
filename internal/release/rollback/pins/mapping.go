package pins

import "go.yaml.in/yaml/v3"

type entry struct {
	key   string
	value *yaml.Node
}

func dealias(node *yaml.Node) *yaml.Node {
	if node.Alias != nil {
		return node.Alias
	}
	return node
}

// entries returns a mapping's own entries, and then those that it merges in and does not override.
func (w *walker) entries(node *yaml.Node, depth int) (entries []entry, err error) {
	if node.Kind != yaml.MappingNode {
		return nil, nil
	}
	var merged []*yaml.Node
	taken := map[string]bool{}
	for i := 0; i+1 < len(node.Content); i += 2 {
		if err := w.spend(depth); err != nil {
			return nil, err
		}
		switch key, value := dealias(node.Content[i]), node.Content[i+1]; {
		case key.ShortTag() != "!!merge":
			entries, taken[key.Value] = append(entries, entry{key.Value, value}), true
		case dealias(value).Kind == yaml.SequenceNode:
			merged = append(merged, dealias(value).Content...)
		default:
			merged = append(merged, value)
		}
	}
	for _, other := range merged {
		inherited, err := w.entries(dealias(other), depth+1)
		if err != nil {
			return nil, err
		}
		for _, e := range inherited {
			if !taken[e.key] {
				entries, taken[e.key] = append(entries, e), true
			}
		}
	}
	return entries, nil
}

func scalarsOf(entries []entry) map[string]string {
	scalars := map[string]string{}
	for _, e := range entries {
		if value := dealias(e.value); value.Kind == yaml.ScalarNode && value.ShortTag() != "!!null" {
			scalars[plainKey(e.key)] = value.Value
		}
	}
	return scalars
}
