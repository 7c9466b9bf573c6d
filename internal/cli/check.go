package cli

import (
	"cmp"
	"context"
	"os"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/signalbox-dev/signalbox/internal/predict"
	"github.com/signalbox-dev/signalbox/internal/predict/finding"
	"github.com/signalbox-dev/signalbox/internal/predict/report"
)

func checkCommands(engines Engines) []*cobra.Command {
	commands := []*cobra.Command{checkCommand(engines), evalCommand(engines), renderCommand(engines)}
	for _, command := range commands {
		command.PreRun = func(*cobra.Command, []string) { collectLazily() }
	}
	return commands
}

// collectLazily suits commands that allocate fast and keep little, where the collector would
// otherwise take a quarter of the time.
func collectLazily() {
	if os.Getenv("GOGC") == "" && os.Getenv("GOMEMLIMIT") == "" {
		debug.SetGCPercent(1500)
		debug.SetMemoryLimit(640 << 20)
	}
}

type checkOptions struct {
	repositoryFlags
	policyFlags
	verdictFlags
	base         string
	all          bool
	basePolicies []string
}

func checkCommand(engines Engines) *cobra.Command {
	var o checkOptions
	command := &cobra.Command{
		Use:   "check [DIR]",
		Short: "Say whether the cluster would admit a GitOps repository's environments",
		Long: `Find the environments of the repository in DIR, render them as their deployer would, and put
every object to the cluster's own admission code and policies.

` + exitCodesHelp,
		Example: `  signalbox check --base origin/main --policies ../gitops-prod-1/30-policy
  signalbox check --all --no-policies --kube-version 1.34
  signalbox check --all --policies new/ --base-policies old/`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := o.validate(cmd); err != nil {
				return err
			}
			result := o.check(cmd, engines, dirArgument(args))
			if err := o.unknownCluster(result.Clusters); err != nil {
				return err
			}
			return o.conclude(cmd, result.Report, dirArgument(args))
		},
	}
	flags := command.Flags()
	flags.StringVar(&o.base, "base", "", "check what merging into this `REF` would change")
	flags.BoolVar(&o.all, "all", false, "check every environment (the default)")
	flags.StringArrayVar(&o.basePolicies, "base-policies", nil,
		"report what --policies would start or stop refusing, compared with those at this `PATH`")
	o.repositoryFlags.add(command)
	command.Flags().BoolVar(&o.failOnRebuild, "fail-on-rebuild", false,
		"deny what only a cluster built from nothing would refuse, which is otherwise a warning")
	o.policyFlags.add(command)
	o.addServer(command)
	o.verdictFlags.add(command)
	command.MarkFlagsMutuallyExclusive("base", "all")
	command.MarkFlagsMutuallyExclusive("base", "base-policies")
	return command
}

func (o *checkOptions) validate(cmd *cobra.Command) error {
	if cmd.Flags().Changed("base") && o.base == "" {
		return usageErrorf("--base is empty; name a branch or commit, or pass --all")
	}
	return cmp.Or(o.repositoryFlags.validate(), o.policyFlags.validate(cmd), o.verdictFlags.validate())
}

func (o *checkOptions) check(cmd *cobra.Command, engines Engines, dir string) predict.Result {
	tools := o.tools(engines, &o.policyFlags)
	defer tools.Close()
	defer startProgress(cmd.ErrOrStderr(), &tools.Validator).stop()
	ctx, cancel := context.WithCancel(cmd.Context())
	defer cancel()
	repository, err := tools.Open(ctx, dir, o.base)
	if err != nil {
		return predict.Result{Report: report.Unevaluated("repository", finding.StageLayout, err)}
	}
	repository.User, repository.Strict = o.user, o.strict
	return repository.Check(ctx, o.basePolicies)
}
