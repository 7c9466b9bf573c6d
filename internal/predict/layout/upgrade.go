package layout

import (
	"slices"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
)

// Upgrade is how a HelmRelease renders once it has been installed.
type Upgrade struct {
	Objects []manifest.Object
	Err     error
}

// AsUpgraded returns an environment that has an Upgraded as it renders for an upgrade.
func (e Environment) AsUpgraded() *Environment {
	e.Objects, e.Err, e.Upgraded = e.Upgraded.Objects, e.Upgraded.Err, nil
	e.MakesNamespace = e.MakesNamespace && len(e.Objects) > 0
	return &e
}

// Sent returns the objects that the environment may send, in an install or in an upgrade.
func (e Environment) Sent() []manifest.Object {
	if e.Upgraded == nil {
		return e.Objects
	}
	return slices.Concat(e.Objects, e.Upgraded.Objects)
}
