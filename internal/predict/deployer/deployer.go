// Package deployer turns an environment's base and head into the steps that Argo CD or Flux would take.
// Order, hooks, waves, pruning, ownership and retries are decided here, by pure functions.
package deployer

import (
	"slices"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/predict/admission"
	"github.com/signalbox-dev/signalbox/internal/predict/finding"
)

// Release is one side of a change to an environment.
type Release struct {
	Settings
	Objects []manifest.Object
	// Namespace is for namespaced objects that name none.
	Namespace string
	// MakesNamespace says that the first object is a Namespace that is sent only where it is missing.
	MakesNamespace bool
}

// Change is all that a sync depends on. Base is nil for a new environment, and Head for a removed one.
type Change struct {
	Base, Head *Release
	Surroundings
}

// Surroundings are what an environment needs to know of the others, and of the bundle.
type Surroundings struct {
	Neighbours []admission.Neighbour
	Scopes     admission.Scopes
	// Live are the namesakes of the head's objects in the bundle.
	Live []manifest.Object
	// Projects are the versions of an Application's AppProject, of which the cluster has one.
	Projects []map[string]any
	// PresetProjects are those of the default project as they are if applied over the one that Argo CD makes.
	PresetProjects []map[string]any
	// ProjectAbsent, if set, is why it has none.
	ProjectAbsent string
	// ArgoConfig is that of the bundle.
	ArgoConfig map[string]string
	// Absent are the targets of dependsOn that no environment is.
	Absent []Absence
	// Cycle names the environments by which this one waits for itself.
	Cycle []string
}

// Absence is a target of dependsOn that the repository does not declare.
type Absence struct {
	Key admission.Key
	// Why is empty if the cluster may have it all the same.
	Why string
}

// Sync is what a deployer would do with a change.
type Sync struct {
	admission.Plan
	// User, if set, is the account that the deployer acts as.
	User admission.User
	// Deployed are the objects that the base has left on the cluster.
	Deployed   []manifest.Object
	Objections []Objection
}

// Objection is what a deployer itself has against a change.
type Objection struct {
	finding.Finding
	// Object is an index of the head's objects, or admission.NoObject.
	Object int
	// Scope, if set, is the one that the object's kind must have for the objection to hold.
	Scope Scope
}

// Scope is that of a kind, which only a cluster knows for sure.
type Scope string

// The scopes.
const (
	Namespaced  Scope = "namespaced"
	ClusterWide Scope = "cluster-wide"
)

// tool is the decisions of one deployer.
type tool struct {
	// sync adds the steps for a head.
	sync func(*planner)
	// leaves reports whether an object is still there once its release has been deployed.
	leaves func(Release, manifest.Object) bool
	// prunes reports whether an object of the base is sure to be deleted once the head, which may be
	// nil, lacks it.
	prunes func(base Release, head *Release, object manifest.Object) bool
}

func toolOf(name Tool) tool {
	always := func(Release, manifest.Object) bool { return true }
	switch name {
	case ArgoCD:
		return tool{syncApplication, argoLeaves, argoPrunes}
	case Kustomization:
		return tool{syncKustomization, always, fluxPrunes}
	case HelmRelease:
		return tool{syncHelmRelease, helmLeaves, helmPrunes}
	}
	return tool{syncPlain, plainLeaves, func(Release, *Release, manifest.Object) bool { return false }}
}

// Plan returns what the deployer would do.
func Plan(change Change) Sync {
	p := newPlanner(change)
	if change.Head == nil {
		p.stage(admission.Stage{Name: "delete", Steps: p.deletions(), Retries: true})
		return p.Sync
	}
	if namespace := change.Head.declaration().Namespace(); namespace != "" {
		p.Namespaces = append(p.Namespaces, namespace)
	}
	p.Tenant = change.Head.Tenant
	toolOf(change.Head.Tool).sync(p)
	p.opposeDependencies()
	return p.Sync
}

// Leaves reports whether one of a release's objects stays on the cluster, as most hooks do not.
func (r Release) Leaves(object manifest.Object) bool { return toolOf(r.Tool).leaves(r, object) }

// Deployed returns the objects that a release leaves on the cluster under names that are known.
func (r Release) Deployed() []manifest.Object {
	return slices.DeleteFunc(slices.Clone(r.Objects), func(object manifest.Object) bool {
		return manifest.String(object.Content, "metadata", "name") == "" || !r.Leaves(object)
	})
}

// Prunes reports whether one of a base's objects is sure to be deleted once the head lacks it. Without
// a head, it is the environment's declaration that is deleted.
func (r Release) Prunes(head *Release, object manifest.Object) bool {
	if r.IsIncidental(object) || head != nil && head.Tool != r.Tool {
		return false
	}
	return toolOf(r.Tool).prunes(r, head, object)
}

// IsIncidental reports whether an object is the Namespace that the deployer makes on the side.
func (r Release) IsIncidental(object manifest.Object) bool {
	if object.File != "" || !object.Is("", "Namespace") || object.Name() != r.Namespace {
		return false
	}
	isManaged := manifest.Field(r.Declaration, "spec", "syncPolicy", "managedNamespaceMetadata") != nil
	return r.MakesNamespace || isManaged && annotation(object, manifest.ArgoOptionsAnnotation) != ""
}

func (r Release) declaration() manifest.Object { return manifest.Object{Content: r.Declaration} }

func (r Release) spec(path ...string) any {
	return manifest.Field(manifest.Map(r.Declaration, "spec"), path...)
}
