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
	if e.Upgraded != nil && len(e.Upgraded.Objects) > 0 && isMade(e.Upgraded.Objects[0]) {
		e.Upgraded = &Upgrade{Objects: e.Upgraded.Objects[1:]}
	}
	e.Objects, e.MakesNamespace = e.Objects[1:], false
	return e
}
