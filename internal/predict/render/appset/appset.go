// Package appset is the engine of render.ApplicationSet.
package appset

import (
	"context"
	"errors"
	"fmt"

	"dario.cat/mergo"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/predict/render"
)

// maxParameterSets is how many sets one generator may yield.
const maxParameterSets = 10_000

// parameters are the values that one Application is made from.
type parameters = map[string]any

// expansion is the state of one ApplicationSet.
type expansion struct {
	render.ApplicationSetRequest
	templates *templater
	scope     render.Scope
	output    render.ApplicationSetOutput
	names     map[string]bool
}

// Engine returns the engine.
func Engine() render.Engine { return render.ApplicationSet.Engine(expand) }

func expand(
	ctx context.Context, scope render.Scope, request render.ApplicationSetRequest,
) (render.ApplicationSetOutput, error) {
	templates, err := newTemplater(request.Spec)
	if err != nil {
		return render.ApplicationSetOutput{}, err
	}
	e := &expansion{ApplicationSetRequest: request, templates: templates, scope: scope, names: map[string]bool{}}
	generators := manifest.Maps(request.Spec, "generators")
	if manifest.Field(request.Spec, "generators") == nil {
		return e.output, errors.New("has no spec.generators; add one")
	}
	for i, generator := range generators {
		for _, ofOneKind := range byKind(generator) {
			if err := e.addApplications(ctx, ofOneKind); err != nil {
				e.output.Problems = append(e.output.Problems, fmt.Sprintf("generator %d: %v", i+1, err))
			}
		}
	}
	return e.output, nil
}

func (e *expansion) addApplications(ctx context.Context, generator map[string]any) error {
	sets, err := e.generate(ctx, generator, 0)
	if err != nil {
		return err
	}
	kind, _ := kindOf(generator)
	template := map[string]any{}
	own := withoutEmpty(manifest.Map(generator, kind, "template"))
	for _, layer := range []map[string]any{manifest.Map(e.Spec, "template"), own} {
		if err := mergo.Merge(&template, manifest.CloneMap(layer), mergo.WithOverride); err != nil {
			return fmt.Errorf("merge its template: %w", err)
		}
	}
	for _, set := range sets {
		if isUnknown(set) {
			spec, _ := e.templates.outline(manifest.Map(template, "spec"), set).(map[string]any)
			e.output.Possible = append(e.output.Possible, spec)
			continue
		}
		application, err := e.application(template, set)
		if err != nil {
			return err
		}
		name := manifest.String(application, "metadata", "name")
		if e.names[name] {
			return fmt.Errorf("yields a second Application named %q; put a parameter that differs in the template's name", name)
		}
		e.names[name] = true
		e.output.Applications = append(e.output.Applications, application)
	}
	return nil
}

// withoutEmpty drops the fields that a generator's template must have but leaves to the set's.
func withoutEmpty(fields map[string]any) map[string]any {
	kept := map[string]any{}
	for key, value := range fields {
		if nested, ok := value.(map[string]any); ok {
			if nested = withoutEmpty(nested); len(nested) > 0 {
				kept[key] = nested
			}
		} else if value != "" && value != nil {
			kept[key] = value
		}
	}
	return kept
}

func (e *expansion) application(template map[string]any, set parameters) (map[string]any, error) {
	application, err := e.templates.fields(template, set)
	patchText := manifest.String(e.Spec, "templatePatch")
	if err != nil || patchText == "" {
		return application, err
	}
	if patchText, err = e.templates.text(patchText, set); err != nil {
		return nil, err
	}
	patch, err := manifest.Mapping("templatePatch", []byte(patchText))
	if err != nil {
		return nil, err
	}
	project := manifest.Field(application, "spec", "project")
	manifest.MergePatch(application, patch)
	manifest.Set(application, project, "spec", "project")
	return application, nil
}
