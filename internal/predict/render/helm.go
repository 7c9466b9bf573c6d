package render

import (
	"encoding/json"
	"fmt"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
)

// Helm renders a chart as `helm template --include-crds` does: CRDs, then the release's objects in
// install order, then hooks.
const Helm Job[HelmRequest, Output] = "helm"

// HelmRequest is one release of a chart.
type HelmRequest struct {
	// Chart is a directory of the scope's tree if it has no RepoURL, and is fetched otherwise.
	// Dependencies that it does not hold are fetched too.
	Chart       Source `json:"chart"`
	ReleaseName string `json:"releaseName"`
	Namespace   string `json:"namespace"`
	// BuildInTurn also completes each file:// dependency with its own, as a person or a pipeline
	// would before installing. A deployer builds only the chart's.
	BuildInTurn bool `json:"buildInTurn,omitempty"`
	// Values lie over the chart's own, weakest first. Parameters lie over them all, in order.
	Values     []Values    `json:"values,omitempty"`
	Parameters []Parameter `json:"parameters,omitempty"`
	// ChartValues, if any, replace the chart's values.yaml.
	ChartValues []Values `json:"chartValues,omitempty"`
	// ChartVersion, if set, replaces the version in Chart.yaml.
	ChartVersion string `json:"chartVersion,omitempty"`
	// HelmVersion is the deployer's. Where it is not known, Helm 4 renders, and warns if Helm 3 would differ.
	HelmVersion HelmVersion `json:"helmVersion,omitempty"`
	// KubeVersion is the newest known if empty.
	KubeVersion string `json:"kubeVersion,omitempty"`
	// APIVersions, if any, are added to Helm's defaults in place of the scope's ServedAPIs.
	APIVersions []string `json:"apiVersions,omitempty"`
	// Live are objects of the cluster, which lookup finds.
	Live []manifest.Object `json:"live,omitempty"`
	// Explains has a failure that other values could cure come back as the Output's Failure.
	Explains  bool `json:"explains,omitempty"`
	IsUpgrade bool `json:"isUpgrade,omitempty"`
	// Revision is 1 unless it is set.
	Revision   int  `json:"revision,omitempty"`
	SkipCRDs   bool `json:"skipCRDs,omitempty"`
	SkipTests  bool `json:"skipTests,omitempty"`
	SkipHooks  bool `json:"skipHooks,omitempty"`
	SkipSchema bool `json:"skipSchema,omitempty"`
	// Records asks for the output's Record.
	Records bool `json:"records,omitempty"`
}

// HelmVersion is a major version of Helm; 0 if it is not known.
type HelmVersion int

// The versions that can render.
const (
	Helm3 HelmVersion = 3
	Helm4 HelmVersion = 4
)

// Validate refuses a version that cannot render.
func (v HelmVersion) Validate() error {
	if v != 0 && v != Helm3 && v != Helm4 {
		return fmt.Errorf("there is no Helm %d here; write 3 or 4", v)
	}
	return nil
}

func (r HelmRequest) program() string { return r.Chart.String() }

// Lookup is what a template asked of the cluster. With no Name it lists, and with no Namespace all of them.
type Lookup struct{ APIVersion, Kind, Namespace, Name string }

// Matches reports whether an object is among those that are asked for.
func (l Lookup) Matches(object manifest.Object) bool {
	group := manifest.Object{Content: map[string]any{"apiVersion": l.APIVersion}}.Group()
	return object.Is(group, l.Kind) && (l.Name == "" || l.Name == object.Name()) &&
		(l.Namespace == "" || l.Namespace == object.Namespace())
}

// Values is one layer of Helm values.
type Values struct {
	// File names the layer in messages.
	File string `json:"file"`
	// Data is YAML or JSON, as it was saved.
	Data []byte `json:"data"`
}

// InlineValues makes a layer from JSON values.
func InlineValues(name string, content map[string]any) Values {
	data, _ := json.Marshal(content) // JSON values always encode.
	return Values{File: name, Data: data}
}

// Parameter is one argument of Helm's --set or a flag like it.
type Parameter struct {
	Flag SetFlag `json:"flag,omitempty"`
	// Assignment is name=value, in the flag's own syntax.
	Assignment string `json:"assignment"`
}

// SetFlag says how a parameter's value is read.
type SetFlag string

// The flags that set values. For --set-file, read the file and use SetLiteral.
const (
	Set        SetFlag = ""
	SetString  SetFlag = "string"
	SetJSON    SetFlag = "json"
	SetLiteral SetFlag = "literal"
)

// The rules of the warnings that Helm gives.
const (
	// RuleLookup says that a template asked for a live object, and found none.
	RuleLookup = "lookup"
	// RuleNullValue says that Helm 3 would render differently, as it does some null values.
	RuleNullValue = "helm3-null"
)

// IsHelmHook reports whether Helm keeps the object apart from its release.
func IsHelmHook(object manifest.Object) bool {
	return manifest.String(object.Content, "metadata", "annotations", manifest.HelmHookAnnotation) != ""
}

// Record is what a deployer that really installs a release needs to know of it.
type Record struct {
	// Name, Version and Digest are the chart's.
	Name    string `json:"name"`
	Version string `json:"version"`
	Digest  string `json:"digest"`
	// CRDs names the objects that came from crds directories.
	CRDs []string `json:"crds,omitempty"`
	// Bytes is the size of the release as Helm stores it, or 0 if that is far from a Secret's limit.
	Bytes int `json:"bytes,omitempty"`
	// TellsUpgrades says that a template may ask whether this is an upgrade, and LooksUp that one may call lookup.
	TellsUpgrades bool `json:"tellsUpgrades,omitempty"`
	LooksUp       bool `json:"looksUp,omitempty"`
}
