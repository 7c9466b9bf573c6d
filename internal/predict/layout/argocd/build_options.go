package argocd

import (
	"fmt"
	"strings"

	"github.com/signalbox-dev/signalbox/internal/predict/layout/gitops"
	"github.com/signalbox-dev/signalbox/internal/predict/render"
)

// The options without which Argo CD's Kustomize refuses a chart, and a generator such as ksops.
const (
	enableHelm    = "--enable-helm"
	enablePlugins = "--enable-alpha-plugins"
)

// buildOptions returns all that the repository gives Argo CD's Kustomize, and whether it has an argocd-cm.
func (s *Server) buildOptions() (options string, configured bool) {
	for _, object := range s.own {
		if !isConfig(object) {
			continue
		}
		configured = true
		for key, value := range gitops.Data(object) {
			if strings.HasPrefix(key, "kustomize.buildOptions") {
				options += " " + value
			}
		}
	}
	return options, configured
}

// checkBuildOptions refuses a build that needs an option which Argo CD's lack. Where argocd-cm has
// none at all, a generator or a patch that is not seen here may still add them.
func (a *application) checkBuildOptions(built render.KustomizeOutput) error {
	if !built.Inflates && !built.Decrypts {
		return nil
	}
	options, configured := a.server.buildOptions()
	for _, need := range []struct {
		option string
		needed bool
	}{{enableHelm, built.Inflates}, {enablePlugins, built.Decrypts}} {
		// Kustomize takes an underscore for a hyphen.
		if !need.needed || !configured || strings.Contains(strings.ReplaceAll(options, "_", "-"), need.option) {
			continue
		}
		lack := fmt.Errorf("the kustomization needs %s; add it to kustomize.buildOptions in argocd-cm", need.option)
		if options != "" {
			return lack
		}
		a.Warn(render.Undecided("build-options", lack.Error()))
	}
	return nil
}
