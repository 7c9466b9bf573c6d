// Package sorted puts names in the order in which they are shown and compared.
package sorted

import (
	"cmp"
	"slices"
)

// Distinct returns each item of the lists once, in a new slice.
func Distinct[Item cmp.Ordered](lists ...[]Item) []Item {
	all := slices.Concat(lists...)
	slices.Sort(all)
	return slices.Compact(all)
}
