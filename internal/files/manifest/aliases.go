package manifest

import (
	"bytes"
	"fmt"

	"go.yaml.in/yaml/v3"
)

// maxAliasGrowth is how many times its own size a document may become through aliases, beyond the first MiB.
const maxAliasGrowth = 20

// checkAliases refuses a document that would fill the memory. The decoder's own guard counts
// nodes, and so lets one long text be repeated without end.
func checkAliases(text []byte) error {
	var root yaml.Node
	if !mayHaveAnchor(text) || yaml.Unmarshal(text, &root) != nil {
		return nil //nolint:nilerr // The decoder that follows reports it.
	}
	limit := 1<<20 + maxAliasGrowth*len(text)
	if expandedSize(&root, map[*yaml.Node]int{}, limit, bytesOf) > limit {
		return fmt.Errorf("excessive aliasing makes it over %d times as large", maxAliasGrowth)
	}
	if expandedSize(&root, map[*yaml.Node]int{}, MaxDocumentValues, valuesOf) > MaxDocumentValues {
		return fmt.Errorf("excessive aliasing gives it more than %d values", MaxDocumentValues)
	}
	return nil
}

func bytesOf(node *yaml.Node) int { return 1 + len(node.Value) }

// valuesOf counts what a map or list holds.
func valuesOf(node *yaml.Node) int {
	if node.Kind == yaml.MappingNode {
		return len(node.Content) / 2
	}
	return len(node.Content)
}

func mayHaveAnchor(text []byte) bool {
	for found := bytes.Contains(text, []byte("*")); found; {
		if _, text, found = bytes.Cut(text, []byte("&")); len(text) > 0 && text[0] != '&' && text[0] > ' ' {
			return true
		}
	}
	return false
}

// expandedSize stops counting once it is past limit.
func expandedSize(node *yaml.Node, anchored map[*yaml.Node]int, limit int, own func(*yaml.Node) int) int {
	if node.Alias != nil {
		return anchored[node.Alias]
	}
	size := own(node)
	for _, child := range node.Content {
		if size += expandedSize(child, anchored, limit, own); size > limit {
			break
		}
	}
	if node.Anchor != "" {
		anchored[node] = size
	}
	return size
}
