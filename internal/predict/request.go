package predict

import (
	"context"

	"github.com/signalbox-dev/signalbox/internal/files/tree"
	"github.com/signalbox-dev/signalbox/internal/predict/admission"
	"github.com/signalbox-dev/signalbox/internal/predict/bundle"
	"github.com/signalbox-dev/signalbox/internal/predict/images"
	"github.com/signalbox-dev/signalbox/internal/predict/layout"
	"github.com/signalbox-dev/signalbox/internal/predict/render"
)

// Request is one change, or one commit, to check. The CLI and the App differ only in how they fill it.
type Request struct {
	Change
	// Sources, if set, reaches what lies outside the change.
	Sources Sources
	// Clusters, if set, says what they are. Without it, only what is built into Kubernetes applies.
	Clusters Clusters
	// Registries, if set, looks up images.
	Registries images.Registries
	// User, if set, sends every request, whoever the deployer is.
	User admission.User
	// Strict makes what is undecided an error.
	Strict bool
}

// Sources reaches what a change refers to and does not hold. What is absent is fs.ErrNotExist.
type Sources interface {
	// For returns what fetches charts and other repositories for a cluster's environments.
	For(cluster string) render.Sources
	// Revision returns another branch, tag or commit of the change's repository.
	Revision(ctx context.Context, name string) (*tree.Tree, error)
	// AppConfig returns the cicd.yaml of the application's own repository.
	AppConfig(ctx context.Context) ([]byte, error)
}

// Clusters describes clusters by name; "" is that of environments that name none.
// A check asks once for each cluster that matters.
type Clusters interface {
	Settings(ctx context.Context, name string) layout.Cluster
	Policies(ctx context.Context, name string) (bundle.Bundle, error)
}

// LoadPolicies supplies a cluster's bundle.
type LoadPolicies func(ctx context.Context, cluster string) (bundle.Bundle, error)

// Alike are clusters that share their settings.
type Alike struct {
	layout.Cluster
	// Load, if set, supplies their policies.
	Load LoadPolicies
}

// Settings implements Clusters.
func (a Alike) Settings(context.Context, string) layout.Cluster { return a.Cluster }

// Policies implements Clusters.
func (a Alike) Policies(ctx context.Context, name string) (bundle.Bundle, error) {
	if a.Load == nil {
		return bundle.Bundle{}, nil
	}
	return a.Load(ctx, name)
}

// WithPolicies returns the same clusters under other policies.
func WithPolicies(clusters Clusters, load LoadPolicies) Clusters { return reloaded{clusters, load} }

type reloaded struct {
	Clusters
	load LoadPolicies
}

func (r reloaded) Policies(ctx context.Context, name string) (bundle.Bundle, error) {
	return r.load(ctx, name)
}

// Only returns the same clusters, of which those that are not picked are ignored.
func Only(clusters Clusters, picks func(name string) bool) Clusters { return picked{clusters, picks} }

type picked struct {
	Clusters
	picks func(name string) bool
}

func (p picked) Settings(ctx context.Context, name string) layout.Cluster {
	settings := p.Clusters.Settings(ctx, name)
	settings.Ignored = settings.Ignored || !p.picks(name)
	return settings
}
