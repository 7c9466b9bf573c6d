package deployer

// Tool is a deployer. The zero value stands for an environment that none names.
type Tool string

// The deployers.
const (
	ArgoCD        Tool = "Argo CD"
	Kustomization Tool = "Flux Kustomization"
	HelmRelease   Tool = "Flux HelmRelease"
)

// Settings are what a layout knows of how an environment is deployed. They hold no positions in files,
// so that equal settings deploy alike.
type Settings struct {
	Tool Tool
	// Declaration is the Application, Kustomization or HelmRelease. Argo CD has none in a layout that
	// only implies its Applications, and its options are then not known.
	Declaration map[string]any
	Argo        Argo
	Helm        Helm
	// Skipped are objects that the source holds and the deployer is told to leave alone.
	Skipped []map[string]any
	// Tenant says that Flux acts as a service account, and not as its controller.
	Tenant bool
}

// Argo is what Argo CD's own settings in the repository say about an Application.
type Argo struct {
	// Server and ClusterName are those of the destination, where they are known.
	Server, ClusterName string
	// Projects are the AppProjects of the Application's project's name, as files have them.
	Projects []map[string]any
	// ProjectRepositories and ProjectCluster are what Secrets add to that project.
	ProjectRepositories []string
	ProjectCluster      bool
	// Config holds the entries of argocd-cm that admission.ArgoConfig keeps.
	Config map[string]string
}

// Helm is what rendering a HelmRelease has shown.
type Helm struct {
	// Release is the release's namespace and name. If it changes, the old one is uninstalled.
	Release string
	// Chart, Version and Digest are the chart's, and Inputs sums up the values and post-renderers.
	Chart, Version, Digest, Inputs string
	// ByVersion says that Flux packs the chart anew only when its version changes, and ByRevision at each commit.
	ByVersion, ByRevision bool
	// Commit stands for the commit in the version of a chart that is packed at each.
	Commit string
	// CRDs names those in the chart's crds directories.
	CRDs []string
	// LookedUp has the Kind/name of each object that the chart asked the cluster for.
	LookedUp []string
	// RecordBytes is the size of the release in its Secret, if it may be near the limit.
	RecordBytes int
	// ClientSide says that the controller installs client-side unless told otherwise.
	ClientSide bool
}
