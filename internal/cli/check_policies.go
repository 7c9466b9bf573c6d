package cli

import (
	"cmp"
	"context"
	"errors"
	"os"
	"sync"

	"github.com/spf13/cobra"

	"github.com/signalbox-dev/signalbox/internal/platform/apiclient"
	"github.com/signalbox-dev/signalbox/internal/predict/admission"
	"github.com/signalbox-dev/signalbox/internal/predict/bundle"
)

// policyFlags describe the cluster that would be asked.
type policyFlags struct {
	paths       []string
	none        bool
	kubeVersion string

	server clientFlags
	owner  string
	// client is set where the policies come from a server.
	client *apiclient.Client
}

// loadPolicies supplies a cluster's bundle.
type loadPolicies = func(ctx context.Context, cluster string) (bundle.Bundle, error)

func (f *policyFlags) add(command *cobra.Command) {
	flags := command.Flags()
	flags.StringArrayVar(&f.paths, "policies", nil, "a file or directory `PATH` with the cluster's policies and standing objects; repeatable")
	flags.BoolVar(&f.none, "no-policies", false, "apply only what is built into Kubernetes")
	flags.StringVar(&f.kubeVersion, "kube-version", "", "the cluster's Kubernetes `VERSION`, such as 1.34 (default: the newest known)")
	command.MarkFlagsMutuallyExclusive("policies", "no-policies")
}

func (f *policyFlags) addServer(command *cobra.Command) {
	f.server.bind(command)
	command.Flags().StringVar(&f.owner, "owner", "", "the GitHub `ACCOUNT` whose policies the server reads (default: that of the origin remote)")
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
	if len(f.paths) > 0 || f.none || cmd.Flags().Lookup("owner") == nil || f.server.address() == "" {
		return nil
	}
	var err error
	f.client, err = f.server.client()
	return err
}

// local reads paths once, for every cluster.
func (f *policyFlags) local(ctx context.Context, tools *toolbox, paths []string) loadPolicies {
	reader := bundle.Local{Runner: tools.runner, Sources: tools.sources, KubeVersion: f.kubeVersion}
	load := sync.OnceValues(func() (bundle.Bundle, error) { return reader.Load(ctx, paths...) })
	return func(context.Context, string) (bundle.Bundle, error) { return load() }
}

// remote asks the server once for each cluster. The fallback stands in for a cluster with no name.
func (f *policyFlags) remote(originOwner, fallback string) loadPolicies {
	owner := cmp.Or(f.owner, originOwner, os.Getenv("GITHUB_REPOSITORY_OWNER"))
	var loads sync.Map
	return func(ctx context.Context, cluster string) (bundle.Bundle, error) {
		cluster = cmp.Or(cluster, fallback)
		switch {
		case owner == "":
			return bundle.Bundle{}, errors.New("the repository has no origin on GitHub, so say whose policies the server is to read with --owner")
		case cluster == "":
			return bundle.Bundle{}, errors.New("the environment names no cluster, so say whose policies the server is to read with --cluster")
		}
		load, _ := loads.LoadOrStore(cluster, sync.OnceValues(func() (bundle.Bundle, error) { return bundle.Fetch(ctx, f.client, owner, cluster) }))
		return load.(func() (bundle.Bundle, error))()
	}
}
