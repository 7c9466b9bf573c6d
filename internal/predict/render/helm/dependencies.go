package helm

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/chart/common"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/predict/render"
)

// maxDependencies is how many dependencies one chart may leave to be fetched.
const maxDependencies = 200

// assembly is one release's own copy of a chart, with the dependencies that it declares.
type assembly struct {
	chart *chart.Chart
	// local are the parts that came from the scope's own tree.
	local []*loaded
	notes []string
}

// assemble does what `helm dependency build` would: it adds the dependencies that the chart does
// not hold. Like Helm, it leaves a dependency's own dependencies as it finds them.
func (r *renderer) assemble(ctx context.Context, scope render.Scope, source render.Source) (assembly, error) {
	var a assembly
	at, err := a.fetch(ctx, scope, source)
	if err != nil {
		return a, err
	}
	top, err := r.load(at)
	if err != nil {
		return a, err
	}
	isLocal := source.Kind() == render.InRepository
	a.chart = a.adopt(top, isLocal)
	missing := missingDependencies(top.chart)
	if len(missing) > maxDependencies {
		return a, fmt.Errorf("it declares more than %d dependencies that it does not hold", maxDependencies)
	}
	for _, dependency := range missing {
		if holds(a.chart, dependency) {
			continue
		}
		part, err := r.loadDependency(ctx, scope, &a, at, dependency)
		if err != nil {
			return a, fmt.Errorf("dependency %s: %w", dependency.Name, err)
		}
		a.chart.AddDependency(a.adopt(part, isLocal && isPath(dependency)))
	}
	return a, nil
}

func (r *renderer) loadDependency(ctx context.Context, scope render.Scope, a *assembly, at place, dependency chart.Dependency) (*loaded, error) {
	var err error
	switch dir := strings.TrimPrefix(dependency.Repository, "file://"); {
	case dependency.Repository == "":
		err = errors.New("it is not in charts/ and names no repository; add one or the other")
	case isPath(dependency) && path.IsAbs(dir):
		err = fmt.Errorf("%s points outside the repository; use a relative path", dependency.Repository)
	case isPath(dependency):
		at.dir = path.Join(at.dir, dir)
	default:
		repository := dependency.Repository
		if name, isAlias := strings.CutPrefix(repository, "alias:"); isAlias {
			repository = "@" + name
		}
		at, err = a.fetch(ctx, scope, render.Source{RepoURL: repository, Chart: dependency.Name, TargetRevision: dependency.Version})
	}
	if err != nil {
		return nil, err
	}
	part, err := r.load(at)
	if err == nil && !satisfies(part.chart, dependency) {
		err = fmt.Errorf("found %s %s, where %s %s is wanted; correct Chart.yaml or update Chart.lock",
			part.chart.Name(), part.chart.Metadata.Version, dependency.Name, dependency.Version)
	}
	return part, err
}

func (a *assembly) fetch(ctx context.Context, scope render.Scope, source render.Source) (place, error) {
	fetched, err := scope.Fetch(ctx, source)
	if err != nil {
		return place{}, err
	}
	packaged := source.Kind() == render.HelmRepository || source.Kind() == render.Registry
	switch {
	case packaged && fetched.Version != "" && fetched.Version != source.TargetRevision:
		a.notes = append(a.notes, fmt.Sprintf("%s came to version %s.", source, fetched.Version))
	case source.Kind() == render.GitRepository && fetched.Digest != "" && fetched.Digest != source.TargetRevision:
		a.notes = append(a.notes, fmt.Sprintf("%s came to commit %.12s.", source, fetched.Digest))
	}
	return place{files: fetched.Files, dir: path.Clean(fetched.Dir), packaged: packaged}, nil
}

func (a *assembly) adopt(part *loaded, isLocal bool) *chart.Chart {
	if isLocal {
		a.local = append(a.local, part)
	}
	return clone(part.chart)
}

// pathOf returns the file of the scope's tree that a chart's file is, or "".
func (a *assembly) pathOf(file *common.File) string {
	if file == nil || len(file.Data) == 0 {
		return ""
	}
	for _, part := range a.local {
		if name, ok := part.paths[&file.Data[0]]; ok {
			return name
		}
	}
	return ""
}

// missingDependencies returns those that are not in charts/, at the versions that Chart.lock pins.
// Paths come first, so that their files are among the reads even if a fetch then fails.
func missingDependencies(c *chart.Chart) []chart.Dependency {
	var paths, remote []chart.Dependency
	for _, declared := range c.Metadata.Dependencies {
		if slices.ContainsFunc(c.Dependencies(), func(held *chart.Chart) bool { return held.Name() == declared.Name }) {
			continue
		}
		dependency := *declared
		if isPath(dependency) {
			paths = append(paths, dependency)
			continue
		}
		if c.Lock != nil {
			for _, locked := range c.Lock.Dependencies {
				if locked != nil && locked.Name == declared.Name && chartutil.IsCompatibleRange(declared.Version, locked.Version) {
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
	return c.Name() == dependency.Name && (dependency.Version == "" || chartutil.IsCompatibleRange(dependency.Version, c.Metadata.Version))
}

// clone copies what Helm changes when it applies conditions, aliases and imports.
func clone(c *chart.Chart) *chart.Chart {
	copied, metadata := *c, *c.Metadata
	copied.Metadata, copied.Values = &metadata, manifest.CloneMap(c.Values)
	metadata.Dependencies = slices.Clone(metadata.Dependencies)
	for i, dependency := range metadata.Dependencies {
		metadata.Dependencies[i] = new(*dependency)
	}
	copied.SetDependencies()
	// Helm's loader leaves subcharts in the order of a map.
	byName := func(a, b *chart.Chart) int { return strings.Compare(a.Name(), b.Name()) }
	for _, dependency := range slices.SortedFunc(slices.Values(c.Dependencies()), byName) {
		copied.AddDependency(clone(dependency))
	}
	return &copied
}
