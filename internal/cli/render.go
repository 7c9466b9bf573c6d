package cli

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"sigs.k8s.io/yaml"

	"github.com/signalbox-dev/signalbox/internal/files/tree"
	"github.com/signalbox-dev/signalbox/internal/predict/layout"
	"github.com/signalbox-dev/signalbox/internal/text/escape"
)

type renderOptions struct {
	repositoryFlags
	policyFlags
	environment string
	// withoutSettings finds environments as if the repository had no settings.
	withoutSettings bool
}

func renderCommand(engines Engines) *cobra.Command {
	var o renderOptions
	command := &cobra.Command{
		Use:   "render [DIR]",
		Short: "Print the objects that a repository's environments would send to the cluster",
		Long: `Print the objects of the repository in DIR as YAML, exactly as check judges them.
Policies matter only for the CRDs among them, which charts can ask about.

The exit code is 3 if an environment does not render; the others are still printed.`,
		Example: "  signalbox render --environment prod-1/live | kubectl diff -n app-shop-live -f -",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := cmp.Or(o.repositoryFlags.validate(), o.resolve(cmd)); err != nil {
				return err
			}
			found, err := o.render(cmd, engines, dirArgument(args))
			if err != nil {
				return exitWith(exitUnevaluated, err)
			}
			if err := cmp.Or(o.unknownCluster(found.Clusters), o.narrow(&found)); err != nil {
				return err
			}
			return printEnvironments(cmd, found)
		},
	}
	command.Flags().StringVarP(&o.environment, "environment", "e", "", "print only the environment with this `NAME`")
	o.repositoryFlags.add(command)
	o.policyFlags.add(command)
	o.addServer(command)
	return command
}

func (o *renderOptions) render(cmd *cobra.Command, engines Engines, dir string) (layout.Found, error) {
	tools := o.tools(engines, &o.policyFlags)
	defer tools.Close()
	defer startProgress(cmd.ErrOrStderr(), &tools.Validator).stop()
	ctx, cancel := context.WithCancel(cmd.Context())
	defer cancel()
	repository, err := tools.Open(ctx, dir, "")
	if err != nil {
		return layout.Found{}, err
	}
	if o.withoutSettings {
		repository.Tip = tree.Of(nil)
	}
	return repository.Environments(ctx)
}

func (o *renderOptions) narrow(found *layout.Found) error {
	if o.environment == "" {
		return nil
	}
	names := []string{}
	for _, environment := range found.Environments {
		if environment.Name == o.environment {
			*found = layout.Found{Environments: []layout.Environment{environment}}
			return nil
		}
		names = append(names, environment.Name)
	}
	known := cmp.Or(strings.Join(names, ", "), "none")
	return usageErrorf("there is no environment %q; the repository has %s", o.environment, known)
}

func printEnvironments(cmd *cobra.Command, found layout.Found) error {
	remark := func(parts ...string) { _, _ = fmt.Fprintln(cmd.ErrOrStderr(), escape.Line(strings.Join(parts, ": "))) }
	for _, note := range found.Notes {
		remark("signalbox", note)
	}
	for _, environment := range found.Environments {
		for _, warning := range environment.Warnings {
			if !warning.IsTrouble() {
				remark("signalbox", environment.Name, "warning", warning.Message)
			}
		}
		if err := environment.Failure(); err != nil {
			remark("signalbox", environment.Name, "could not be rendered", err.Error())
			continue
		}
		text, err := yamlOf(environment)
		if err == nil {
			_, err = cmd.OutOrStdout().Write(text)
		}
		if err != nil {
			return exitWith(exitUnevaluated, err)
		}
	}
	if slices.ContainsFunc(found.Environments, func(e layout.Environment) bool { return e.Failure() != nil }) {
		return exitWith(exitUnevaluated, nil)
	}
	return nil
}

func yamlOf(environment layout.Environment) ([]byte, error) {
	var text bytes.Buffer
	for _, object := range environment.Objects {
		fmt.Fprintf(&text, "---\n# Environment: %s\n", escape.Line(environment.Name))
		if object.File != "" {
			fmt.Fprintf(&text, "# Source: %s\n", escape.Line(object.File))
		}
		content, err := yaml.Marshal(object.Content)
		if err != nil {
			return nil, fmt.Errorf("%s: %s: %w", environment.Name, object.Ref(), err)
		}
		text.Write(content)
	}
	return text.Bytes(), nil
}
