package resource

// What can become of a document.
const (
	Created    = "created"
	Configured = "configured"
	Unchanged  = "unchanged"
	Staged     = "staged"
	Deleted    = "deleted"
	DryRun     = "dry-run"
	Failed     = "failed"
)

// Result says what became of one document.
type Result struct {
	APIVersion string `json:"apiVersion,omitempty"`
	Kind       string `json:"kind,omitempty"`
	Namespace  string `json:"namespace,omitempty"`
	Name       string `json:"name"`
	// Status is created, configured, unchanged, staged, deleted, dry-run or failed.
	Status string `json:"status"`
	// Error starts with the step that refused, such as "forbidden: " or "validation: ".
	Error string `json:"error,omitempty"`
	// Approval names the Approval, in the same namespace, that a staged write waits in.
	Approval string `json:"approval,omitempty"`
}

// Results has a result for each document of a request, in order.
type Results struct {
	Results []Result `json:"results"`
}

// Ref names the resource that the result is about.
func (r Result) Ref() Ref { return Ref{Kind: r.Kind, Namespace: r.Namespace, Name: r.Name} }

// Outcome returns a result about this resource.
func (r Ref) Outcome(status string) Result {
	return Result{APIVersion: APIVersion, Kind: r.Kind, Namespace: r.Namespace, Name: r.Name, Status: status}
}
