package cli

import (
	"cmp"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/signalbox-dev/signalbox/internal/resource"
	"github.com/signalbox-dev/signalbox/internal/server/api"
)

type getFlags struct {
	clientFlags
	output        outputFlag
	selector      string
	allNamespaces bool
}

func getCommand() *cobra.Command {
	var f getFlags
	kinds := ""
	for _, kind := range resource.Kinds() {
		kinds += fmt.Sprintf("\n  %-18s%s", kind.Plural, kind.Description)
	}
	command := &cobra.Command{
		Use:               "get KIND [NAME]...",
		Short:             "Show resources",
		Long:              "Show resources. A kind may be singular or plural, in any case:\n" + kinds,
		Example:           "  signalbox get projects -l team=web\n  signalbox get releasepolicy web -o yaml",
		Args:              cobra.MinimumNArgs(1),
		ValidArgsFunction: completeKinds,
		RunE:              f.get,
	}
	f.bind(command)
	f.bindNamespace(command)
	f.output.bind(command, "table", "wide", "name", "json", "yaml")
	command.Flags().StringVarP(&f.selector, "selector", "l", "",
		"a label `SELECTOR`, such as 'team=web,tier in (a,b),!legacy'")
	command.Flags().BoolVarP(&f.allNamespaces, "all-namespaces", "A", false, "list in every namespace in which you may")
	return command
}

func (f *getFlags) get(cmd *cobra.Command, args []string) error {
	kind, names, err := kindAndNames(args)
	if err != nil {
		return err
	}
	if len(names) == 0 {
		return f.list(cmd, kind)
	}
	if f.selector != "" || f.allNamespaces {
		return usageErrorf("--selector and --all-namespaces are for lists; leave them out, or the name")
	}
	client, err := f.client()
	if err != nil {
		return err
	}
	objects := make([]resource.Object, len(names))
	for i, name := range names {
		ref := resource.Ref{Kind: kind.Name, Namespace: f.namespace(), Name: name}
		if objects[i], err = client.Get(cmd.Context(), ref); err != nil {
			return fmt.Errorf("get %s: %w", kind.Name, err)
		}
	}
	if len(objects) == 1 && f.output.isData() {
		return f.output.write(cmd, objects[0])
	}
	return f.output.writeResources(cmd, objects, false)
}

func (f *getFlags) list(cmd *cobra.Command, kind *resource.Kind) error {
	selector, err := resource.ParseSelector(f.selector)
	if err != nil {
		return exitWith(exitUsage, err)
	}
	client, err := f.client()
	if err != nil {
		return err
	}
	query := resource.Query{Kind: kind.Name, Selector: selector}
	if !f.allNamespaces {
		query.Namespace = f.namespace()
	}
	objects, err := resource.ListAll(cmd.Context(), client, query)
	if err != nil {
		return err
	}
	if len(objects) == 0 && !f.output.isData() {
		cmd.PrintErrf("No %s found in %s namespace.\n", kind.Plural, cmp.Or(query.Namespace, "any"))
	}
	return f.output.writeResources(cmd, objects, f.allNamespaces)
}

func schemaCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "schema [KIND]",
		Short: "Print the JSON Schema of a kind, or of all, for editors",
		Example: `  signalbox schema > signalbox.schema.json
  # then, at the top of a file:  # yaml-language-server: $schema=signalbox.schema.json`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: completeKinds,
		RunE: func(cmd *cobra.Command, args []string) error {
			kinds := resource.Kinds()
			if len(args) > 0 {
				kind, err := resource.FindKind(args[0])
				if err != nil {
					return exitWith(exitUsage, err)
				}
				kinds = []*resource.Kind{kind}
			}
			return writeJSON(cmd.OutOrStdout(), api.Schema(kinds...))
		},
	}
}
