// Package resourceset is the engine of render.ResourceSet. It follows Flux Operator's documentation.
package resourceset

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"text/template"

	sprig "github.com/go-task/slim-sprig/v3"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/yaml"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/predict/render"
)

// maxObjects is how many one set may yield.
const maxObjects = 20_000

// Engine returns the engine.
func Engine() render.Engine { return render.ResourceSet.Engine(expand) }

func expand(_ context.Context, _ render.Scope, request render.ResourceSetRequest) (render.Output, error) {
	e := expansion{seen: map[[4]string]bool{}}
	err := e.addAll("spec", request.ResourceTemplates, request.Inputs)
	for i := 0; err == nil && i < len(request.Steps); i++ {
		err = e.addAll(fmt.Sprintf("spec.steps[%d]", i), request.Steps[i], request.Inputs)
	}
	return render.Output{Objects: e.objects}, err
}

// expansion keeps the first of the objects that are the same to the cluster.
type expansion struct {
	objects []manifest.Object
	seen    map[[4]string]bool
}

func (e *expansion) addAll(field string, templates render.ResourceTemplates, inputs []map[string]any) error {
	for i, resource := range templates.Resources {
		text, _ := yaml.Marshal(resource) // JSON values always encode.
		if err := e.add(fmt.Sprintf("%s.resources[%d]", field, i), string(text), inputs); err != nil {
			return err
		}
	}
	return e.add(field+".resourcesTemplate", templates.Template, inputs)
}

func (e *expansion) add(name, text string, inputs []map[string]any) error {
	var current map[string]any
	parsed, err := template.New(name).Delims("<<", ">>").Option("missingkey=error").Funcs(sprig.HermeticTxtFuncMap()).
		Funcs(template.FuncMap{
			"inputs":  func() map[string]any { return current },
			"slugify": slugify, "toYaml": toYAML, "mustToYaml": toYAML,
			"bool": func(value any) (bool, error) { return strconv.ParseBool(fmt.Sprint(value)) },
		}).Parse(text)
	if err != nil {
		return fmt.Errorf("%w; correct the template", err)
	}
	for i, input := range inputs {
		var filled strings.Builder
		current = manifest.CloneMap(input)
		if err := parsed.Execute(&filled, nil); err != nil {
			return fmt.Errorf("input %d: %w; correct the template or add the input", i+1, err)
		}
		objects, err := manifest.Parse("the output of "+name, []byte(filled.String()))
		if err != nil {
			return fmt.Errorf("input %d: %w", i+1, err)
		}
		if e.keep(objects); len(e.objects) > maxObjects {
			return fmt.Errorf("yields more than %d objects; split the set", maxObjects)
		}
	}
	return nil
}

func (e *expansion) keep(objects []manifest.Object) {
	for _, object := range objects {
		key := [4]string{object.APIVersion(), object.Kind(), object.Namespace(), object.Name()}
		if !e.seen[key] && object.Annotations()["fluxcd.controlplane.io/reconcile"] != "disabled" {
			e.seen[key], e.objects = true, append(e.objects, object)
		}
	}
}

func toYAML(value any) (string, error) {
	text, err := yaml.Marshal(value)
	return strings.TrimSuffix(string(text), "\n"), err
}

// slugify makes a label's value.
func slugify(text string) string {
	separates := func(r rune) bool { return (r < 'a' || r > 'z') && (r < '0' || r > '9') }
	slug := strings.Join(strings.FieldsFunc(strings.ToLower(text), separates), "-")
	return strings.TrimRight(slug[:min(len(slug), validation.LabelValueMaxLength)], "-")
}
