// Package clusterenv is the layout in which <cluster>/<env>/values.yaml is one release of a chart.
package clusterenv

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/files/tree"
	"github.com/signalbox-dev/signalbox/internal/predict/deployer"
	"github.com/signalbox-dev/signalbox/internal/predict/layout"
	"github.com/signalbox-dev/signalbox/internal/predict/render"
)

// maxEnvironments is how many environments one repository may have.
const maxEnvironments = 5000

// ErrNoChart is the trouble of an environment for which nothing names a chart.
var ErrNoChart = errors.New("no chart is named; set deploy.chart in cicd.yaml, " +
	"or give a default with --default-chart or the server's policyValidation.defaultChart")

// Discover renders the environments of this layout, and finds nothing in a repository that is laid out otherwise.
// It passes over values files that another layout has claimed.
func Discover(ctx context.Context, repo layout.Repository, claimed func(path string) bool) (layout.Found, error) {
	places, err := findPlaces(repo, claimed)
	if err != nil || len(places) == 0 {
		return layout.Found{}, err
	}
	config := readConfig(ctx, repo)
	if !config.found && !looksLikeLayout(repo, places) {
		return layout.Found{}, nil
	}
	if config.exempts() {
		note := fmt.Sprintf("deploy.target is %s, which sends nothing to a Kubernetes cluster.", config.target)
		return layout.Found{Notes: []string{note}}, nil
	}
	if len(places) > maxEnvironments {
		return layout.Found{}, fmt.Errorf("the repository has more than %d environments; split it", maxEnvironments)
	}
	environments := make([]layout.Environment, len(places))
	var group errgroup.Group
	group.SetLimit(2 * runtime.GOMAXPROCS(0))
	for i, at := range places {
		group.Go(func() error {
			environments[i] = renderEnvironment(ctx, repo, config, at)
			return nil
		})
	}
	return layout.Found{Environments: environments}, group.Wait()
}

// looksLikeLayout tells a repository whose chart is not named from one with a stray values file.
func looksLikeLayout(repo layout.Repository, places []place) bool {
	isNamedSo := strings.HasPrefix(strings.ToLower(repo.Name), layout.GitOpsPrefix)
	return isNamedSo || slices.ContainsFunc(places, func(at place) bool {
		return repo.Cluster(at.cluster).DefaultChart != render.Source{} || len(at.present(repo.Files)) > 1
	})
}

func renderEnvironment(ctx context.Context, repo layout.Repository, config appConfig, at place) layout.Environment {
	cluster := repo.Cluster(at.cluster)
	files, recorder := repo.Files.Record()
	environment := layout.Environment{
		Name: at.dir(), Cluster: at.cluster, Namespace: cmp.Or(cluster.NamespaceType, "app") + "-" + repo.App + "-" + at.env,
	}
	environment.Deployer.Tool = deployer.ArgoCD
	if config.changesFor(at.env, cluster.DefaultChart) {
		// Only then is the file among the reads, so that an edit for one environment does not check them all.
		_, _, _ = readEither(files, configStem)
	}
	request, err := describe(&environment, files, repo, config, at)
	if environment.Reads = recorder.Reads(); err == nil && repo.Defers != nil && repo.Defers(&environment, request) {
		return environment
	}
	if err == nil {
		var output render.Output
		request.HelmVersion = repo.Cluster(at.cluster).HelmVersion
		output, err = render.Helm.Run(ctx, repo.Runner, repo.Scope(files, at.cluster), request)
		environment.Objects, environment.Warnings = output.Objects, output.Warnings
		environment.Notes = append(environment.Notes, output.Notes...)
	}
	environment.Reads, environment.Err = recorder.Reads(), err
	return environment
}

// describe fills in where an environment's values come from, and returns the release that they make.
func describe(
	environment *layout.Environment, files *tree.Tree, repo layout.Repository, config appConfig, at place,
) (render.HelmRequest, error) {
	cluster := repo.Cluster(at.cluster)
	layers, err := at.read(files)
	for _, layer := range layers {
		environment.ValuesFiles = append(environment.ValuesFiles, layer.File)
		if environment.File == "" && strings.HasPrefix(layer.File, at.dir()+"/") {
			environment.File = layer.File
		}
		if strings.HasSuffix(layer.File, ".yml") {
			const format = "%s was read as if it ended in .yaml; make sure that the deployer does the same."
			environment.Notes = append(environment.Notes, fmt.Sprintf(format, layer.File))
		}
	}
	if err := cmp.Or(err, at.checkNames(), config.err); err != nil {
		return render.HelmRequest{}, err
	}
	chart, isDefault := config.chartOf(at.env, cluster.DefaultChart)
	if chart == (render.Source{}) {
		return render.HelmRequest{}, ErrNoChart
	}
	if chart.RepoURL == "" && chart.Chart != "" {
		const format = "%s names the chart %q but no repoURL to find it in; add one, or use path"
		return render.HelmRequest{}, fmt.Errorf(format, config.file, chart.Chart)
	}
	if repo.IsItself(chart) {
		chart = render.Source{Path: chart.Path}
	}
	injected := injectedValues(repo.App, at, cluster, isDefault)
	return render.HelmRequest{
		Chart: chart, ReleaseName: repo.App, Namespace: environment.Namespace, KubeVersion: cluster.KubeVersion,
		Values: append(layers, render.InlineValues("the injected values", injected)),
	}, nil
}

// injectedValues are the deployer's, which no file can override.
func injectedValues(app string, at place, cluster layout.Cluster, isDefaultChart bool) map[string]any {
	values := map[string]any{"appName": app, "cluster": at.cluster, "envName": at.env}
	manifest.Set(values, "true", "namespace", "labels", "hangar.io/managed-secrets")
	if !isDefaultChart {
		return values
	}
	values["serviceNamespacePattern"] = "{type}-{app}-{env}"
	if len(cluster.Observability) > 0 {
		values["observability"] = cluster.Observability
	}
	return values
}
