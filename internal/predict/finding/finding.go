// Package finding holds the one type for what a check has to say, from the stage that finds it to the report.
package finding

// Finding is one thing that a renderer, a deployer or a cluster has to say. Its JSON is a public interface.
type Finding struct {
	Result Result `json:"result"`
	// Policy is "Kind/name" for a policy, or the name of a built-in stage such as "PodSecurity".
	Policy string `json:"policy"`
	Rule   string `json:"rule"`
	// Resource is "Kind/name", or empty if the finding is about no single object.
	Resource  string    `json:"resource"`
	Message   string    `json:"message"`
	Namespace string    `json:"namespace,omitempty"`
	Operation Operation `json:"operation,omitempty"`
	Status    Status    `json:"status,omitempty"`
	// Step names the stage of the sync that is refused, such as "PreSync wave 0".
	Step string `json:"step,omitempty"`
	// Rebuild marks what only a cluster built from nothing would refuse.
	Rebuild bool `json:"rebuild,omitempty"`
	// Field is the path at fault, such as spec.containers[0].image, until it is traced to File and Line.
	Field string `json:"field,omitempty"`
	// Read is, until then, the field that makes a CEL expression fail, such as spec.containers.name=app.image, or
	// WholeObject. It decides only where the finding is shown.
	Read string `json:"read,omitempty"`
	// File and Line are in the repository being checked, where the cause can be traced.
	File string `json:"file,omitempty"`
	Line int    `json:"line,omitempty"`
}

// WholeObject is the Read of an expression that fails for no one field.
const WholeObject = "."

// Result says what a finding means for the release.
type Result string

// The results, from worst to mildest.
const (
	// Error is our trouble or a broken input, and no verdict.
	Error Result = "error"
	// Deny means that the cluster would refuse.
	Deny Result = "deny"
	// Undecided needs something that only a live cluster or a registry knows.
	Undecided Result = "undecided"
	// Warn is admitted, with an audit entry or a warning.
	Warn Result = "warn"
)

// Operation is the request that a finding came from.
type Operation string

// The requests that are judged for an object.
const (
	Create Operation = "create"
	Update Operation = "update"
	Delete Operation = "delete"
	// CreatePod is a request that a workload's controllers would send afterwards, for its pods.
	CreatePod Operation = "pod"
)

// Status compares a finding with the base commit; it is empty where there is no base.
type Status string

// The statuses of a finding.
const (
	New      Status = "new"
	Existing Status = "existing"
	Fixed    Status = "fixed"
)

// The stages around admission: the Policy of what they find.
const (
	StageInput    = "input"
	StageLayout   = "layout"
	StageRender   = "render"
	StageBundle   = "bundle"
	StageEngine   = "engine"
	StageDeployer = "Deployer"
)

// Trouble says that a stage failed, so that nothing was judged.
func Trouble(stage string, err error) Finding {
	return Finding{Result: Error, Policy: stage, Message: err.Error()}
}

// At returns the finding with its cause at a line of a file; either may be unknown.
func (f Finding) At(file string, line int) Finding {
	f.File, f.Line = file, line
	return f
}

// IsTrouble reports whether a whole stage failed, and not the judging of one object.
func (f Finding) IsTrouble() bool { return f.Result == Error && f.Resource == "" }

// Repeats reports whether two findings say the same of the same object, wherever it is written.
func (f Finding) Repeats(other Finding) bool {
	return f.Message == other.Message && f.Resource == other.Resource
}

// Doubted lowers a denial to a warning, and gives the reason if there is one.
func (f Finding) Doubted(reason string) Finding {
	if f.Result == Deny {
		if f.Result = Warn; reason != "" {
			f.Message += " (" + reason + ")"
		}
	}
	return f
}
