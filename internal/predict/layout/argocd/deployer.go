package argocd

import (
	"cmp"
	"maps"
	"strings"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/predict/admission"
	"github.com/signalbox-dev/signalbox/internal/predict/deployer"
	"github.com/signalbox-dev/signalbox/internal/predict/layout/gitops"
	"github.com/signalbox-dev/signalbox/internal/predict/render"
)

// deployerSettings gathers what the repository says of how an Application is synced.
func (s *Server) deployerSettings(application manifest.Object, target destination) deployer.Settings {
	settings := deployer.Settings{Tool: deployer.ArgoCD, Declaration: application.Content}
	project := settings.Project()
	argo := deployer.Argo{Server: target.Server, ClusterName: target.Name, Config: map[string]string{}}
	for _, cluster := range s.clusters {
		if cluster.Name == target.Name || cluster.Server == target.Server {
			argo.ClusterName, argo.ProjectCluster = cluster.Name, cluster.Project == project
			// A cluster whose address nothing gives has been given one that is made up.
			if cluster.Server != "https://"+cluster.Name {
				argo.Server = cluster.Server
			}
		}
	}
	if target.Name == render.InCluster || strings.TrimSuffix(target.Server, "/") == render.InClusterServer {
		argo.Server, argo.ClusterName = render.InClusterServer, cmp.Or(argo.ClusterName, render.InCluster)
	}
	for _, object := range s.own {
		switch {
		case object.Is(Group, "AppProject") && object.Name() == project:
			argo.Projects = append(argo.Projects, object.Content)
		case isConfig(object):
			maps.Copy(argo.Config, admission.ArgoConfig(object))
		case object.Is("", "Secret") && object.Labels()[secretTypeLabel] == "repository":
			if data := gitops.Data(object); data["project"] == project {
				argo.ProjectRepositories = append(argo.ProjectRepositories, data["url"])
			}
		}
	}
	if s.Impersonation {
		argo.Config[admission.ImpersonationKey] = "true"
	}
	settings.Argo = argo
	return settings
}
