package cli

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/signalbox-dev/signalbox/checks/policyimpact"
	"github.com/signalbox-dev/signalbox/internal/files/tree"
	"github.com/signalbox-dev/signalbox/internal/predict"
	"github.com/signalbox-dev/signalbox/internal/predict/report"
)

func checkCommands(engines Engines) []*cobra.Command {
	return []*cobra.Command{checkCommand(engines), evalCommand(engines), renderCommand(engines)}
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
			tools := newToolbox(engines, o.offline)
			defer tools.close()
			progress := startProgress(cmd.ErrOrStderr())
			report, err := o.check(cmd.Context(), tools, dirArgument(args), progress)
			progress.stop()
			if err != nil {
				return err
			}
			return o.conclude(cmd, report, dirArgument(args))
		},
	}
	flags := command.Flags()
	flags.StringVar(&o.base, "base", "", "check only what differs from the merge base with this `REF`, and as updates too")
	flags.BoolVar(&o.all, "all", false, "check every environment (the default)")
	flags.StringArrayVar(&o.basePolicies, "base-policies", nil, "report what --policies would start or stop refusing, compared with those at this `PATH`")
	o.repositoryFlags.add(command)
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

// check returns an error only for wrong usage; other trouble is in the report.
func (o *checkOptions) check(ctx context.Context, tools *toolbox, dir string, progress *progress) (report.Report, error) {
	tools.warm()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	request, err := o.request(ctx, tools, dir, o.base, &o.policyFlags)
	if err != nil {
		return predict.Unevaluated("repository", report.StageLayout, err), nil
	}
	request.User, request.Strict, request.Progress = o.user, o.strict, progress.judged
	var result report.Report
	if len(o.basePolicies) > 0 {
		result = policyimpact.Compare(ctx, tools.validator(progress), request, o.local(ctx, tools, o.basePolicies))
	} else {
		result = tools.validator(progress).Check(ctx, request)
	}
	result.Notes = slices.Concat(result.Notes, o.notes(), o.notesOnPolicies(request, dir))
	if err := o.unknownCluster(); err != nil {
		return result, err
	}
	if slices.ContainsFunc(result.Environments, func(e report.Environment) bool { return !e.Removed }) {
		return result, nil
	}
	if err := o.unnoticed(ctx, request); err != nil {
		return predict.Unevaluated("policies", report.StageBundle, err), nil
	}
	return result, nil
}

// notesOnPolicies says where the change itself edits the policies, which bind untouched environments too.
func (o *checkOptions) notesOnPolicies(request predict.Request, dir string) []string {
	var notes []string
	root, _ := realPath(dir) // The request was made from it.
	for _, given := range o.paths {
		resolved, _ := realPath(given) // A path that is absent is reported as such.
		inside, err := filepath.Rel(root, resolved)
		if request.Base == nil || err != nil || !filepath.IsLocal(inside) {
			continue
		}
		files, recorder := request.Head.Record()
		inside = filepath.ToSlash(inside)
		files.Replay(tree.Reads{{Aspect: tree.ReadContent, Path: inside}})
		_ = files.Walk(inside, func(name string, _ tree.Entry) error { // A file has nothing below it.
			files.Replay(tree.Reads{{Aspect: tree.ReadContent, Path: name}})
			return nil
		})
		if reads := recorder.Reads(); request.Head.Digest(reads) != request.Base.Digest(reads) {
			notes = append(notes, fmt.Sprintf("This change edits the policies in %s, but only the environments that it touches were judged. "+
				"For the rest, run check --all, with --base-policies to compare.", given))
		}
	}
	return notes
}

// unnoticed returns the trouble with policies that a check with nothing to judge would pass over:
// a mistyped path, or a silent server whose default chart might have made environments of some directories.
func (o *checkOptions) unnoticed(ctx context.Context, request predict.Request) error {
	if len(o.paths) > 0 {
		_, err := request.Policies(ctx, "")
		return err
	}
	if err := o.unserved.Load(); err != nil && len(o.clusters) == 0 {
		return *err
	}
	return nil
}
