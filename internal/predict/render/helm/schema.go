package helm

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	chart "helm.sh/helm/v4/pkg/chart/v2"
)

// schemaURL is the address that Helm gives every values schema.
const schemaURL = "file:///values.schema.json"

// validate is Helm's check of values against the schemas of a chart and its subcharts. Helm's own
// would follow $ref to any URL or file.
func (r *renderer) validate(c *chart.Chart, values map[string]any) error {
	if c.Schema != nil {
		schema, err := r.schema(c.Schema)
		if err != nil {
			return fmt.Errorf("%s/values.schema.json: %w", c.ChartFullPath(), oneLine(err))
		}
		if err := schema.Validate(values); err != nil {
			_, details, _ := strings.Cut(err.Error(), "\n")
			unmet := oneLine(fmt.Errorf("the values do not meet %s/values.schema.json: %s", c.ChartFullPath(), details))
			if onlyLacks(err) {
				return lackingError{unmet}
			}
			return unmet
		}
	}
	for _, subchart := range c.Dependencies() {
		if own, ok := values[subchart.Name()].(map[string]any); ok {
			if err := r.validate(subchart, own); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *renderer) schema(text []byte) (*jsonschema.Schema, error) {
	key := sha256.Sum256(text)
	if known, ok := r.schemas.Get(key); ok {
		return known, nil
	}
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(text))
	if err != nil {
		return nil, err
	}
	compiler := jsonschema.NewCompiler()
	compiler.UseLoader(closedLoader{})
	if err := compiler.AddResource(schemaURL, document); err != nil {
		return nil, err
	}
	schema, err := compiler.Compile(schemaURL)
	if outside := (*jsonschema.LoadURLError)(nil); errors.As(err, &outside) {
		const format = "it refers to %s, which is outside it and is not read; copy that schema into its $defs"
		return nil, fmt.Errorf(format, outside.URL)
	}
	if err == nil {
		r.schemas.Add(key, schema)
	}
	return schema, err
}

// closedLoader loads nothing. As in Helm, a URN accepts any value.
type closedLoader struct{}

func (closedLoader) Load(url string) (any, error) {
	if strings.HasPrefix(url, "urn:") {
		return true, nil
	}
	return nil, errors.ErrUnsupported
}
