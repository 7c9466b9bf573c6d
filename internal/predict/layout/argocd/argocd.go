// Package argocd renders Applications and ApplicationSets as Argo CD does.
package argocd

import (
	"cmp"
	"net/url"
	"slices"
	"strings"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/predict/layout/gitops"
	"github.com/signalbox-dev/signalbox/internal/predict/layout/settings"
	"github.com/signalbox-dev/signalbox/internal/predict/render"
)

// Group is the API group of Argo CD's kinds.
const Group = "argoproj.io"

const secretTypeLabel = "argocd.argoproj.io/secret-type"

// IsApplication reports whether an object is an Application.
func IsApplication(object manifest.Object) bool { return object.Is(Group, "Application") }

// IsApplicationSet reports whether an object is an ApplicationSet.
func IsApplicationSet(object manifest.Object) bool { return object.Is(Group, "ApplicationSet") }

// Configures reports whether an object is a setting of Argo CD itself.
func Configures(object manifest.Object) bool {
	isRegistration := object.Is("", "Secret") && object.Labels()[secretTypeLabel] != ""
	return object.Is(Group, "AppProject") || isConfig(object) || isRegistration
}

func isConfig(object manifest.Object) bool {
	return object.Is("", "ConfigMap") && object.Name() == "argocd-cm"
}

// Sources returns the sources that an Application or a set's template names, each with a path that
// tells where in its repository it is.
func Sources(object manifest.Object) []render.Source {
	fields := manifest.Map(object.Content, "spec")
	if IsApplicationSet(object) {
		fields = manifest.Map(fields, "template", "spec")
	}
	var s spec
	_ = manifest.Decode(fields, &s) // Rendering reports what is wrong with it.
	var sources []render.Source
	for _, each := range s.sources() {
		if each.Path == "" && each.Ref != "" {
			each.Path = s.firstUseOf(each.Ref)
		}
		if fixed, _, templated := strings.Cut(each.Path, "{{"); templated {
			each.Path = fixed[:strings.LastIndexByte(fixed, '/')+1]
		}
		sources = append(sources, each.Source)
	}
	return sources
}

// Server is one Argo CD, as far as a repository and its settings tell.
type Server struct {
	settings.ArgoCD
	clusters []render.ArgoCluster
	// own are the objects that Configures picks, and those of SettingsIn.
	own []manifest.Object
	// namespaces are those that it runs in, if that is known.
	namespaces map[string]bool
}

// NewServer reads Argo CD's own settings from the objects that Configures picks. The repository's
// settings come first.
func NewServer(s settings.Settings, objects []manifest.Object) *Server {
	server := &Server{ArgoCD: s.ArgoCD, own: objects}
	for name, cluster := range s.Clusters {
		server.clusters = append(server.clusters, render.ArgoCluster{
			Name: name, Server: cmp.Or(cluster.Server, "https://"+name),
			Labels: cluster.Labels, Annotations: cluster.Annotations,
		})
	}
	for _, object := range objects {
		switch data := gitops.Data(object); {
		case isConfig(object):
			server.TrackingMethod = cmp.Or(server.TrackingMethod, data["application.resourceTrackingMethod"])
			server.InstanceLabelKey = cmp.Or(server.InstanceLabelKey, data["application.instanceLabelKey"])
			unrestricted := strings.Contains(data["kustomize.buildOptions"], "LoadRestrictionsNone")
			server.UnrestrictedKustomize = server.UnrestrictedKustomize || unrestricted
		case object.Labels()[secretTypeLabel] == "cluster":
			server.addCluster(object, data)
		}
	}
	slices.SortFunc(server.clusters, func(a, b render.ArgoCluster) int { return cmp.Compare(a.Name, b.Name) })
	return server
}

func (s *Server) addCluster(secret manifest.Object, data map[string]string) {
	cluster := render.ArgoCluster{
		Name: data["name"], Server: data["server"], Project: data["project"],
		Labels: secret.Labels(), Annotations: secret.Annotations(),
	}
	if !strings.Contains(cluster.Server, "://") {
		// Its data is encrypted, or filled in elsewhere.
		cluster.Name, cluster.Server = secret.Name(), "https://"+secret.Name()
	}
	cluster.Name = cmp.Or(cluster.Name, secret.Name())
	if !slices.ContainsFunc(s.clusters, func(known render.ArgoCluster) bool { return known.Name == cluster.Name }) {
		s.clusters = append(s.clusters, cluster)
	}
}

// Destination names the cluster that an Application deploys to, or is "" for the one it is applied to.
func (s *Server) Destination(application manifest.Object) string {
	name := manifest.String(application.Content, "spec", "destination", "name")
	address := strings.TrimSuffix(manifest.String(application.Content, "spec", "destination", "server"), "/")
	for _, cluster := range s.clusters {
		if name == "" && strings.TrimSuffix(cluster.Server, "/") == address {
			name = cluster.Name
		}
	}
	parsed, err := url.Parse(address)
	if name == "" && err == nil && !strings.HasPrefix(parsed.Hostname(), "kubernetes.default") {
		return parsed.Hostname()
	}
	if name == render.InCluster {
		return ""
	}
	return name
}
