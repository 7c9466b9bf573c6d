package cli

import (
	"cmp"
	"context"
	"os"
	"sync"

	"github.com/spf13/cobra"

	"github.com/signalbox-dev/signalbox/internal/admission"
	"github.com/signalbox-dev/signalbox/internal/bundle"
)

// policyFlags describe the cluster that would be asked.
type policyFlags struct {
	paths       []string
	none        bool
	kubeVersion string

	server, token, owner string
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
	flags := command.Flags()
	flags.StringVar(&f.server, "server", "", "get each cluster's policies from the signalbox at this `URL` (SIGNALBOX_SERVER)")
	flags.StringVar(&f.token, "token", "", "the server's bearer `TOKEN` (SIGNALBOX_TOKEN)")
	flags.StringVar(&f.owner, "owner", "", "the GitHub `ACCOUNT` whose policies the server reads (default: that of the origin remote)")
}

// validate insists on a choice of policies: to pass for want of any would be a false green.
func (f *policyFlags) validate(cmd *cobra.Command) error {
	if err := f.resolve(cmd); err != nil || len(f.paths) > 0 || f.none || f.server != "" {
		return err
	}
	if cmd.Flags().Lookup("server") == nil {
		return usageErrorf("name the cluster's policies with --policies PATH, or pass --no-policies")
	}
	return usageErrorf("name the cluster's policies with --policies PATH or --server URL, or pass --no-policies")
}

// resolve checks the flags, and asks a server only for what the command line does not give.
func (f *policyFlags) resolve(cmd *cobra.Command) error {
	if _, err := admission.ParseKubeVersion(f.kubeVersion); err != nil {
		return usageErrorf("--kube-version: %w", err)
	}
	if len(f.paths) > 0 || f.none || cmd.Flags().Lookup("server") == nil {
		f.server = ""
		return nil
	}
	f.server, f.token = cmp.Or(f.server, os.Getenv("SIGNALBOX_SERVER")), cmp.Or(f.token, os.Getenv("SIGNALBOX_TOKEN"))
	return nil
}

// local reads paths once, for every cluster.
func (f *policyFlags) local(ctx context.Context, tools *toolbox, paths []string) loadPolicies {
	load := sync.OnceValues(func() (bundle.Bundle, error) { return bundle.Local{}.Load(ctx, paths...) })
	return func(context.Context, string) (bundle.Bundle, error) { return load() }
}
