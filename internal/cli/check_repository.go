package cli

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/spf13/cobra"

	"github.com/signalbox-dev/signalbox/internal/predict"
	"github.com/signalbox-dev/signalbox/internal/predict/layout"
	"github.com/signalbox-dev/signalbox/internal/predict/render"
)

// repositoryFlags say how to find and render a repository's environments.
type repositoryFlags struct {
	cluster, app, defaultChart, namespaceType string
	offline                                   bool

	chart render.Source
	// clusters are those that environments turned out to name.
	clusters map[string]bool
	// unserved is why the server gave no settings for some cluster.
	unserved atomic.Pointer[error]
	// unread says why the application's own repository had no say in the chart.
	unread atomic.Pointer[string]
}

func (f *repositoryFlags) add(command *cobra.Command) {
	flags := command.Flags()
	flags.StringVar(&f.cluster, "cluster", "", "take only the environments of the cluster with this `NAME`, and those that name none")
	flags.StringVar(&f.app, "app", "", "the application's `NAME` (default: the repository's, less gitops-)")
	flags.StringVar(&f.defaultChart, "default-chart", "", "the `SOURCE` of the chart for environments that name none: a path, URL.git//PATH@REVISION, URL/CHART@VERSION or oci://HOST/CHART@VERSION")
	flags.StringVar(&f.namespaceType, "namespace-type", "", "the `TYPE` in namespaces named TYPE-APP-ENVIRONMENT (default app)")
	flags.BoolVar(&f.offline, "offline", false, "fetch nothing; take remote charts from the cache")
}

func (f *repositoryFlags) validate() error {
	if strings.Trim(f.namespaceType, "abcdefghijklmnopqrstuvwxyz0123456789-") != "" {
		return usageErrorf("--namespace-type %q cannot start a namespace's name; use lower-case letters, digits and hyphens", f.namespaceType)
	}
	if f.defaultChart == "" {
		return nil
	}
	var err error
	if f.chart, err = render.ParseSource(f.defaultChart); err != nil {
		return usageErrorf("--default-chart: %w", err)
	}
	return nil
}

func dirArgument(args []string) string {
	if len(args) == 0 {
		return "."
	}
	return args[0]
}

// request describes the repository in dir, and its change from base if there is one.
func (f *repositoryFlags) request(ctx context.Context, tools *toolbox, dir, base string, policies *policyFlags) (predict.Request, error) {
	local, err := openCheckout(ctx, dir)
	if err != nil {
		return predict.Request{}, err
	}
	request := predict.Request{
		Head: local.files, Name: local.name(), App: cmp.Or(f.app, predict.AppOf(local.name())), URL: local.url,
		Branch: local.targetBranch(ctx, base), Revision: local.revision, Sources: tools.sources, Only: f.picks,
	}
	if url := local.applicationURL(request.App); url != "" {
		request.AppConfig = f.appConfig(tools.sources, url)
	}
	if base != "" {
		if request.Base, request.Trusted, err = local.before(ctx, base); err != nil {
			return request, err
		}
	}
	switch owner, _ := local.remote(); {
	case len(policies.paths) > 0:
		request.Policies = policies.local(ctx, tools, policies.paths)
	case policies.client != nil:
		request.Policies = policies.remote(owner, f.cluster)
	}
	given := predict.Cluster{KubeVersion: policies.kubeVersion, NamespaceType: f.namespaceType, DefaultChart: f.locateChart(tools, local.dir)}
	request.Preload, request.Cluster = policies.client == nil, func(name string) predict.Cluster {
		cluster := given
		if policies.client != nil && (f.cluster == "" || name == "" || name == f.cluster) {
			// The operator's settings come with the policies, whose failure is reported when they are needed.
			served, err := request.Policies(ctx, name)
			if err != nil {
				f.unserved.Store(&err)
			}
			cluster.KubeVersion, cluster.DefaultChart = cmp.Or(given.KubeVersion, served.KubeVersion), cmp.Or(given.DefaultChart, served.DefaultChart)
		}
		return cluster
	}
	return request, nil
}

// appConfig reads cicd.yaml from the default branch of the application's own repository. Git does not
// tell a repository that is absent from one that is out of reach, so neither is an error.
func (f *repositoryFlags) appConfig(sources render.Sources, url string) func(context.Context) ([]byte, error) {
	const patience = 20 * time.Second
	return func(ctx context.Context) ([]byte, error) {
		ctx, cancel := context.WithTimeoutCause(ctx, patience, fmt.Errorf("no answer within %s", patience))
		defer cancel()
		source := render.Source{RepoURL: url}
		fetched, err := sources.Fetch(ctx, source)
		if err != nil {
			f.unread.Store(new(fmt.Sprintf("A cicd.yaml in %s could name another chart or target, but that repository %v.", source, err)))
			return nil, fs.ErrNotExist
		}
		if !fetched.Files.IsFile("cicd.yaml") {
			return fetched.Files.ReadFile("cicd.yml")
		}
		return fetched.Files.ReadFile("cicd.yaml")
	}
}

// notes say what the command could not take into account.
func (f *repositoryFlags) notes() []string {
	if note := f.unread.Load(); note != nil {
		return []string{*note}
	}
	return nil
}

// locateChart takes the default chart's path from the working directory if it is there, and else
// from the repository. One inside the repository is read from it, so that changes to it count.
func (f *repositoryFlags) locateChart(tools *toolbox, repository string) render.Source {
	if f.chart.Kind() != render.InRepository || f.chart.Path == "" {
		return f.chart
	}
	path, err := realPath(f.chart.Path)
	if err != nil {
		return f.chart
	}
	if inside, err := filepath.Rel(repository, path); err == nil && filepath.IsLocal(inside) {
		return render.Source{Path: filepath.ToSlash(inside)}
	}
	// Its neighbours are within reach, for dependencies such as file://../common.
	parent := filepath.Dir(path)
	tools.directories = append(tools.directories, parent)
	return render.Source{RepoURL: render.DirectoryScheme + parent, Path: filepath.Base(path)}
}

func (f *repositoryFlags) picks(environment layout.Environment) bool {
	if f.clusters == nil {
		f.clusters = map[string]bool{}
	}
	f.clusters[environment.Cluster] = true
	return f.cluster == "" || environment.Cluster == "" || environment.Cluster == f.cluster
}

// unknownCluster keeps a mistyped --cluster from passing for a repository with nothing to check.
func (f *repositoryFlags) unknownCluster() error {
	if f.cluster == "" || len(f.clusters) == 0 || f.clusters[f.cluster] || f.clusters[""] {
		return nil
	}
	return usageErrorf("no environment is on the cluster %q; the repository has %s", f.cluster, strings.Join(slices.Sorted(maps.Keys(f.clusters)), ", "))
}
