package helm

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	chart "helm.sh/helm/v4/pkg/chart/v2"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/predict/render"
)

const (
	// schemaURL is the address that Helm gives every values schema.
	schemaURL = "file:///values.schema.json"
	// maxReferences is how many other files one schema may draw on.
	maxReferences = 100
)

// fetchFile returns what a URL serves.
type fetchFile func(url string) ([]byte, error)

func filesOf(ctx context.Context, scope render.Scope) fetchFile {
	return func(url string) ([]byte, error) { return scope.FetchFile(ctx, url) }
}

// validate is Helm's check of values against the schemas of a chart and its subcharts. Helm's own
// would follow $ref to any URL or file, and not just to a source.
func (r *renderer) validate(c *chart.Chart, values map[string]any, fetch fetchFile) error {
	if c.Schema != nil {
		schema, err := r.schema(c.Schema, fetch)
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
			if err := r.validate(subchart, own, fetch); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *renderer) schema(text []byte, fetch fetchFile) (*jsonschema.Schema, error) {
	key := sha256.Sum256(text)
	if known, ok := r.schemas.Get(key); ok {
		return known, nil
	}
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(text))
	if err != nil {
		return nil, err
	}
	compiler, loader := jsonschema.NewCompiler(), &schemaLoader{fetch: fetch}
	compiler.UseLoader(loader)
	if err := compiler.AddResource(schemaURL, document); err != nil {
		return nil, err
	}
	schema, err := compiler.Compile(schemaURL)
	if unread := (*jsonschema.LoadURLError)(nil); errors.As(err, &unread) {
		return nil, fmt.Errorf("its reference to %w", unread.Err)
	}
	// Each render must ask its own sources for the files that a schema refers to.
	if err == nil && loader.fetched == 0 {
		r.schemas.Add(key, schema)
	}
	return schema, err
}

// schemaLoader loads from the web alone. As in Helm, a URN accepts any value.
type schemaLoader struct {
	fetch   fetchFile
	fetched int
}

func (l *schemaLoader) Load(url string) (any, error) {
	source := render.FileAt(url)
	switch scheme, _, _ := strings.Cut(url, ":"); {
	case scheme == "urn":
		return true, nil
	case scheme != "https" && scheme != "http":
		return nil, fmt.Errorf("%s is outside it, and is not read; copy that schema into its $defs", source)
	case l.fetched == maxReferences:
		return nil, fmt.Errorf("%s is beyond the limit of %d files; copy it into its $defs", source, maxReferences)
	}
	l.fetched++
	data, err := l.fetch(url)
	if err == nil {
		err = manifest.WithinLimits(source.String(), data)
	}
	if err != nil {
		return nil, err
	}
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(data))
	if err != nil {
		return nil, fmt.Errorf("%s is not JSON; correct the URL", source)
	}
	return document, nil
}
