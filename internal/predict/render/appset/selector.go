package appset

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
)

// newSelector reads a label selector. Kubernetes' own would refuse the URLs and paths that
// parameters hold, so Argo CD does not use it either.
func newSelector(selector map[string]any) (func(labels map[string]string) bool, error) {
	type requirement struct {
		key          string
		values       []string
		any, negated bool
	}
	var requirements []requirement
	for key, value := range manifest.Map(selector, "matchLabels") {
		requirements = append(requirements, requirement{key: key, values: []string{fmt.Sprint(value)}})
	}
	var err error
	for _, expression := range manifest.Maps(selector, "matchExpressions") {
		operator := manifest.String(expression, "operator")
		if !slices.Contains([]string{"In", "NotIn", "Exists", "DoesNotExist"}, operator) {
			err = fmt.Errorf("%q is not a selector's operator; use In, NotIn, Exists or DoesNotExist", operator)
		}
		requirements = append(requirements, requirement{
			key: manifest.String(expression, "key"), values: manifest.Strings(expression, "values"),
			any: operator == "Exists" || operator == "DoesNotExist", negated: operator == "NotIn" || operator == "DoesNotExist",
		})
	}
	return func(labels map[string]string) bool {
		return !slices.ContainsFunc(requirements, func(r requirement) bool {
			value, present := labels[r.key]
			return (present && (r.any || slices.Contains(r.values, value))) == r.negated
		})
	}, err
}

// flatten returns the leaves of nested data by dotted path.
func flatten(data map[string]any) map[string]string {
	flat := map[string]string{}
	var add func(key string, value any)
	add = func(key string, value any) {
		switch typed := value.(type) {
		case map[string]any:
			for name, item := range typed {
				add(key+"."+name, item)
			}
		case []any:
			for i, item := range typed {
				add(key+"."+strconv.Itoa(i), item)
			}
		default:
			flat[key] = fmt.Sprint(value)
		}
	}
	for key, value := range data {
		add(key, value)
	}
	return flat
}
