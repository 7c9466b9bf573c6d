package helm

import (
	"fmt"
	"strings"

	"helm.sh/helm/v4/pkg/chart/v2/loader"
	"helm.sh/helm/v4/pkg/strvals"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/predict/render"
)

// mergeValues does what Helm's --values and --set flags do.
func mergeValues(helm library, layers []render.Values, parameters []render.Parameter) (map[string]any, error) {
	merged := map[string]any{}
	for _, layer := range layers {
		values, err := parseValues(helm, layer)
		if err != nil {
			return nil, err
		}
		merged = loader.MergeMaps(merged, values)
	}
	for _, parameter := range parameters {
		if err := set(merged, parameter); err != nil {
			// The library's message may quote the value.
			name, _, _ := strings.Cut(parameter.Assignment, "=")
			const fix = "write name=value, with a backslash before any comma, and not below a value that is no map"
			return nil, fmt.Errorf("the Helm parameter %q cannot be set; %s", name, fix)
		}
	}
	return merged, nil
}

// parseValues uses Helm's own reader, whose numbers are floats, as templates expect.
func parseValues(helm library, layer render.Values) (map[string]any, error) {
	if err := manifest.WithinLimits(layer.File, layer.Data); err != nil {
		return nil, err
	}
	text, err := manifest.Text(layer.Data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", layer.File, err)
	}
	values, helmErr := helm.readValues(text)
	if helmErr == nil {
		return values, nil
	}
	// Our reader counts lines from the top of the file, and quotes no value.
	documents, err := manifest.Documents(layer.File, text)
	if err != nil {
		return nil, err
	}
	for _, document := range documents {
		if _, isMap := document.Value.(map[string]any); !isMap {
			return nil, fmt.Errorf("%s:%d: Helm values must be a map of names to values", layer.File, document.Line)
		}
	}
	return nil, fmt.Errorf("%s: Helm cannot read it; put each --- on a line of its own", layer.File)
}

func set(values map[string]any, parameter render.Parameter) error {
	switch parameter.Flag {
	case render.SetString:
		return strvals.ParseIntoString(parameter.Assignment, values)
	case render.SetJSON:
		return strvals.ParseJSON(parameter.Assignment, values)
	case render.SetLiteral:
		return strvals.ParseLiteralInto(parameter.Assignment, values)
	default:
		return strvals.ParseInto(parameter.Assignment, values)
	}
}
