package helm

import (
	"slices"
	"strings"

	chart "helm.sh/helm/v4/pkg/chart/v2"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
)

// missingDependencies returns those that are not in charts/, at the versions that Chart.lock pins.
// Paths come first, so that their files are among the reads even if a fetch then fails.
func missingDependencies(c *chart.Chart) []chart.Dependency {
	var paths, remote []chart.Dependency
	for _, declared := range c.Metadata.Dependencies {
		isNamesake := func(held *chart.Chart) bool { return held.Name() == declared.Name }
		if slices.ContainsFunc(c.Dependencies(), isNamesake) {
			continue
		}
		dependency := *declared
		if isPath(dependency) {
			paths = append(paths, dependency)
			continue
		}
		if c.Lock != nil {
			for _, locked := range c.Lock.Dependencies {
				isLock := locked != nil && locked.Name == declared.Name
				if isLock && chartutil.IsCompatibleRange(declared.Version, locked.Version) {
					dependency.Version = locked.Version
				}
			}
		}
		remote = append(remote, dependency)
	}
	return append(paths, remote...)
}

func isPath(dependency chart.Dependency) bool {
	return strings.HasPrefix(dependency.Repository, "file://")
}

func holds(c *chart.Chart, dependency chart.Dependency) bool {
	return slices.ContainsFunc(c.Dependencies(), func(held *chart.Chart) bool { return satisfies(held, dependency) })
}

func satisfies(c *chart.Chart, dependency chart.Dependency) bool {
	inRange := dependency.Version == "" || chartutil.IsCompatibleRange(dependency.Version, c.Metadata.Version)
	return c.Name() == dependency.Name && inRange
}
