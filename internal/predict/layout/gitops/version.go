package gitops

import (
	"slices"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/predict/deployer"
	"github.com/signalbox-dev/signalbox/internal/predict/finding"
	"github.com/signalbox-dev/signalbox/internal/predict/installed"
	"github.com/signalbox-dev/signalbox/internal/predict/render"
)

// HelmVersion is that of the environment's deployer, where the operator or the repository says.
func (s *Site) HelmVersion() render.HelmVersion {
	if given := s.Commit.Cluster(s.Cluster).HelmVersion; given != 0 || s.Commit.Deployers == nil {
		return given
	}
	return s.helmAmong(s.Commit.Deployers())
}

func (s *Site) helmAmong(signs installed.Helm) render.HelmVersion {
	switch s.Deployer.Tool {
	case deployer.ArgoCD:
		return installed.On(s.Cluster, signs.ArgoCD)
	case deployer.HelmRelease, deployer.Kustomization:
		return installed.On(s.Cluster, signs.Flux)
	}
	return installed.On(s.Cluster, slices.Concat(signs.ArgoCD, signs.Flux))
}

// settleHelm takes an unknown version from the cluster's snapshot, and reports whether a render must
// therefore be done again. It asks only where the version may matter, since the bundle must be read.
func (s *Site) settleHelm(version *render.HelmVersion, warnings []finding.Finding, err error) bool {
	differs := slices.ContainsFunc(warnings, func(w finding.Finding) bool { return w.Rule == render.RuleNullValue })
	if *version != 0 || !differs && err == nil || s.Commit.Images == nil {
		return false
	}
	var signs installed.Helm
	signs.Read("", []byte(s.Commit.Images(s.Cluster)), func() []manifest.Object { return nil })
	*version = s.helmAmong(signs)
	return *version != 0
}
