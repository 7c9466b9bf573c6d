// Package layout is the contract of the ways in which a repository declares its environments.
// A layout runs in the calling process and leaves every template to render jobs.
package layout

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/files/tree"
	"github.com/signalbox-dev/signalbox/internal/predict/admission"
	"github.com/signalbox-dev/signalbox/internal/predict/deployer"
	"github.com/signalbox-dev/signalbox/internal/predict/finding"
	"github.com/signalbox-dev/signalbox/internal/predict/render"
)

// GitOpsPrefix starts the name of a repository that deploys one application.
const GitOpsPrefix = "gitops-"

// Discover finds and renders all the environments of one commit. A check calls it for the head and
// for the base; a job that reads the same in both runs once. It returns an error only when nothing
// can be said about the repository: one environment's trouble is that environment's Err.
type Discover func(ctx context.Context, repo Repository) (Found, error)

// ErrCheckedOut is Revision's answer for a branch that Files stands for, though it is not Branch.
var ErrCheckedOut = errors.New("the branch is checked out")

// Repository is one commit of the repository being checked, and the means to render it.
type Repository struct {
	Files *tree.Tree
	// Trusted is where settings that a change must not alter for itself are read: the base commit,
	// or Files where there is none.
	Trusted *tree.Tree
	// Name is the repository's, where known. App is that name less "gitops-", unless the user gave one.
	Name, App string
	// URL and Branch, where known, are the repository and the branch that the change is for.
	// A source that names them means Files.
	URL, Branch string
	// Revision, if set, returns another branch, tag or commit of this repository, or an error that is
	// fs.ErrNotExist. Sources is asked for those that it does not have.
	Revision func(ctx context.Context, name string) (*tree.Tree, error)
	// AppConfig, if set, returns the cicd.yaml of the application's own repository, or an error that
	// is fs.ErrNotExist.
	AppConfig func(ctx context.Context) ([]byte, error)
	// Cluster describes a cluster by name; "" is the one for environments that name none.
	Cluster func(name string) Cluster
	Runner  render.Runner
	// Sources, if set, returns what fetches for a cluster's environments.
	Sources func(cluster string) render.Sources
	// Images, if set, returns those of a cluster's deployers that its snapshot names.
	Images func(cluster string) string
	// ServedAPIs, if set, lists a cluster's API versions and kinds.
	ServedAPIs func(cluster string) []string
	// Defers, if set, reports whether an environment that has read its values need not render its chart.
	Defers func(environment *Environment, request render.HelmRequest) bool
}

// Scope returns the scope of a job that reads files for a cluster.
func (r Repository) Scope(files *tree.Tree, cluster string) render.Scope {
	scope := render.Scope{Files: files}
	if r.Sources != nil {
		scope.Sources = r.Sources(cluster)
	}
	if r.ServedAPIs != nil {
		scope.ServedAPIs = func(context.Context) ([]string, error) { return r.ServedAPIs(cluster), nil }
	}
	return scope
}

// Found is what a commit declares.
type Found struct {
	Environments []Environment
	// Secrets are those that the files of deferred environments spell out.
	Secrets []manifest.Object
	// Clusters are those that the environments name, ignored or not.
	Clusters []string
	// Notes say what was left out on purpose, and why.
	Notes []string
	// OnceMerged is what is wrong with settings that will apply only after the change.
	OnceMerged error
}

// Environment is one unit that a deployer renders and sends to a cluster.
type Environment struct {
	// Name is unique in its commit, and pairs the environment with itself in another.
	Name string
	// Key, if set, pairs it before Name does: a name grows when another environment comes to share it.
	Key     string
	Cluster string
	// Namespace is for namespaced objects that name none.
	Namespace string
	// Unplaced, if set, is why the deployer refuses such an object when Namespace is empty.
	Unplaced string
	// User is the deployer; the zero value is Argo CD's.
	User admission.User
	// Deployer says how the objects are sent.
	Deployer deployer.Settings
	// Upgraded, if set, is how a HelmRelease renders for an upgrade, where that differs from an install.
	Upgraded *Upgrade
	// Objects are as the deployer sends them. Their File is a path of Files, or empty.
	Objects  []manifest.Object
	Warnings []finding.Finding
	// Objections are what a deployer, or its CRD, has against an object: they are mostly
	// to the environment's declaration and its sources.
	Objections []finding.Finding
	// Notes join the report's if the environment is checked.
	Notes []string
	// File declares the environment, and ValuesFiles feed its templates, weakest first.
	// Findings are traced to them.
	File        string
	ValuesFiles []string
	// Reads are those of Files that rendering made, up to any failure. An environment is checked when
	// they give other answers on the base, or when anything else here differs from the base's; so
	// they need not include what only led to the environment's declaration.
	Reads tree.Reads
	// Inputs are the declaration and the objects that it refers to, such as a Secret with values.
	Inputs []manifest.Object
	// Definition sums up the declaration and the objects that it refers to, which are not among the
	// reads since one file may hold many.
	Definition string
	// Err says why the environment could not be rendered.
	Err error
	// Broken says that it failed although every source that it asked for was at hand.
	Broken bool
	// Installation tells apart the ways to install the same thing, such as overlays that no deployer
	// names. Only environments of one installation are reported for owning the same object.
	Installation string
	// Neighbours are the Namespaces and CRDs that Objects need and other environments deploy.
	Neighbours []manifest.Object
	// StandIns are the fields of Objects that rest on a value which only the cluster knows.
	StandIns []StandIn
	// Provided has each source, ConfigMap and Secret that the declaration requires, as "Kind namespace/name".
	Provided map[string]Provision
	// MakesNamespace says that the first object is a Namespace that is sent only where it is missing.
	MakesNamespace bool
	// Parents are the keys of what led to the environment's declaration.
	Parents []string
	// Inferred says that no deployer names the environment; it is one because nothing else uses its files.
	Inferred bool
	// Undeployed says that the repository declares what it deploys, and that this is no part of it.
	Undeployed bool
	// Deferred says that it was not rendered, since the change can neither alter nor need it.
	Deferred bool
}

// Failure says why a deployer that is set up as by default would not render the environment.
func (e Environment) Failure() error {
	if at := slices.IndexFunc(e.Warnings, finding.Finding.IsTrouble); e.Err == nil && at >= 0 {
		return fmt.Errorf("%s: %s", e.Warnings[at].File, e.Warnings[at].Message)
	}
	return e.Err
}

// Provision is how the repository provides something that a declaration requires.
type Provision struct {
	// Own says that it is one of the environment's own objects.
	Found, Own bool
	// Elsewhere is the namespace of a namesake, for one that is not found.
	Elsewhere string
}

// Doubt lowers the refusal of an object to Result, for a reason.
type Doubt struct {
	Result finding.Result
	Reason string
}
