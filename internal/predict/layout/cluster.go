package layout

import (
	"github.com/signalbox-dev/signalbox/internal/predict/admission"
	"github.com/signalbox-dev/signalbox/internal/predict/render"
)

// Cluster is what the operator, or the user of a command, has said about a cluster.
type Cluster struct {
	// Name is empty where an environment names no cluster and there is no default.
	Name        string
	KubeVersion string
	// FeatureGates are the API server's, as its flag has them.
	FeatureGates string
	// Schemas are the catalogues that define the kinds which neither the bundle nor the render does.
	Schemas []render.Source
	// HelmVersion is that of the cluster's deployer, if it was said.
	HelmVersion render.HelmVersion
	// Deployer sends the requests of environments that name no user.
	Deployer admission.User
	// Ignored leaves the cluster's environments out of the report, and Advisory keeps them from blocking.
	Ignored, Advisory bool
	// WarnOnPods lowers the refusal of a workload's future pods to a warning.
	WarnOnPods bool
	// FailOnRebuild makes a denial of what only a cluster built from nothing would refuse.
	FailOnRebuild bool

	// RepoURL, Path, Revision and ValuesFiles say where a server reads the policies, with their placeholders.
	RepoURL, Path, Revision string
	ValuesFiles             []string
	NoPolicies              bool
	// AllowedSources are where a server may fetch from, besides the repository and the default chart.
	AllowedSources []string
	// AllowedRegistries are where a server may look images up.
	AllowedRegistries []string

	DefaultChart render.Source
	// Observability has the values that only the default chart gets.
	Observability map[string]any
	// NamespaceType starts the namespaces of the <cluster>/<env> layout; "app" if empty.
	NamespaceType string
}
