package appset

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
)

// maxNesting is how many matrix and merge generators may enclose another generator.
const maxNesting = 2

var errTooMany = fmt.Errorf("yields more than %d Applications; split the set", maxParameterSets)

func kindsOf(generator map[string]any) []string {
	namesNoKind := func(key string) bool { return key == "selector" || generator[key] == nil }
	return slices.DeleteFunc(slices.Sorted(maps.Keys(generator)), namesNoKind)
}

// byKind splits an entry of a set's own generators, each kind in which is run. A nested one may have only one.
func byKind(generator map[string]any) []map[string]any {
	kinds := kindsOf(generator)
	if len(kinds) < 2 {
		return []map[string]any{generator}
	}
	var split []map[string]any
	for _, kind := range kinds {
		split = append(split, map[string]any{kind: generator[kind], "selector": generator["selector"]})
	}
	return split
}

func kindOf(generator map[string]any) (string, error) {
	kinds := kindsOf(generator)
	if len(kinds) != 1 {
		const format = "must be of one kind, such as list or git, but has [%s]; check its indentation"
		return "", fmt.Errorf(format, strings.Join(kinds, ", "))
	}
	return kinds[0], nil
}

func (e *expansion) generate(ctx context.Context, generator map[string]any, nesting int) ([]parameters, error) {
	if len(generator) == 0 {
		return []parameters{e.unknown(nil, "a generator is empty, and yields nothing until it is filled in")}, nil
	}
	kind, err := kindOf(generator)
	if err != nil {
		return nil, err
	}
	if (kind == "matrix" || kind == "merge") && nesting == maxNesting {
		return nil, errors.New("matrix and merge generators nest only one level; flatten them")
	}
	var sets []parameters
	switch spec := manifest.Map(generator, kind); kind {
	case "list":
		sets, err = e.list(spec)
	case "git":
		sets, err = e.git(ctx, spec)
	case "clusters":
		sets, err = e.clusters(spec)
	case "matrix":
		sets, err = e.matrix(ctx, manifest.Maps(spec, "generators"), nesting+1)
	case "merge":
		sets, err = e.merge(ctx, manifest.Maps(spec, "generators"), manifest.Strings(spec, "mergeKeys"), nesting+1)
	case "scmProvider", "pullRequest", "plugin", "clusterDecisionResource":
		sets = []parameters{e.unknown(spec, "the "+kind+" generator needs a live service")}
	default:
		err = fmt.Errorf("%q is not a kind of generator; correct it", kind)
	}
	if err != nil {
		return nil, err
	}
	if len(sets) > maxParameterSets {
		return nil, errTooMany
	}
	selects, err := newSelector(manifest.Map(generator, "selector"))
	return slices.DeleteFunc(sets, func(set parameters) bool { return !isUnknown(set) && !selects(flatten(set)) }), err
}

func (e *expansion) list(spec map[string]any) ([]parameters, error) {
	var sets []parameters
	for _, element := range manifest.Maps(spec, "elements") {
		if !e.templates.goSyntax {
			for key, value := range element {
				if _, isText := value.(string); !isText && key != "values" {
					return nil, fmt.Errorf("the list element's %s is not a string; quote it or set goTemplate: true", key)
				}
			}
		}
		sets = append(sets, e.shape(element))
	}
	text := []byte(manifest.String(spec, "elementsYaml"))
	if err := manifest.WithinLimits("elementsYaml", text); err != nil {
		return nil, err
	}
	var more []parameters
	if err := yaml.Unmarshal(text, &more); err != nil {
		return nil, errors.New("elementsYaml is not a list of maps; correct it")
	}
	return append(sets, more...), nil
}

// shape returns a copy of nested data as the set's template syntax addresses it.
func (e *expansion) shape(data map[string]any) parameters {
	set := parameters{}
	if e.templates.goSyntax {
		maps.Copy(set, manifest.CloneMap(data))
		return set
	}
	for key, value := range flatten(data) {
		set[key] = value
	}
	return set
}

// addValues adds a generator's values, which may use its other parameters.
func (e *expansion) addValues(set parameters, spec map[string]any) error {
	values := map[string]any{}
	for key, template := range manifest.StringMap(spec, "values") {
		value, err := e.templates.text(template, set)
		if err != nil {
			return err
		}
		values[key] = value
	}
	if len(values) > 0 {
		maps.Copy(set, e.shape(map[string]any{"values": values}))
	}
	return nil
}
