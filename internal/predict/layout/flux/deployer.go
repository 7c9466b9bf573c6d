package flux

import (
	"cmp"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/predict/deployer"
)

// deployerSettings gathers what a declaration and the controllers' flags say of how it is applied.
func (c *Controllers) deployerSettings(object manifest.Object) deployer.Settings {
	account := cmp.Or(manifest.String(object.Content, "spec", "serviceAccountName"), c.DefaultServiceAccount)
	settings := deployer.Settings{Tool: deployer.Kustomization, Declaration: object.Content, Tenant: account != ""}
	if IsHelmRelease(object) {
		settings.Tool, settings.Helm.ClientSide = deployer.HelmRelease, c.Helm3Defaults
	}
	return settings
}
