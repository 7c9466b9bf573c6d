package cli

import (
	"github.com/spf13/cobra"

	"github.com/signalbox-dev/signalbox/internal/resource"
)

func releaseRollbackCommand() *cobra.Command {
	var f intentFlags
	var spec resource.RollbackSpec
	var pull resource.PinRestore
	var environment, revision string
	command := &cobra.Command{
		Use:   "rollback TARGET [RELEASE]",
		Short: "Go back to the nearest earlier healthy release, or a named one",
		Long: `Go back to the nearest earlier healthy release, or a named one.

It creates a GitHub deployment of that release's commit or, with --path, a pull request that
restores its pins. The image that it leaves is tainted, and releases of the target pause until
"signalbox release resume".`,
		Example: `  signalbox release rollback shop --reason "checkout fails" --wait
  signalbox release rollback shop shop-3978d50 --path 'prod-*/live/release.yaml' --repository acme/gitops-shop`,
		Args: cobra.RangeArgs(1, 2),
		RunE: func(cmd *cobra.Command, args []string) error {
			if spec.ToReleaseRef.Target = args[0]; len(args) == 2 {
				if spec.ToReleaseRef.Name != "" {
					return usageErrorf("name the release as an argument or with --to, not both")
				}
				spec.ToReleaseRef.Name = args[1]
			}
			if len(pull.Paths)+len(pull.Fields) > 0 || pull.Repository != "" || pull.Branch != "" {
				spec.PullRequest = &pull
			}
			spec.DeploymentOptions = map[string]any{}
			options := map[string]string{resource.OptionEnvironment: environment, resource.OptionRevision: revision}
			for option, value := range options {
				if value != "" {
					spec.DeploymentOptions[option] = value
				}
			}
			return f.declare(cmd, &resource.Rollback{Spec: spec})
		},
	}
	f.bind(command)
	flags := command.Flags()
	flags.StringVar(&spec.ToReleaseRef.Name, "to", "", "the `RELEASE`, if it is not the second argument")
	flags.StringVar(&spec.Reason, "reason", "rolled back by hand", "why, for the record")
	flags.Var(durationFlag{&spec.Timeout}, "timeout", "give up after this long; 0s means 1h, or 24h for a pull request")
	flags.StringVar(&environment, "environment", "",
		"the GitHub environment to deploy to (default: the release's, or production)")
	flags.StringVar(&revision, "revision", "", "the `NAME` of the git revision to deploy, if there are several")
	flags.StringArrayVar(&pull.Paths, "path", nil,
		"open a pull request that restores the pins in the files that match this `PATTERN`")
	flags.StringArrayVar(&pull.Fields, "field", nil,
		"a `FIELD` that is a pin, such as image.tag, where the files leave that unclear")
	flags.StringVar(&spec.Method, "method", "",
		"insist on deployment, pullRequest or manual (default: as the release and the flags allow)")
	flags.StringVar(&pull.Repository, "repository", "",
		"the `OWNER/NAME` that holds the pins (default: that of the release's commit)")
	flags.StringVar(&pull.Branch, "branch", "",
		"the branch that holds the pins (default: the project's, or the repository's default)")
	return command
}
