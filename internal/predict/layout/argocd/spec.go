package argocd

import (
	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/predict/render"
)

// These are the fields of an Application that bear on what it sends.

type spec struct {
	Project     string      `json:"project"`
	Destination destination `json:"destination"`
	Source      *source     `json:"source"`
	Sources     []source    `json:"sources"`
	Hydrator    struct {
		DrySource *source `json:"drySource"`
	} `json:"sourceHydrator"`
	SyncPolicy struct {
		Options           []string `json:"syncOptions"`
		NamespaceMetadata *struct {
			Labels      map[string]string `json:"labels"`
			Annotations map[string]string `json:"annotations"`
		} `json:"managedNamespaceMetadata"`
	} `json:"syncPolicy"`
}

type destination struct {
	Name      string `json:"name"`
	Server    string `json:"server"`
	Namespace string `json:"namespace"`
}

type source struct {
	render.Source
	Ref       string           `json:"ref,omitempty"`
	Helm      *helmSource      `json:"helm,omitempty"`
	Kustomize *kustomizeSource `json:"kustomize,omitempty"`
	Directory *directorySource `json:"directory,omitempty"`
	Plugin    *pluginSource    `json:"plugin,omitempty"`
}

type pluginSource struct {
	Name string      `json:"name"`
	Env  []parameter `json:"env"`
}

type helmSource struct {
	ReleaseName        string         `json:"releaseName"`
	Namespace          string         `json:"namespace"`
	ValueFiles         []string       `json:"valueFiles"`
	IgnoreMissingFiles bool           `json:"ignoreMissingValueFiles"`
	Values             string         `json:"values"`
	ValuesObject       map[string]any `json:"valuesObject"`
	Parameters         []parameter    `json:"parameters"`
	FileParameters     []parameter    `json:"fileParameters"`
	KubeVersion        string         `json:"kubeVersion"`
	APIVersions        []string       `json:"apiVersions"`
	SkipCRDs           bool           `json:"skipCrds"`
	SkipTests          bool           `json:"skipTests"`
	SkipSchema         bool           `json:"skipSchemaValidation"`
}

type parameter struct {
	Name        string `json:"name"`
	Value       string `json:"value"`
	ForceString bool   `json:"forceString"`
	Path        string `json:"path"`
}

type kustomizeSource struct {
	Namespace  string   `json:"namespace"`
	NamePrefix string   `json:"namePrefix"`
	NameSuffix string   `json:"nameSuffix"`
	Images     []string `json:"images"`
	Replicas   []struct {
		Name  string `json:"name"`
		Count any    `json:"count"`
	} `json:"replicas"`
	Patches                 []render.KustomizePatch `json:"patches"`
	Components              []string                `json:"components"`
	IgnoreMissingComponents bool                    `json:"ignoreMissingComponents"`
	Labels                  map[string]string       `json:"commonLabels"`
	LabelWithoutSelector    bool                    `json:"labelWithoutSelector"`
	LabelTemplates          bool                    `json:"labelIncludeTemplates"`
	ForceLabels             bool                    `json:"forceCommonLabels"`
	Annotations             map[string]string       `json:"commonAnnotations"`
	ExpandAnnotations       bool                    `json:"commonAnnotationsEnvsubst"`
	ForceAnnotations        bool                    `json:"forceCommonAnnotations"`
	KubeVersion             string                  `json:"kubeVersion"`
	APIVersions             []string                `json:"apiVersions"`
	// unrestricted, if set, is what a plugin's command says in place of Argo CD's build options.
	unrestricted *bool
}

type directorySource struct {
	Recurse      bool   `json:"recurse"`
	Include      string `json:"include"`
	Exclude      string `json:"exclude"`
	AnyExtension bool   `json:"disableExtensionFilter"`
	Jsonnet      struct {
		Libraries []string                 `json:"libs"`
		Arguments []render.JsonnetVariable `json:"tlas"`
		Externals []render.JsonnetVariable `json:"extVars"`
	} `json:"jsonnet"`
}

// normalized drops the settings that say nothing, as Argo CD does before it looks for an explicit
// type: a kustomization with `directory: {recurse: false}` is still built.
func (s source) normalized() source {
	var fields map[string]any
	_ = manifest.Decode(s, &fields) // It was decoded from JSON values.
	if isBlank(fields["helm"]) {
		s.Helm = nil
	}
	if isBlank(fields["kustomize"]) {
		s.Kustomize = nil
	}
	if isBlank(fields["directory"]) {
		s.Directory = nil
	}
	return s
}

func isBlank(value any) bool {
	switch typed := value.(type) {
	case map[string]any:
		for name, field := range typed {
			if name == "valuesObject" && field != nil || !isBlank(field) {
				return false
			}
		}
		return true
	case []any:
		return len(typed) == 0
	}
	return value == nil || value == "" || value == false
}

func (s spec) sources() []source {
	switch {
	case s.Hydrator.DrySource != nil:
		return []source{*s.Hydrator.DrySource}
	case len(s.Sources) > 0:
		return s.Sources
	case s.Source != nil:
		return []source{*s.Source}
	}
	return nil
}
