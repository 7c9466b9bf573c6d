package local

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"

	"github.com/signalbox-dev/signalbox/internal/predict"
	"github.com/signalbox-dev/signalbox/internal/predict/bundle"
	"github.com/signalbox-dev/signalbox/internal/predict/layout"
	"github.com/signalbox-dev/signalbox/internal/predict/memo"
	"github.com/signalbox-dev/signalbox/internal/predict/render"
)

// clusters are as the user has described them, and else as a server does.
type clusters struct {
	predict.Alike
	served bool
	// unserved is why the server gave no settings for some cluster.
	unserved atomic.Pointer[error]
}

func (t *Tools) clusters(ctx context.Context, local *checkout) *clusters {
	c := &clusters{Alike: predict.Alike{Cluster: t.options.Cluster, Load: t.ReadPolicies(ctx, t.options.Policies)}}
	c.DefaultChart = t.locateChart(local.dir)
	if c.served = c.Load == nil && t.options.Served != nil; !c.served {
		return c
	}
	owner, _ := local.remote()
	owner = cmp.Or(t.options.Owner, owner, os.Getenv("GITHUB_REPOSITORY_OWNER"))
	load := memo.Func(func(cluster string) (bundle.Bundle, error) {
		const ask = ", so say whose policies the server is to read with "
		switch {
		case owner == "":
			return bundle.Bundle{}, errors.New("the repository has no origin on GitHub" + ask + "--owner")
		case cluster == "":
			return bundle.Bundle{}, errors.New("the environment names no cluster" + ask + "--cluster")
		}
		return t.options.Served(ctx, owner, cluster)
	})
	c.Load = func(_ context.Context, cluster string) (bundle.Bundle, error) { return load(cmp.Or(cluster, c.Name)) }
	return c
}

// Settings implements predict.Clusters.
func (c *clusters) Settings(ctx context.Context, name string) layout.Cluster {
	cluster := c.Cluster
	if cluster.Ignored = c.Name != "" && name != "" && name != c.Name; cluster.Ignored || !c.served {
		return cluster
	}
	// The operator's settings come with the policies, whose failure is reported when they are needed.
	served, err := c.Load(ctx, name)
	if err != nil {
		c.unserved.Store(&err)
	}
	cluster.KubeVersion = cmp.Or(cluster.KubeVersion, served.KubeVersion)
	cluster.HelmVersion = cmp.Or(cluster.HelmVersion, served.HelmVersion)
	cluster.FailOnRebuild = cluster.FailOnRebuild || served.FailOnRebuild
	cluster.FeatureGates = cmp.Or(cluster.FeatureGates, served.FeatureGates)
	isOnServer := func(source render.Source) bool { return source.Kind() == render.LocalDirectory }
	cluster.Schemas = slices.Concat(cluster.Schemas, slices.DeleteFunc(slices.Clone(served.Schemas), isOnServer))
	cluster.DefaultChart, cluster.Observability = cmp.Or(cluster.DefaultChart, served.DefaultChart), served.Observability
	return cluster
}

// locateChart takes the default chart's path from the working directory if it is there, and else
// from the repository. One inside the repository is read from it, so that changes to it count.
func (t *Tools) locateChart(repository string) render.Source {
	chart := t.options.DefaultChart
	if chart.Kind() != render.InRepository || chart.Path == "" {
		return chart
	}
	path, err := realPath(chart.Path)
	if err != nil {
		return chart
	}
	if inside, err := filepath.Rel(repository, path); err == nil && filepath.IsLocal(inside) {
		return render.Source{Path: filepath.ToSlash(inside)}
	}
	// Its neighbours are within reach, for dependencies such as file://../common.
	parent := filepath.Dir(path)
	t.directories = append(t.directories, parent)
	return render.Source{RepoURL: render.DirectoryScheme + parent, Path: filepath.Base(path)}
}
