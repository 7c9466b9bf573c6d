package appset

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"dario.cat/mergo"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
)

func (e *expansion) matrix(ctx context.Context, children []map[string]any, nesting int) ([]parameters, error) {
	if len(children) != 2 {
		return nil, fmt.Errorf("a matrix has exactly two generators, not %d; nest another matrix", len(children))
	}
	firsts, err := e.generate(ctx, children[0], nesting)
	if err != nil {
		return nil, err
	}
	var sets []parameters
	for _, first := range firsts {
		seconds, err := e.second(ctx, children[1], first, nesting)
		if err != nil {
			return nil, err
		}
		if len(sets)+len(seconds) > maxParameterSets {
			return nil, errTooMany
		}
		for _, second := range seconds {
			if err := e.combine(second, first); err != nil {
				return nil, err
			}
		}
		sets = append(sets, seconds...)
	}
	return sets, nil
}

// second runs a matrix's second generator for one set of the first's.
func (e *expansion) second(
	ctx context.Context, generator map[string]any, first parameters, nesting int,
) ([]parameters, error) {
	if isUnknown(first) {
		child, _ := e.templates.outline(generator, first).(map[string]any)
		if strings.Contains(manifest.String(child, "git", "repoURL")+manifest.String(child, "git", "revision"), "*") {
			return []parameters{{}}, nil
		}
		if sets, err := e.generate(ctx, child, nesting); err == nil && len(sets) > 0 {
			return sets, nil
		}
		return []parameters{{}}, nil
	}
	child, err := e.templates.generator(generator, first)
	if err != nil {
		return nil, err
	}
	return e.generate(ctx, child, nesting)
}

// combine lays a matrix's first parameters over its second.
func (e *expansion) combine(second, first parameters) error {
	if !e.templates.goSyntax && !isUnknown(first) && !isUnknown(second) {
		for _, key := range slices.Sorted(maps.Keys(first)) {
			if other, both := second[key]; both && fmt.Sprint(other) != fmt.Sprint(first[key]) {
				return fmt.Errorf("both generators of the matrix set %s; rename one or use pathParamPrefix", key)
			}
		}
	}
	return mergo.Merge(&second, manifest.CloneMap(first), mergo.WithOverride)
}

func (e *expansion) merge(
	ctx context.Context, children []map[string]any, keys []string, nesting int,
) ([]parameters, error) {
	if len(children) < 2 || len(keys) == 0 {
		return nil, errors.New("a merge needs two or more generators and mergeKeys; add them")
	}
	var base []parameters
	var unknown parameters
	byKey := map[string]parameters{}
	for i, child := range children {
		sets, err := e.generate(ctx, child, nesting)
		if err != nil {
			return nil, err
		}
		seen := map[string]bool{}
		for _, set := range sets {
			key := mergeKey(set, keys)
			if i == 0 && isUnknown(set) {
				base, unknown = append(base, set), set
				continue
			}
			if unknown != nil && byKey[key] == nil && !isUnknown(set) {
				// It may be for one of those that are not known.
				byKey[key] = manifest.CloneMap(unknown)
				base = append(base, byKey[key])
			}
			if isUnknown(set) {
				continue
			}
			if seen[key] {
				const format = "generator %d of the merge yields the mergeKeys %s twice; choose keys that are unique"
				return nil, fmt.Errorf(format, i+1, key)
			}
			seen[key] = true
			if i == 0 {
				base, byKey[key] = append(base, set), set
			} else if target := byKey[key]; target != nil {
				if err := mergo.Merge(&target, set, mergo.WithOverride); err != nil {
					return nil, err
				}
			}
		}
	}
	return base, nil
}

func mergeKey(set parameters, keys []string) string {
	values := map[string]any{}
	for _, key := range keys {
		values[key] = set[key]
	}
	encoded, _ := json.Marshal(values) // JSON values always encode.
	return string(encoded)
}
