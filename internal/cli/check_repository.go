package cli

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/signalbox-dev/signalbox/internal/predict/local"
	"github.com/signalbox-dev/signalbox/internal/predict/render"
	"github.com/signalbox-dev/signalbox/internal/predict/render/sources"
)

// repositoryFlags say how to find and render a repository's environments.
type repositoryFlags struct {
	cluster, app, defaultChart, namespaceType string
	offline, failOnRebuild                    bool

	sources     []string
	helmVersion int

	chart     render.Source
	checkouts sources.Checkouts
}

func (f *repositoryFlags) add(command *cobra.Command) {
	flags := command.Flags()
	flags.StringVar(&f.cluster, "cluster", "",
		"take only the environments of the cluster with this `NAME`, and those that name none")
	flags.StringVar(&f.app, "app", "", "the application's `NAME` (default: the repository's, less gitops-)")
	flags.StringVar(&f.defaultChart, "default-chart", "",
		"the `SOURCE` of the chart for environments that name none: "+
			"a path, URL.git//PATH@REVISION, URL/CHART@VERSION or oci://HOST/CHART@VERSION")
	flags.StringVar(&f.namespaceType, "namespace-type", "",
		"the `TYPE` in namespaces named TYPE-APP-ENVIRONMENT (default app)")
	flags.IntVar(&f.helmVersion, "helm-version", 0,
		"the major `VERSION` of the deployer's Helm, 3 or 4 (default: that which the repository installs, else 4)")
	flags.BoolVar(&f.offline, "offline", false, "fetch nothing; take remote sources from the cache")
	flags.StringArrayVar(&f.sources, "source", nil, "read a repository from a local checkout, as `URL=DIR`; repeatable")
}

func (f *repositoryFlags) validate() error {
	if strings.Trim(f.namespaceType, "abcdefghijklmnopqrstuvwxyz0123456789-") != "" {
		const fix = "use lower-case letters, digits and hyphens"
		return usageErrorf("--namespace-type %q cannot start a namespace's name; "+fix, f.namespaceType)
	}
	err := render.HelmVersion(f.helmVersion).Validate()
	if err != nil {
		return usageErrorf("--helm-version: %w", err)
	}
	if f.checkouts, err = sources.ParseCheckouts(f.sources); err != nil {
		return usageErrorf("--source: %w", err)
	}
	if f.defaultChart == "" {
		return nil
	}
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

// tools are what the flags ask for. They must be closed.
func (f *repositoryFlags) tools(engines Engines, policies *policyFlags) *local.Tools {
	options := policies.options()
	options.Name, options.NamespaceType, options.DefaultChart = f.cluster, f.namespaceType, f.chart
	options.App, options.Offline, options.Checkouts = f.app, f.offline, f.checkouts
	options.HelmVersion, options.FailOnRebuild = render.HelmVersion(f.helmVersion), f.failOnRebuild
	tools := local.NewTools(engines.Compile, engines.Runner, options)
	tools.Warm()
	return tools
}

// unknownCluster keeps a mistyped --cluster from passing for a repository with nothing to check.
func (f *repositoryFlags) unknownCluster(known []string) error {
	if f.cluster == "" || len(known) == 0 || slices.Contains(known, f.cluster) || slices.Contains(known, "") {
		return nil
	}
	return usageErrorf("no environment is on the cluster %q; the repository has %s", f.cluster, strings.Join(known, ", "))
}
