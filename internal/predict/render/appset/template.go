package appset

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"text/template"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
)

// templater fills in templates in the syntax that an ApplicationSet chose.
type templater struct {
	goSyntax bool
	options  []string
	parsed   map[string]*template.Template
	// strict is the same, but fails on a missing key.
	strict *templater
}

func newTemplater(spec map[string]any) (*templater, error) {
	t := &templater{
		goSyntax: spec["goTemplate"] == true, options: manifest.Strings(spec, "goTemplateOptions"),
		parsed: map[string]*template.Template{},
	}
	known := []string{"missingkey=default", "missingkey=invalid", "missingkey=zero", "missingkey=error"}
	for _, option := range t.options {
		if !slices.Contains(known, option) {
			return nil, fmt.Errorf("%q is not one of the goTemplateOptions; use missingkey=error, zero or default", option)
		}
	}
	t.strict = &templater{
		goSyntax: t.goSyntax, options: []string{"missingkey=error"}, parsed: map[string]*template.Template{},
	}
	return t, nil
}

func (t *templater) text(text string, set parameters) (string, error) {
	if !strings.Contains(text, "{{") {
		return text, nil
	}
	if !t.goSyntax {
		return fillFlat(text, set), nil
	}
	if t.parsed[text] == nil {
		parsed, err := template.New("").Funcs(functions()).Option(t.options...).Parse(text)
		if err != nil {
			return "", fmt.Errorf("%w; correct the template", err)
		}
		t.parsed[text] = parsed
	}
	var filled strings.Builder
	if err := t.parsed[text].Execute(&filled, set); err != nil {
		return "", fmt.Errorf("%w; correct the template or add the parameter", err)
	}
	return filled.String(), nil
}

// fillFlat leaves a {{key}} that it does not know as it is.
func fillFlat(text string, set parameters) string {
	var filled strings.Builder
	for {
		before, rest, _ := strings.Cut(text, "{{")
		key, after, closed := strings.Cut(rest, "}}")
		if !closed {
			return filled.String() + text
		}
		value, known := set[strings.TrimSpace(key)].(string)
		if !known {
			value = "{{" + key + "}}"
		}
		filled.WriteString(before + value)
		text = after
	}
}

// fields returns a copy in which each key and string is filled in.
func (t *templater) fields(fields map[string]any, set parameters) (map[string]any, error) {
	return t.fillMap(fields, set, false)
}

// generator fills in the second generator of a matrix. Its own template is not used, and those of
// its values that need its own parameters are left for it.
func (t *templater) generator(generator map[string]any, set parameters) (map[string]any, error) {
	return t.fillMap(generator, set, true)
}

func (t *templater) fillMap(fields map[string]any, set parameters, inGenerator bool) (map[string]any, error) {
	filled := make(map[string]any, len(fields))
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		name, err := t.text(key, set)
		switch values := manifest.StringMap(fields, key); {
		case err != nil:
		case inGenerator && key == "template" && manifest.Map(fields, key, "spec") != nil:
		case inGenerator && key == "values" && len(values) == len(manifest.Map(fields, key)) && len(values) > 0:
			filled[name] = t.strict.fillKnown(values, set)
		default:
			filled[name], err = t.fill(fields[key], set, inGenerator)
		}
		if err != nil {
			return nil, err
		}
	}
	return filled, nil
}

func (t *templater) fillKnown(values map[string]string, set parameters) map[string]any {
	filled := make(map[string]any, len(values))
	for key, value := range values {
		if text, err := t.text(value, set); err == nil {
			value = text
		}
		filled[key] = value
	}
	return filled
}

func (t *templater) fill(value any, set parameters, inGenerator bool) (any, error) {
	switch typed := value.(type) {
	case string:
		return t.text(typed, set)
	case map[string]any:
		return t.fillMap(typed, set, inGenerator)
	case []any:
		filled := make([]any, len(typed))
		for i, item := range typed {
			var err error
			if filled[i], err = t.fill(item, set, inGenerator); err != nil {
				return nil, err
			}
		}
		return filled, nil
	}
	return value, nil
}
