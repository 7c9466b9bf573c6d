package bundle

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/signalbox-dev/signalbox/internal/predict/admission"
	"github.com/signalbox-dev/signalbox/internal/predict/render"
)

// Place is where a cluster's repository keeps its policies.
type Place struct {
	Path string
	// KubeVersion and ValuesFiles are for policies that are a chart.
	KubeVersion string
	ValuesFiles []string
	// Discreet withholds what Kustomize and Helm say, since they quote files that may hold passwords.
	Discreet bool
}

// Read returns the objects that admission needs from the scope's files, and no others.
func (p Place) Read(ctx context.Context, runner render.Runner, scope render.Scope) (Bundle, error) {
	if _, err := scope.Files.Stat(p.Path); errors.Is(err, fs.ErrNotExist) {
		const fix = "put the policies there, or correct policyValidation.path"
		return Bundle{}, fmt.Errorf("%s: %w; %s", p.Path, fs.ErrNotExist, fix)
	}
	r := reader{Place: p, scope: scope, runner: runner, show: func(name string) string { return name }}
	found, err := r.read(ctx)
	if err != nil {
		return Bundle{}, err
	}
	found.objects = admission.SelectForBundle(found.objects)
	if err := found.check(p.Path); err != nil {
		return Bundle{}, err
	}
	return found.bundle(Source{})
}
