package kustomize

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/fluxcd/pkg/envsubst"
	"sigs.k8s.io/yaml"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/predict/render"
	"github.com/signalbox-dev/signalbox/internal/text/lazy"
)

// substituteKey is the label or annotation by which an object opts out.
const substituteKey = "kustomize.toolkit.fluxcd.io/substitute"

var withDefault = lazy.Regexp(`\$\{(\w+):?[=-]`)

// substitute replaces variables in the YAML text of each object, as Flux does, so that a value can
// change a field's type. It notes the names that were looked up.
func substitute(built *output, substitution render.Substitution) error {
	used := map[string]bool{}
	lookUp := func(name string, hasDefault bool) (string, bool) {
		used[name] = true
		value, known := substitution.Variables[name]
		if !known && substitution.Unknown != "" && (!hasDefault || !substitution.KeepDefaults) {
			return render.ReleaseName(substitution.Unknown + name), true
		}
		return value, known || !substitution.Strict
	}
	for i, object := range built.Objects {
		if object.Labels()[substituteKey] == "disabled" || object.Annotations()[substituteKey] == "disabled" {
			continue
		}
		content, err := substituteIn(object.Content, lookUp)
		if err != nil && substitution.Strict && substitution.MayBeLenient {
			failure := render.Failure(render.RuleUnsetVariable, fmt.Errorf("%s: %w", object.Ref(), err))
			built.Warnings, substitution.Strict = append(built.Warnings, failure.At(object.File, object.Line)), false
			content, err = substituteIn(object.Content, lookUp)
		}
		if err != nil {
			return fmt.Errorf("%s: %s: %w", object.Position(), object.Ref(), err)
		}
		built.Objects[i].Content = content
	}
	built.Variables = slices.Sorted(maps.Keys(used))
	return nil
}

func substituteIn(content map[string]any, lookUp func(string, bool) (string, bool)) (map[string]any, error) {
	text, err := json.Marshal(content)
	if err != nil || !bytes.Contains(text, []byte("${")) && !bytes.Contains(text, []byte("$$")) {
		return content, err
	}
	if text, err = yaml.JSONToYAML(text); err != nil {
		return nil, err
	}
	hasDefault := map[string]bool{}
	for _, match := range withDefault().FindAllSubmatch(text, -1) {
		hasDefault[string(match[1])] = true
	}
	replaced, err := envsubst.Eval(string(text), func(name string) (string, bool) {
		return lookUp(name, hasDefault[name])
	})
	if err != nil {
		const fix = "define it under postBuild, give it a default as ${name:=value}, or escape it as $${name}"
		return nil, fmt.Errorf("%w; %s", err, fix)
	}
	objects, err := manifest.Parse("", []byte(replaced))
	if err != nil || len(objects) != 1 {
		const fix = "quote the value that holds YAML syntax"
		return nil, errors.New("is not a valid object once its variables are replaced; " + fix)
	}
	return objects[0].Content, nil
}
