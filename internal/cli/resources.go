package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/signalbox-dev/signalbox/internal/platform/apiclient"
	"github.com/signalbox-dev/signalbox/internal/resource"
)

func resourceCommands() []*cobra.Command {
	return []*cobra.Command{
		applyCommand(), getCommand(), deleteCommand(), approvalsCommand(),
		canICommand(), whoAmICommand(), tokenCommand(), auditCommand(), schemaCommand(),
	}
}

// writeFlags are those that apply and delete share.
type writeFlags struct {
	clientFlags
	files  []string
	dryRun bool
	output outputFlag
}

func (f *writeFlags) bind(command *cobra.Command) {
	f.clientFlags.bind(command)
	f.bindNamespace(command)
	f.output.bind(command, "text", "json", "yaml")
	command.Flags().StringArrayVarP(&f.files, "filename", "f", nil,
		"a YAML or JSON `FILE`, a directory of them, or - for standard input; may be repeated")
	f.bindDryRun(command, "run every step on the server and store nothing")
}

func (f *writeFlags) bindDryRun(command *cobra.Command, usage string) {
	command.Flags().VarPF((*dryRunFlag)(&f.dryRun), "dry-run", "", usage).NoOptDefVal = "true"
}

// dryRunFlag is a boolean that also takes kubectl's words.
type dryRunFlag bool

func (d *dryRunFlag) String() string { return strconv.FormatBool(bool(*d)) }
func (*dryRunFlag) Type() string     { return "bool" }
func (*dryRunFlag) IsBoolFlag() bool { return true }

func (d *dryRunFlag) Set(text string) error {
	set, err := strconv.ParseBool(text)
	if err != nil && !slices.Contains([]string{"server", "client", "none"}, text) {
		return errors.New("write --dry-run alone")
	}
	*d = dryRunFlag(set || text == "server" || text == "client")
	return nil
}

func applyCommand() *cobra.Command {
	var f writeFlags
	command := &cobra.Command{
		Use:   "apply -f FILE",
		Short: "Create or update resources",
		Long: `Create or update resources, in the order given.

Nothing is applied unless every file decodes. After that each resource stands alone, and the
command fails if any did. One that waits for approval is "staged", which is no failure.`,
		Example: "  signalbox apply -f project.yaml\n  signalbox apply -f signalbox/ --dry-run",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if len(f.files) == 0 {
				return usageErrorf("name what to apply with -f FILE")
			}
			return f.send(cmd, (*apiclient.Client).Apply, nil)
		},
	}
	f.bind(command)
	return command
}

func deleteCommand() *cobra.Command {
	var f writeFlags
	command := &cobra.Command{
		Use:               "delete (-f FILE | KIND NAME...)",
		Short:             "Delete resources",
		Example:           "  signalbox delete -f project.yaml\n  signalbox delete rolebinding ci",
		ValidArgsFunction: completeKinds,
		RunE: func(cmd *cobra.Command, args []string) error {
			if (len(f.files) == 0) == (len(args) == 0) {
				return usageErrorf("name what to delete, either with -f FILE or as KIND NAME")
			}
			objects, err := namedObjects(args)
			if err != nil {
				return err
			}
			return f.send(cmd, (*apiclient.Client).Delete, objects)
		},
	}
	f.bind(command)
	return command
}

func namedObjects(args []string) ([]resource.Object, error) {
	if len(args) == 0 {
		return nil, nil
	}
	kind, names, err := kindAndNames(args)
	if err != nil {
		return nil, err
	}
	if len(names) == 0 {
		return nil, usageErrorf("name the %s to delete", kind.Name)
	}
	objects := make([]resource.Object, len(names))
	for i, name := range names {
		objects[i] = kind.New()
		objects[i].Head().Metadata.Name = name
	}
	return objects, nil
}

// kindAndNames reads KIND [NAME]... or KIND/NAME.
func kindAndNames(args []string) (*resource.Kind, []string, error) {
	word, name, joined := strings.Cut(args[0], "/")
	names := args[1:]
	if joined && len(names) > 0 {
		return nil, nil, usageErrorf("write KIND/NAME alone, or KIND NAME NAME")
	}
	if joined {
		names = []string{name}
	}
	kind, err := resource.FindKind(word)
	if err != nil {
		return nil, nil, exitWith(exitUsage, err)
	}
	return kind, names, nil
}

func completeKinds(_ *cobra.Command, args []string, _ string) (kinds []cobra.Completion, _ cobra.ShellCompDirective) {
	for _, kind := range resource.Kinds() {
		if len(args) == 0 {
			kinds = append(kinds, cobra.CompletionWithDesc(kind.Plural, kind.Description))
		}
	}
	return kinds, cobra.ShellCompDirectiveNoFileComp
}

type writeRequest func(
	client *apiclient.Client, ctx context.Context, dryRun bool, objects ...resource.Object,
) ([]resource.Result, error)

// send sends the files' resources or, without files, those given.
func (f *writeFlags) send(cmd *cobra.Command, write writeRequest, objects []resource.Object) error {
	client, err := f.client()
	if err != nil {
		return err
	}
	if len(f.files) > 0 {
		if objects, err = readResources(cmd.InOrStdin(), f.files); err != nil {
			return err
		}
	}
	for _, object := range objects {
		metadata := &object.Head().Metadata
		if metadata.Namespace == "" {
			metadata.Namespace = f.namespace()
		}
		if f.namespaceFlag != "" && metadata.Namespace != f.namespaceFlag {
			return usageErrorf("%q is not in the namespace %s; leave out --namespace, or the resource's own",
				resource.RefOf(object), f.namespaceFlag)
		}
	}
	results, err := write(client, cmd.Context(), f.dryRun, objects...)
	if err != nil {
		return err
	}
	if !f.output.isData() {
		return printResults(cmd, f.dryRun, results...)
	}
	return errors.Join(f.output.write(cmd, resource.Results{Results: results}), failuresAmong(results))
}

func readResources(stdin io.Reader, paths []string) ([]resource.Object, error) {
	var objects []resource.Object
	for _, path := range paths {
		names, err := manifestsAt(path)
		if err != nil {
			return nil, err
		}
		for _, name := range names {
			found, err := readResourceFile(stdin, name)
			if err != nil {
				return nil, fmt.Errorf("%w; nothing was sent", err)
			}
			if objects = append(objects, found...); len(objects) > resource.MaxDocuments {
				return nil, fmt.Errorf("there are more than %d resources; send them in parts", resource.MaxDocuments)
			}
		}
	}
	if len(objects) == 0 {
		return nil, fmt.Errorf("there is no resource in %s; name files that end in .yaml, .yml or .json and have some",
			strings.Join(paths, ", "))
	}
	return objects, nil
}

func readResourceFile(source io.Reader, name string) ([]resource.Object, error) {
	if name == stdinName {
		name = "standard input"
	} else {
		file, err := os.Open(name)
		if err != nil {
			return nil, err
		}
		defer func() { _ = file.Close() }()
		source = file
	}
	data, err := io.ReadAll(io.LimitReader(source, resource.MaxRequestBytes+1))
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", name, err)
	}
	if len(data) > resource.MaxRequestBytes {
		return nil, fmt.Errorf("%s is larger than %d MiB; split it", name, resource.MaxRequestBytes>>20)
	}
	return resource.Decode(name, data)
}
