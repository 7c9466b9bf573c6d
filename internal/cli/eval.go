package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/signalbox-dev/signalbox/internal/predict"
	"github.com/signalbox-dev/signalbox/internal/predict/admission"
	"github.com/signalbox-dev/signalbox/internal/predict/finding"
	"github.com/signalbox-dev/signalbox/internal/predict/local"
	"github.com/signalbox-dev/signalbox/internal/predict/report"
	"github.com/signalbox-dev/signalbox/internal/predict/trace"
)

type evalOptions struct {
	policyFlags
	verdictFlags
	previous  []string
	namespace string
}

func evalCommand(engines Engines) *cobra.Command {
	var o evalOptions
	command := &cobra.Command{
		Use:   "eval FILE|DIR|-...",
		Short: "Say whether the cluster would admit these objects",
		Long: `Put the objects in YAML or JSON files to the cluster's own admission code and policies.
A directory is read in depth, and - is standard input.

` + exitCodesHelp,
		Example: `  signalbox eval deployment.yaml --policies policies/
  helm template shop ./chart | signalbox eval - --namespace shop --no-policies
  signalbox eval new.yaml --previous old.yaml --no-policies`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := cmp.Or(o.policyFlags.validate(cmd), o.verdictFlags.validate()); err != nil {
				return err
			}
			if all := slices.Concat(args, o.previous); slices.Contains(all[slices.Index(all, stdinName)+1:], stdinName) {
				return usageErrorf("- is given twice, and standard input can be read only once")
			}
			tools := local.NewTools(engines.Compile, engines.Runner, o.options())
			defer tools.Close()
			return o.conclude(cmd, o.evaluate(cmd.Context(), tools, newInputs(cmd.InOrStdin()), args), ".")
		},
	}
	flags := command.Flags()
	flags.StringArrayVar(&o.previous, "previous", nil,
		"a `PATH` with what the cluster holds now; an object with a namesake there is judged as an update")
	flags.StringVarP(&o.namespace, "namespace", "n", "default", "the namespace `NS` of objects that name none")
	o.policyFlags.add(command)
	o.verdictFlags.add(command)
	return command
}

func (o *evalOptions) evaluate(ctx context.Context, tools *local.Tools, inputs *inputs, paths []string) report.Report {
	name := paths[0]
	if len(paths) > 1 || name == stdinName {
		name = "input"
	}
	batch := admission.Batch{Namespace: o.namespace, User: o.user}
	var err error
	if batch.Objects, err = inputs.read(paths); err == nil {
		batch.Previous, err = inputs.read(o.previous)
	}
	if err == nil && len(batch.Objects) == 0 {
		// A renderer that failed before the pipe must not pass for one that had nothing to say.
		err = fmt.Errorf("%s: no Kubernetes object to judge", strings.Join(paths, ", "))
	}
	if err != nil {
		return report.Unevaluated(name, finding.StageInput, err)
	}
	request := predict.Objects{Name: name, Batch: batch, Strict: o.strict, Tracer: trace.New(inputs.content)}
	request.Clusters = predict.Alike{Cluster: o.options().Cluster, Load: tools.ReadPolicies(ctx, o.paths)}
	request.Sources = tools.Sources()
	return tools.Evaluate(ctx, request)
}
