package admission

import "github.com/signalbox-dev/signalbox/internal/files/manifest"

// Sync makes of a batch the steps of a deployer, run in order on a cluster that keeps what it admits.
type Sync struct {
	Plan
	// Neighbours are the objects of the cluster's other environments that the batch needs.
	Neighbours []Neighbour `json:"neighbours,omitempty"`
	// Rebuild starts from a cluster that lacks the batch's Previous, even where the bundle has copies.
	Rebuild bool `json:"rebuild,omitempty"`
	// Partial says that a new environment of the cluster did not render, so it may bring anything.
	Partial bool `json:"partial,omitempty"`
}

// Plan is what a deployer would do.
type Plan struct {
	Stages []Stage `json:"stages,omitempty"`
	// Namespaces are taken to exist, since the deployer makes them or could not run without them.
	Namespaces []string `json:"namespaces,omitempty"`
	// Tenant says that the sender is an account with no more rights than it has been given.
	Tenant bool `json:"tenant,omitempty"`
	// Reconciles says that the deployer goes on sending every object, changed or not.
	Reconciles bool `json:"reconciles,omitempty"`
}

// Stage is steps that a deployer takes together, such as a wave.
type Stage struct {
	Name  string `json:"name"`
	Steps []Step `json:"steps"`
	// DryRun says that nothing is sent until every step has passed by itself.
	DryRun bool `json:"dryRun,omitempty"`
	// Retries says that a refusal holds up no other step of the stage, and is tried again.
	Retries bool `json:"retries,omitempty"`
	// Waits says that nothing follows until the pods of all steps so far run.
	Waits bool `json:"waits,omitempty"`
	// Cure says how to have an object sent in time for this stage.
	Cure string `json:"cure,omitempty"`
}

// Verb is what a step does with its object.
type Verb string

// The verbs of steps.
const (
	// Resolve only asks whether the kind is served.
	Resolve Verb = "resolve"
	// Compare asks whether an object that exists fits its kind's schema as it is now, and DryRun whether it
	// could be applied now. Neither keeps anything.
	Compare Verb = "compare"
	DryRun  Verb = "dry-run"
	// Patch applies the object, and creates it if it is missing.
	Patch Verb = "patch"
	// Replace overwrites the object, and creates it if it is missing.
	Replace Verb = "replace"
	// Create is refused if the object exists, and Ensure then does nothing.
	Create Verb = "create"
	Ensure Verb = "ensure"
	// Recreate first deletes the object, if it exists.
	Recreate Verb = "recreate"
	Delete   Verb = "delete"
	// Try judges a create that is no part of this sync, and keeps nothing.
	Try Verb = "try"
)

// OnlyAsks reports whether the verb changes nothing on the cluster.
func (v Verb) OnlyAsks() bool { return v == Resolve || v == Compare || v == DryRun || v == Try }

// NoObject is the index of an object that is not among a batch's.
const NoObject = -1

// Step is what a deployer does with one object.
type Step struct {
	Verb Verb `json:"verb"`
	// Object is an index of the batch's Objects, or NoObject.
	Object int `json:"object"`
	// Sent, if set, is the object as it is sent.
	Sent  *manifest.Object `json:"sent,omitempty"`
	Apply Apply            `json:"apply,omitempty"`
	// OnlyIfChanged sends nothing for an object that is as it was last sent.
	OnlyIfChanged bool `json:"onlyIfChanged,omitempty"`
	// Force deletes and creates an object whose update is invalid. Cost, if set, is what else that does.
	Force bool   `json:"force,omitempty"`
	Cost  string `json:"cost,omitempty"`
	// Adopts says that the deployed object was written in another way, so that a field which is left out stays.
	Adopts bool `json:"adopts,omitempty"`
	// Await, if set, is how the next stage that waits tells whether the step is done.
	Await Await `json:"await,omitempty"`
	// ReadsNamespace says that the sender first gets the object's Namespace, changed or not.
	ReadsNamespace bool `json:"readsNamespace,omitempty"`
	// Normalize passes a built-in kind through its Go type first, as a Flux Kustomization does.
	Normalize bool `json:"normalize,omitempty"`
	// Withheld says of a Try that the object is new, and that nothing else will send it.
	Withheld bool `json:"withheld,omitempty"`
	// Doubt, if set, is why the merge may not lead to this step. Its refusal is then a warning.
	Doubt string `json:"doubt,omitempty"`
}

// Await is a way to tell whether an object is ready.
type Await string

// Argo CD has checks of its own, as had Helm 3. Flux and Helm 4 use kstatus.
const (
	ArgoHealth    Await = "argo"
	HelmReadiness Await = "helm3"
	KStatus       Await = "kstatus"
)

// Order says when another environment is synced, as seen from the one that is judged.
type Order string

// The orders. Without one, the two run side by side, and retries wait for the other's objects.
const (
	// Earlier is an environment that this one depends on.
	Earlier Order = "earlier"
	// Child is an environment that this one declares.
	Child Order = "child"
	// Later is an environment that depends on this one.
	Later Order = "later"
)

// Neighbour is an object of another environment on the same cluster.
type Neighbour struct {
	Key         Key    `json:"key"`
	Environment string `json:"environment,omitempty"`
	Order       Order  `json:"order,omitempty"`
	// Tool is the deployer of Before.
	Tool string `json:"tool,omitempty"`
	// Before and After are the object on either side of the change; one may be nil.
	Before *manifest.Object `json:"before,omitempty"`
	After  *manifest.Object `json:"after,omitempty"`
	// Pruned says that the deployer deletes the object, which has no After.
	Pruned bool `json:"pruned,omitempty"`
	// Incidental marks a Namespace that a deployer makes on the side, and nobody owns.
	Incidental bool `json:"incidental,omitempty"`
}

// TakesOver reports whether the neighbour keeps its object on the cluster when this environment drops it.
// One that waits for this environment comes too late to keep it from being pruned.
func (n Neighbour) TakesOver() bool {
	return n.After != nil && n.Environment != "" && !n.Incidental && (n.Order != Later || n.Before != nil)
}

// StageResult is a stage as it would go. Its JSON is a public interface.
type StageResult struct {
	Name  string       `json:"name"`
	Steps []StepResult `json:"steps,omitempty"`
	// Unchanged counts the steps that change nothing, and More those that a long list leaves out.
	Unchanged int `json:"unchanged,omitempty"`
	More      int `json:"more,omitempty"`
}

// StepResult is a step as it would go.
type StepResult struct {
	// Verb is create, patch, replace, recreate, delete or resolve.
	Verb      Verb   `json:"verb"`
	Resource  string `json:"resource"`
	Namespace string `json:"namespace,omitempty"`
	// Failed says that the step is refused, or that the pods which it leads to do not come.
	Failed bool `json:"failed,omitempty"`
}
