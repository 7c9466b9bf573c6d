package admission

import "github.com/signalbox-dev/signalbox/internal/files/manifest"

// The entries of argocd-cm that bear on a sync.
const (
	ImpersonationKey  = "application.sync.impersonation.enabled"
	EnforcementKey    = "application.sync.impersonation.enforced"
	GlobalProjectsKey = "globalProjects"
)

// ArgoConfig returns the entries of argocd-cm that bear on a sync, and nil for any other object.
func ArgoConfig(object manifest.Object) map[string]string {
	if !object.Is("", "ConfigMap") || object.Name() != "argocd-cm" {
		return nil
	}
	config := map[string]string{}
	for _, key := range []string{ImpersonationKey, EnforcementKey, GlobalProjectsKey} {
		if value := manifest.String(object.Content, "data", key); value != "" {
			config[key] = value
		}
	}
	return config
}

// OnlyArgoConfig returns argocd-cm with no other entries, since those may hold passwords.
func OnlyArgoConfig(object manifest.Object) manifest.Object {
	data := map[string]any{}
	for key, value := range ArgoConfig(object) {
		data[key] = value
	}
	object.Content = map[string]any{
		"apiVersion": object.APIVersion(), "kind": object.Kind(), "data": data,
		"metadata": map[string]any{"name": object.Name(), "namespace": object.Namespace()},
	}
	return object
}
