package layout

import (
	"slices"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
)

// Given returns the environment as it is sent to a cluster that holds these objects already.
func (e Environment) Given(held []manifest.Object) Environment {
	isMade := func(o manifest.Object) bool { return o.Is("", "Namespace") && o.Name() == e.Objects[0].Name() }
	if !e.MakesNamespace || !slices.ContainsFunc(held, isMade) {
		return e
	}
	doubts := make(map[int]Doubt, len(e.Doubts))
	for index, doubt := range e.Doubts {
		doubts[index-1] = doubt
	}
	e.Objects, e.Doubts, e.MakesNamespace = e.Objects[1:], doubts, false
	return e
}
