package flux

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"strings"
	"sync"

	"github.com/fluxcd/pkg/apis/meta"
	"github.com/fluxcd/pkg/chartutil"
	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/predict/layout/gitops"
	"github.com/signalbox-dev/signalbox/internal/predict/render"
)

// valuesClient serves Flux's own merge of values, which only gets ConfigMaps and Secrets.
type valuesClient struct {
	client.Client
	// data is by kind and name.
	data map[[2]string]map[string]string
}

func (c valuesClient) Get(_ context.Context, key client.ObjectKey, into client.Object, _ ...client.GetOption) error {
	switch typed := into.(type) {
	case *corev1.ConfigMap:
		typed.Data = c.data[[2]string{"ConfigMap", key.Name}]
	case *corev1.Secret:
		typed.Data = map[string][]byte{}
		for name, value := range c.data[[2]string{"Secret", key.Name}] {
			typed.Data[name] = []byte(value)
		}
	}
	return nil
}

// addValues merges a release's values as helm-controller does.
func (r *reconciler) addValues(
	ctx context.Context, spec releaseSpec, chart gitops.Place, request *render.HelmRequest,
) error {
	example := exampleValues(chart)
	inputs := valuesClient{data: map[[2]string]map[string]string{}}
	for _, ref := range spec.ValuesFrom {
		in, err := r.input(reference{Kind: ref.Kind, Name: ref.Name, Optional: ref.Optional})
		if err != nil {
			return err
		}
		id, key := [2]string{ref.Kind, ref.Name}, ref.GetValuesKey()
		if inputs.data[id] == nil {
			inputs.data[id] = in.data
		}
		if in.open && !in.isAbsent() || in.guessed[key] {
			inputs.data[id][key] = r.guess(in, ref, example)
		}
	}
	if r.Twin != nil {
		r.Variant.FitValues(spec.Values, manifest.Map(r.Twin, "spec", "values"), example)
	}
	// The controller reads numbers as floats, which templates print in their own way.
	var inline map[string]any
	_ = json.Unmarshal(render.InlineValues("", spec.Values).Data, &inline) // It has just been encoded.
	refs := spec.ValuesFrom
	values, err := chartutil.ChartValuesFromReferences(ctx, logr.Discard(), inputs, r.namespace, inline, refs...)
	if err != nil {
		return explainValues(err)
	}
	request.Values = append(request.Values, render.InlineValues("the release's values", values))
	for _, ref := range spec.ValuesFrom {
		if whole, isWhole := manifest.Field(values, strings.Split(ref.TargetPath, ".")...).(int64); isWhole {
			request.Parameters = append(request.Parameters, render.Parameter{
				Assignment: fmt.Sprintf("%s=%d", ref.TargetPath, whole),
			})
		}
	}
	return nil
}

// guess returns what to take for a value that only the cluster knows.
func (r *reconciler) guess(in input, ref meta.ValuesReference, example func([]string) any) string {
	rule, origin := in.origin()
	value := cmp.Or(in.data[ref.GetValuesKey()], r.Variant.Text(ref.TargetPath))
	if ref.TargetPath != "" {
		r.Guessed = true
		r.Warn(render.Undecided(rule, fmt.Sprintf("%s has a stand-in: it comes from %s", ref.TargetPath, origin)))
		if !r.Variant.Made(value) {
			value = r.Variant.Text(ref.TargetPath)
		}
		return fmt.Sprint(r.Variant.Like(example(strings.Split(ref.TargetPath, ".")), value))
	}
	if _, err := manifest.Mapping("", []byte(value)); err != nil {
		r.lacksValues = true
		r.Warn(render.Undecided(rule, "the release is rendered without the values of "+origin))
		return ""
	}
	r.Guessed = true
	r.Warn(render.Undecided(rule, "the release is rendered with stand-ins for values of "+origin))
	return value
}

// explainValues does without the library's message, which may quote a Secret.
func explainValues(err error) error {
	failed, ok := errors.AsType[*chartutil.ErrValuesReference](err)
	if !ok {
		return err
	}
	problem := "holds no map of values under %s; correct it"
	if errors.Is(err, chartutil.ErrKeyNotFound) {
		problem = "has no key %s; add it, correct valuesKey or mark it optional"
	} else if errors.Is(err, chartutil.ErrValueMerge) {
		problem = "has a value under %s that cannot be set at its targetPath; escape its commas or set literal: true"
	}
	return fmt.Errorf("the %s %s "+problem, failed.Kind, failed.Name, failed.Key)
}

// exampleValues returns what gives a value of the type that a chart expects at a path, or nil.
func exampleValues(chart gitops.Place) func([]string) any {
	read := func(name string) func() map[string]any {
		return sync.OnceValue(func() map[string]any {
			if chart.Files == nil {
				return nil
			}
			data, _ := chart.Files.ReadFile(path.Join(chart.Dir, name)) // Helm says what is wrong with it.
			content, _ := manifest.Mapping(name, data)
			return content
		})
	}
	defaults, schema := read("values.yaml"), read("values.schema.json")
	return func(steps []string) any {
		if value := manifest.Field(defaults(), steps...); value != nil {
			return value
		}
		field := schema()
		for _, step := range steps {
			field = manifest.Map(field, "properties", step)
		}
		return map[string]any{"integer": int64(1), "number": int64(1), "boolean": false}[manifest.String(field, "type")]
	}
}
