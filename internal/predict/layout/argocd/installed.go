package argocd

import (
	"bytes"
	"maps"
	"slices"
	"strings"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
)

const (
	pluginKind = "ConfigManagementPlugin"
	// maxEmbedding is how often YAML may be the text of a field in other YAML.
	maxEmbedding = 3
)

// MayHoldSettings reports whether SettingsIn could find anything in a file.
func MayHoldSettings(text []byte) bool {
	has := func(word string) bool { return bytes.Contains(text, []byte(word)) }
	declaresPlugin := has("generate") && (has("onfigManagementPlugin") || has("cmp:"))
	hasConfig := has("configs:") && has("cm:") || has("kustomizeBuildOptions")
	return (declaresPlugin || hasConfig) && !has("openAPIV3Schema")
}

// SettingsIn returns the plugins that a file declares, and the argocd-cm that it has Argo CD's chart
// or operator make, however deep in values or in a ConfigMap's text they lie.
func SettingsIn(file string, text []byte) []manifest.Object {
	search := settingsSearch{file: file}
	text, _ = manifest.Text(text) // What is not text declares nothing.
	search.text(text, 0)
	return search.found
}

// GeneratedSettings returns the argocd-cm that a kustomization generates, and the plugins in it.
func GeneratedSettings(file string, data map[string]any) []manifest.Object {
	search := settingsSearch{file: file}
	search.add("ConfigMap", "argocd-cm", "data", data)
	search.fields(data)
	return search.found
}

type settingsSearch struct {
	file  string
	found []manifest.Object
}

func (s *settingsSearch) add(kind, name, field string, value any) {
	content := map[string]any{"apiVersion": "v1", "kind": kind, "metadata": map[string]any{"name": name}, field: value}
	s.found = append(s.found, manifest.Object{Content: content, File: s.file})
}

func (s *settingsSearch) text(text []byte, depth int) {
	if depth <= maxEmbedding && MayHoldSettings(text) {
		documents, _ := manifest.Documents(s.file, text) // What does not parse declares nothing.
		for _, document := range documents {
			s.value(document.Value, depth)
		}
	}
}

func (s *settingsSearch) value(value any, depth int) {
	switch typed := value.(type) {
	case string:
		s.text([]byte(typed), depth+1)
	case []any:
		for _, item := range typed {
			s.value(item, depth)
		}
	case map[string]any:
		s.fields(typed)
		for _, key := range slices.Sorted(maps.Keys(typed)) {
			s.value(typed[key], depth)
		}
	}
}

func (s *settingsSearch) fields(fields map[string]any) {
	if fields["kind"] == pluginKind {
		s.add(pluginKind, manifest.String(fields, "metadata", "name"), "spec", fields["spec"])
	}
	plugins := manifest.Map(fields, "cmp", "plugins")
	for _, name := range slices.Sorted(maps.Keys(plugins)) {
		s.add(pluginKind, name, "spec", plugins[name])
	}
	// Before sidecars, argocd-cm listed them.
	listed, _ := manifest.Mapping(s.file, []byte("all:\n"+manifest.String(fields, "configManagementPlugins")))
	for _, plugin := range manifest.Maps(listed, "all") {
		s.add(pluginKind, manifest.String(plugin, "name"), "spec", plugin)
	}
	if data := manifest.Map(fields, "configs", "cm"); data != nil {
		s.add("ConfigMap", "argocd-cm", "data", data)
	}
	if options := manifest.String(fields, "kustomizeBuildOptions"); options != "" {
		s.add("ConfigMap", "argocd-cm", "data", map[string]any{"kustomize.buildOptions": options})
	}
}

// Locate works out the namespaces that Argo CD runs in: those of its settings, or else its usual one if
// any Application is there.
func (s *Server) Locate(applications []manifest.Object) {
	s.namespaces = map[string]bool{}
	for _, object := range s.own {
		if object.Namespace() != "" {
			s.namespaces[object.Namespace()] = true
		}
	}
	for _, usual := range []string{"argocd", "openshift-gitops"} {
		if slices.ContainsFunc(applications, func(o manifest.Object) bool { return o.Namespace() == usual }) {
			s.namespaces[usual] = true
		}
	}
}

// instanceName is what Argo CD calls an Application, with its namespace if that is not its own.
func (s *Server) instanceName(application manifest.Object) string {
	if namespace := application.Namespace(); namespace != "" && len(s.namespaces) > 0 && !s.namespaces[namespace] {
		return namespace + "_" + application.Name()
	}
	return application.Name()
}

// AppliesClientSide reports whether an Application sends one of its objects as plain `kubectl apply` does.
func AppliesClientSide(application, object manifest.Object) bool {
	own := strings.Split(strings.ReplaceAll(object.Annotations()[manifest.ArgoOptionsAnnotation], " ", ""), ",")
	all := slices.Concat(own, manifest.Strings(application.Content, "spec", "syncPolicy", "syncOptions"))
	isServerSide := slices.Contains(all, "ServerSideApply=true") && !slices.Contains(own, "ServerSideApply=false")
	return !isServerSide && !slices.Contains(all, "Replace=true")
}
