package helm

import (
	"errors"
	"path"
	"slices"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"
	"helm.sh/helm/v4/pkg/chart/common"
	chart "helm.sh/helm/v4/pkg/chart/v2"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/predict/render"
)

// lookUp answers a template from the request's live objects, and notes the question.
func (r *release) lookUp(question render.Lookup) (answer map[string]any, found bool) {
	if !slices.Contains(r.asked, question) {
		r.asked = append(r.asked, question)
	}
	var items []any
	for _, object := range r.Live {
		if question.Matches(object) && question.Name != "" {
			return manifest.CloneMap(object.Content), true
		} else if question.Matches(object) {
			items = append(items, manifest.CloneMap(object.Content))
		}
	}
	if len(items) == 0 {
		return map[string]any{}, false
	}
	// The cluster may hold more.
	return map[string]any{"apiVersion": question.APIVersion, "kind": question.Kind + "List", "items": items}, false
}

// lackingError is a failure that a value which was not given may cure.
type lackingError struct{ error }

func lacksInput(err error) bool {
	_, lacks := errors.AsType[lackingError](err)
	return lacks
}

// onlyLacks reports whether all that a schema has against values is that some are absent or empty.
func onlyLacks(err error) bool {
	violation, ok := errors.AsType[*jsonschema.ValidationError](err)
	if !ok {
		return false
	}
	switch fault := violation.ErrorKind.(type) {
	case *kind.Required:
		return true
	case *kind.MinLength:
		return fault.Got == 0
	case *kind.Type:
		return fault.Got == "null"
	case *kind.Pattern:
		return fault.Got == ""
	}
	isOther := func(cause *jsonschema.ValidationError) bool { return !onlyLacks(cause) }
	return len(violation.Causes) > 0 && !slices.ContainsFunc(violation.Causes, isOther)
}

// parses tells a template that failed on its values from one that is not well formed. Helm parses
// the files whose names start with an underscore, and does not run them.
func (r *release) parses() bool {
	var hide func(c *chart.Chart)
	hide = func(c *chart.Chart) {
		c.Templates = slices.Clone(c.Templates)
		for i, file := range c.Templates {
			dir, name := path.Split(file.Name)
			c.Templates[i] = &common.File{Name: dir + "_" + name, Data: file.Data}
		}
		for _, dependency := range c.Dependencies() {
			hide(dependency)
		}
	}
	hidden := clone(r.chart)
	hide(hidden)
	_, err := helm4{hidden}.render(inputs{values: map[string]any{}, lookup: noLookup})
	return err == nil
}

func noLookup(_, _, _, _ string) (map[string]any, error) { return map[string]any{}, nil }
