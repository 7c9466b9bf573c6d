package cli

import (
	"context"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/signalbox-dev/signalbox/internal/platform/apiclient"
	"github.com/signalbox-dev/signalbox/internal/predict/admission"
	"github.com/signalbox-dev/signalbox/internal/predict/bundle"
	"github.com/signalbox-dev/signalbox/internal/predict/layout"
	"github.com/signalbox-dev/signalbox/internal/predict/local"
	"github.com/signalbox-dev/signalbox/internal/predict/render"
)

// policyFlags describe the cluster that would be asked.
type policyFlags struct {
	paths       []string
	none        bool
	kubeVersion string
	gates       string
	schemas     []string
	catalogues  []render.Source

	server clientFlags
	owner  string
	// client is set where the policies come from a server.
	client *apiclient.Client
}

func (f *policyFlags) add(command *cobra.Command) {
	flags := command.Flags()
	flags.StringArrayVar(&f.paths, "policies", nil,
		"a file or directory `PATH` with the cluster's policies, or a snapshot; repeatable")
	flags.BoolVar(&f.none, "no-policies", false, "apply only what is built into Kubernetes")
	flags.StringVar(&f.kubeVersion, "kube-version", "",
		"the cluster's Kubernetes `VERSION`, such as 1.34 (default: the newest known)")
	flags.StringVar(&f.gates, "feature-gates", "", "the API server's feature `GATES`, as in A=true,B=false")
	flags.StringArrayVar(&f.schemas, "schemas", nil,
		"a directory `PATH` or git URL with CRDs or JSON schemas, for kinds that nothing else defines; repeatable")
	command.MarkFlagsMutuallyExclusive("policies", "no-policies")
}

func (f *policyFlags) addServer(command *cobra.Command) {
	f.server.bind(command)
	command.Flags().StringVar(&f.owner, "owner", "",
		"the GitHub `ACCOUNT` whose policies the server reads (default: that of the origin remote)")
}

// validate insists on a choice of policies: to pass for want of any would be a false green.
func (f *policyFlags) validate(cmd *cobra.Command) error {
	if err := f.resolve(cmd); err != nil || len(f.paths) > 0 || f.none || f.client != nil {
		return err
	}
	if cmd.Flags().Lookup("owner") == nil {
		return usageErrorf("name the cluster's policies with --policies PATH, or pass --no-policies")
	}
	return usageErrorf("name the cluster's policies with --policies PATH or --server URL, or pass --no-policies")
}

// resolve checks the flags, and asks a server only for what the command line does not give.
func (f *policyFlags) resolve(cmd *cobra.Command) error {
	if _, err := admission.ParseKubeVersion(f.kubeVersion); err != nil {
		return usageErrorf("--kube-version: %w", err)
	}
	if _, err := admission.ParseGates(f.gates); err != nil {
		return usageErrorf("--feature-gates: %w", err)
	}
	if err := f.locateSchemas(); err != nil {
		return usageErrorf("--schemas: %w", err)
	}
	if len(f.paths) > 0 || f.none || cmd.Flags().Lookup("owner") == nil || f.server.address() == "" {
		return nil
	}
	var err error
	f.client, err = f.server.client()
	return err
}

// locateSchemas takes a path from the working directory.
func (f *policyFlags) locateSchemas() error {
	for _, location := range f.schemas {
		source, err := render.ParseCatalogue(location)
		if err == nil && (source.Kind() == render.InRepository || source.Kind() == render.LocalDirectory) {
			if _, err = os.Stat(location); err == nil {
				location, _ = filepath.Abs(location) // The working directory exists, since the path does.
				source, err = render.ParseCatalogue(location)
			}
		}
		if err != nil {
			return err
		}
		f.catalogues = append(f.catalogues, source)
	}
	return nil
}

func (f *policyFlags) options() local.Options {
	options := local.Options{Cluster: layout.Cluster{KubeVersion: f.kubeVersion}, Policies: f.paths, Owner: f.owner}
	options.FeatureGates, options.Schemas = f.gates, f.catalogues
	if f.client != nil {
		options.Served = func(ctx context.Context, owner, cluster string) (bundle.Bundle, error) {
			return fetchBundle(ctx, f.client, owner, cluster)
		}
	}
	return options
}
