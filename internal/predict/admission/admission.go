// Package admission is the contract of the engine that answers as a Kubernetes cluster would.
// It holds values only, so it links in no time; package cluster below it is the engine.
package admission

import (
	"context"
	"slices"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/predict/finding"
)

// Compile builds a Judge from a cluster's API server, as DescribeAPIServer words it, and its
// bundled objects. Feature gates are process-wide, so one process serves one minor version.
// It fails, naming the file and the policy, if a bundled object is one that no cluster could hold.
type Compile func(ctx context.Context, kubeVersion string, bundled []manifest.Object) (Judge, error)

// Judge answers for one cluster. It is safe for concurrent use and never calls out.
type Judge interface {
	// Judge does not change the batch's objects. Trouble is a finding with result Error.
	Judge(ctx context.Context, batch Batch) Outcome
	// APIVersions lists what the cluster serves, as "group/version" and "group/version/Kind".
	APIVersions() []string
}

// User is who sends the requests. The groups that impersonation adds are added by the engine.
type User struct {
	Name   string   `json:"name,omitempty"`
	Groups []string `json:"groups,omitempty"`
}

// RuleUnknownKind is that of an undecided finding about a custom kind with no definition.
const RuleUnknownKind = "api"

// DefaultUser sends the requests when a batch names nobody.
const DefaultUser = "system:serviceaccount:argocd:argocd-application-controller"

// Apply says how an object is sent. If it is empty, a create is a plain one, and an update is a three-way
// patch that keeps no copy of the object.
type Apply string

// The ways to apply.
const (
	// ClientSide is plain `kubectl apply`.
	ClientSide Apply = "client-side"
	// ServerSide creates by server-side apply too.
	ServerSide Apply = "server-side"
)

// Batch is what one environment sends to the cluster. With the bundle, it is all that the answer depends on.
type Batch struct {
	Objects []manifest.Object `json:"objects"`
	// Previous is what the cluster holds already of the environment.
	Previous []manifest.Object `json:"previous,omitempty"`
	// Sync has the steps in which the objects are sent. Without it, each is judged by itself: as an
	// update if it has a namesake in Previous, and else as a create.
	Sync *Sync `json:"sync,omitempty"`
	// Schemas are CRDs for kinds that neither the cluster nor the render defines. They are not in the cluster.
	Schemas []manifest.Object `json:"schemas,omitempty"`
	// Namespace is for namespaced objects that name none; "default" if empty.
	Namespace string `json:"namespace,omitempty"`
	User      User   `json:"user"`
	// WarnOnPods lowers the refusal of a workload's future pods from a denial to a warning.
	WarnOnPods bool `json:"warnOnPods,omitempty"`
	// Replies are what registries have said to the Asks of earlier outcomes.
	Replies []Reply `json:"replies,omitempty"`
}

// Outcome is the cluster's answer to a batch.
type Outcome struct {
	// Resources has one entry for each of the batch's objects, in order.
	Resources []Resource `json:"resources"`
	// ByObject has the findings about each, in the same order.
	ByObject [][]finding.Finding `json:"byObject"`
	// Findings are about the cluster or the batch as a whole.
	Findings []finding.Finding `json:"findings"`
	// Stages are those of the batch's sync, as they would go.
	Stages []StageResult `json:"stages,omitempty"`
	// Pulls are the images that a sync adds to pods.
	Pulls []Pull `json:"pulls,omitempty"`
	// Asks are what policies would ask of registries. Without the replies, their rules are undecided.
	Asks []Question `json:"asks,omitempty"`
}

// All returns every finding, those about no single object first.
func (o Outcome) All() []finding.Finding {
	return slices.Concat(o.Findings, slices.Concat(o.ByObject...))
}

// Resource is the answer to one object.
type Resource struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Namespace  string `json:"namespace,omitempty"`
	Name       string `json:"name"`
	// Admitted is nil where it cannot be known offline.
	Admitted *bool `json:"admitted"`
}
