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

// assembler gathers a chart's parts.
type assembler struct {
	assembly
	*renderer
	scope  render.Scope
	inTurn bool
	// added counts the dependencies so far.
	added int
}

// assemble does what `helm dependency build` would: it adds the dependencies that the chart does not hold.
func (r *renderer) assemble(ctx context.Context, scope render.Scope, request render.HelmRequest) (assembly, error) {
	a := &assembler{renderer: r, scope: scope, inTurn: request.BuildInTurn}
	at, err := a.fetch(ctx, request.Chart)
	if err != nil {
		return assembly{}, err
	}
	top, err := r.load(at)
	if err != nil {
		return assembly{}, err
	}
	a.chart = a.adopt(top, at)
	err = a.complete(ctx, a.chart, at, nil)
	return a.assembly, err
}

// complete adds to a chart the dependencies that it lacks. Above it are the directories that led to it.
func (a *assembler) complete(ctx context.Context, c *chart.Chart, at place, above []string) error {
	if slices.Contains(above, at.dir) {
		return fmt.Errorf("%s depends on itself; remove one of the file:// dependencies", at.dir)
	}
	for _, dependency := range missingDependencies(c) {
		if holds(c, dependency) {
			continue
		}
		if a.added++; a.added > maxDependencies {
			return fmt.Errorf("it declares more than %d dependencies that it does not hold", maxDependencies)
		}
		part, from, err := a.open(ctx, at, dependency)
		if err == nil && a.inTurn && isPath(dependency) {
			err = a.complete(ctx, part, from, append(above, at.dir))
		}
		if err != nil {
			return fmt.Errorf("dependency %s: %w", dependency.Name, err)
		}
		c.AddDependency(part)
	}
	return nil
}

func (a *assembler) open(ctx context.Context, at place, wanted chart.Dependency) (*chart.Chart, place, error) {
	at, err := a.locate(ctx, at, wanted)
	if err != nil {
		return nil, at, err
	}
	part, err := a.load(at)
	if err != nil {
		return nil, at, err
	}
	if found := part.chart; !satisfies(found, wanted) {
		const format = "found %s %s, where %s %s is wanted; correct Chart.yaml or update Chart.lock"
		return nil, at, fmt.Errorf(format, found.Name(), found.Metadata.Version, wanted.Name, wanted.Version)
	}
	return a.adopt(part, at), at, nil
}

// locate finds a dependency of the chart at a place.
func (a *assembler) locate(ctx context.Context, at place, dependency chart.Dependency) (place, error) {
	switch dir := strings.TrimPrefix(dependency.Repository, "file://"); {
	case dependency.Repository == "":
		return at, errors.New("it is not in charts/ and names no repository; add one or the other")
	case isPath(dependency) && path.IsAbs(dir):
		return at, fmt.Errorf("%s points outside the repository; use a relative path", dependency.Repository)
	case isPath(dependency):
		at.dir = path.Join(at.dir, dir)
		return at, nil
	}
	source := render.Source{RepoURL: dependency.Repository, Chart: dependency.Name, TargetRevision: dependency.Version}
	if name, isAlias := strings.CutPrefix(source.RepoURL, "alias:"); isAlias {
		source.RepoURL = "@" + name
	}
	at, err := a.fetch(ctx, source)
	return at, source.Blame(err)
}

func (a *assembler) fetch(ctx context.Context, source render.Source) (place, error) {
	fetched, err := a.scope.Fetch(ctx, source)
	if err != nil {
		return place{}, err
	}
	if note := source.CameTo(fetched); note != "" {
		a.notes = append(a.notes, note)
	}
	kind := source.Kind()
	return place{
		files: fetched.Files, dir: path.Clean(fetched.Dir),
		packaged: fetched.Digest != "" && (kind == render.HelmRepository || kind == render.Registry),
		isLocal:  kind == render.InRepository,
	}, nil
}

func (a *assembly) adopt(part *loaded, from place) *chart.Chart {
	if from.isLocal {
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
