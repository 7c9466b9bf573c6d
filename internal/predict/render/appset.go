package render

// ApplicationSet generates the Applications of an Argo CD ApplicationSet. Its git generators read
// through the scope's Sources, which are given as Path the directory that a pattern starts in.
const ApplicationSet Job[ApplicationSetRequest, ApplicationSetOutput] = "applicationset"

// ApplicationSetRequest is one ApplicationSet and what its controller knows.
type ApplicationSetRequest struct {
	Spec map[string]any `json:"spec"`
	// Clusters are those that Argo CD has a Secret for.
	Clusters []ArgoCluster `json:"clusters,omitempty"`
	// StrictGlobs keeps the * of a git generator's files within one directory.
	StrictGlobs bool `json:"strictGlobs,omitempty"`
}

// ArgoCluster is a cluster that Argo CD deploys to.
type ArgoCluster struct {
	Name        string            `json:"name"`
	Server      string            `json:"server,omitempty"`
	Project     string            `json:"project,omitempty"`
	Labels      map[string]string `json:"labels,omitempty"`
	Annotations map[string]string `json:"annotations,omitempty"`
}

// The name and address of the cluster that Argo CD runs in.
const (
	InCluster       = "in-cluster"
	InClusterServer = "https://kubernetes.default.svc"
)

// ApplicationSetOutput is what could be generated, and what could not.
type ApplicationSetOutput struct {
	// Applications each have metadata and a spec.
	Applications []map[string]any `json:"applications,omitempty"`
	// Problems has one entry for each generator that failed, and Unknown for each that yields nothing offline.
	Problems []string `json:"problems,omitempty"`
	Unknown  []string `json:"unknown,omitempty"`
	// Possible are the specs of the Applications that such generators may yield, with a * for what is not known.
	Possible []map[string]any `json:"possible,omitempty"`
	// Matched are the paths that git generators matched, excluded ones too.
	Matched []Source `json:"matched,omitempty"`
	// GuessedClusters says that a generator asked for all clusters, and only the local one is known.
	GuessedClusters bool `json:"guessedClusters,omitempty"`
}
