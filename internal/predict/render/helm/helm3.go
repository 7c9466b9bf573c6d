package helm

import (
	"bytes"
	"context"
	"slices"

	chart3 "helm.sh/helm/v3/pkg/chart"
	chartutil3 "helm.sh/helm/v3/pkg/chartutil"
	engine3 "helm.sh/helm/v3/pkg/engine"
	"helm.sh/helm/v4/pkg/chart/common"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
)

type helm3 struct{ chart *chart3.Chart }

func (helm3) readValues(text []byte) (map[string]any, error) { return chartutil3.ReadValues(text) }

func (h helm3) enable(defaults, overrides map[string]any) (*chart.Chart, error) {
	if defaults != nil {
		h.chart.Values = defaults
	}
	err := chartutil3.ProcessDependenciesWithMerge(h.chart, overrides)
	return fromHelm3(h.chart), err
}

func (h helm3) coalesce(overrides map[string]any) (map[string]any, error) {
	return chartutil3.CoalesceValues(h.chart, overrides)
}

func (h helm3) render(given inputs) (map[string]string, error) {
	capabilities, version := chartutil3.DefaultCapabilities.Copy(), given.kubeVersion
	capabilities.KubeVersion = chartutil3.KubeVersion{Version: version.Version, Major: version.Major, Minor: version.Minor}
	capabilities.APIVersions = slices.Concat(capabilities.APIVersions, given.apis)
	top := chartutil3.Values{
		"Capabilities": capabilities, "Values": chartutil3.Values(given.values), "Release": given.release,
	}
	return engine3.RenderWithClientProvider(h.chart, top, lookupClient{lookup: given.lookup})
}

// toHelm3 copies a chart, but for the content of its files.
func toHelm3(c *chart.Chart) *chart3.Chart {
	files := func(from []*common.File) (to []*chart3.File) {
		for _, file := range from {
			to = append(to, &chart3.File{Name: file.Name, Data: file.Data})
		}
		return to
	}
	converted := &chart3.Chart{
		Raw: files(c.Raw), Templates: files(c.Templates), Files: files(c.Files),
		Values: manifest.CloneMap(c.Values), Schema: c.Schema,
	}
	_ = manifest.Decode(c.Metadata, &converted.Metadata) // Both versions have the same fields.
	for _, file := range c.Raw {
		// Helm 4 has merged the file's documents, of which Helm 3 reads the first.
		if file.Name == chartutil3.ValuesfileName && mayHaveDocuments(file.Data) {
			converted.Values, _ = chartutil3.ReadValues(file.Data) // All of it has been read before.
		}
	}
	for _, dependency := range c.Dependencies() {
		converted.AddDependency(toHelm3(dependency))
	}
	return converted
}

func mayHaveDocuments(text []byte) bool { return bytes.Contains(text, []byte("\n---")) }

// fromHelm3 returns a chart's names and files, in the form in which its output is gathered.
func fromHelm3(c *chart3.Chart) *chart.Chart {
	files := func(from []*chart3.File) (to []*common.File) {
		for _, file := range from {
			to = append(to, &common.File{Name: file.Name, Data: file.Data})
		}
		return to
	}
	converted := &chart.Chart{
		Metadata: &chart.Metadata{Name: c.Name(), KubeVersion: c.Metadata.KubeVersion},
		Raw:      files(c.Raw), Templates: files(c.Templates), Files: files(c.Files), Schema: c.Schema,
	}
	for _, dependency := range c.Dependencies() {
		converted.AddDependency(fromHelm3(dependency))
	}
	return converted
}

// lookupClient answers Helm 3's lookup, which cannot be replaced and only gets and lists.
type lookupClient struct {
	dynamic.ResourceInterface
	lookup                      lookupFunc
	apiVersion, kind, namespace string
}

func (c lookupClient) GetClientFor(apiVersion, kind string) (dynamic.NamespaceableResourceInterface, bool, error) {
	c.apiVersion, c.kind = apiVersion, kind
	return c, true, nil
}

func (c lookupClient) Namespace(name string) dynamic.ResourceInterface {
	c.namespace = name
	return c
}

func (c lookupClient) Get(
	_ context.Context, name string, _ metav1.GetOptions, _ ...string,
) (*unstructured.Unstructured, error) {
	content, err := c.lookup(c.apiVersion, c.kind, c.namespace, name)
	return &unstructured.Unstructured{Object: content}, err
}

func (c lookupClient) List(context.Context, metav1.ListOptions) (*unstructured.UnstructuredList, error) {
	content, err := c.lookup(c.apiVersion, c.kind, c.namespace, "")
	list := &unstructured.UnstructuredList{}
	list.SetUnstructuredContent(content)
	return list, err
}
