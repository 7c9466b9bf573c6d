package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/signalbox-dev/signalbox/internal/platform/apiclient"
	"github.com/signalbox-dev/signalbox/internal/resource"
	"github.com/signalbox-dev/signalbox/internal/text/escape"
)

// followInterval is how often --wait asks the server.
const followInterval = time.Second

func releaseCommands() []*cobra.Command {
	command := &cobra.Command{
		Use:   "release",
		Short: "Start and stop releases, keep their ledger, and roll back",
		Long: `Start and stop releases, keep their ledger, and roll back.

start, cancel, retry, freeze and resume drive the train, which needs the GitHub App.
record, activate, health, reject and history work on any server.`,
	}
	command.AddCommand(
		releaseStartCommand(), releaseCancelCommand(), releaseRetryCommand(),
		releaseFreezeCommand(), releaseResumeCommand(),
		releaseRecordCommand(), releaseActivateCommand(), releaseHealthCommand(),
		releaseHistoryCommand(), releaseRejectCommand(), releaseRollbackCommand(),
	)
	return []*cobra.Command{command}
}

// actionFlags are those of a command that does one verb to one resource.
type actionFlags struct {
	clientFlags
	output outputFlag
}

func (f *actionFlags) bind(command *cobra.Command) {
	f.clientFlags.bind(command)
	f.bindNamespace(command)
	f.output.bind(command, "text", "json", "yaml")
}

// releaseAction is one verb on one resource.
type releaseAction struct {
	name, verb string
	body       any
	// done is said of the resource afterwards.
	done string
	// within, if set, finds the resources that a name stands for when none of the kind has it.
	within nameFinder
	// sought says what within looks for, such as "a project with an active run".
	sought string
}

// actOn does an action and prints it. It returns the resource as it then is.
func actOn[T any, P resource.Pointer[T]](cmd *cobra.Command, f *actionFlags, action releaseAction) (*T, error) {
	client, err := f.client()
	if err != nil {
		return nil, err
	}
	object := new(T)
	act := func(name string) error {
		ref := resource.Ref{Kind: resource.KindOf(P(nil)).Name, Namespace: f.namespace(), Name: name}
		if err := client.Act(cmd.Context(), ref, action.verb, action.body, object); err != nil {
			return err
		}
		if f.output.isData() {
			return f.output.write(cmd, object)
		}
		return printResults(cmd, false, ref.Outcome(action.done))
	}
	// As `get -o name` prints it.
	action.name = strings.TrimPrefix(action.name, strings.ToLower(resource.KindOf(P(nil)).Name)+"/")
	if err = act(action.name); !errors.Is(err, resource.ErrNotFound) || action.within == nil {
		return object, err
	}
	names, lookupErr := action.within(cmd.Context(), client)
	if len(names) == 0 {
		unknown := fmt.Errorf("%w is neither a %s nor %s", err, resource.KindOf(P(nil)).Name, action.sought)
		return nil, errors.Join(unknown, lookupErr)
	}
	for _, name := range names {
		if err := act(name); err != nil {
			return nil, err
		}
	}
	return object, nil
}

// nameFinder looks up the resources that a name stands for.
type nameFinder func(ctx context.Context, client *apiclient.Client) ([]string, error)

// namesWhere lists the resources of a kind in a namespace that fit.
func namesWhere[T any, P resource.Pointer[T]](f *actionFlags, fits func(*T) bool) nameFinder {
	return func(ctx context.Context, client *apiclient.Client) (names []string, err error) {
		objects, err := resource.List[T, P](ctx, client, resource.Query{Namespace: f.namespace()})
		for _, object := range objects {
			if fits(object) {
				names = append(names, P(object).Head().Metadata.Name)
			}
		}
		return names, err
	}
}

// intentFlags are those of a command that creates a run or a rollback.
type intentFlags struct {
	writeFlags
	wait bool
}

func (f *intentFlags) bind(command *cobra.Command) {
	f.clientFlags.bind(command)
	f.bindNamespace(command)
	f.output.bind(command, "text", "json", "yaml")
	f.bindDryRun(command, "see whether the server would accept it, and store nothing")
	command.Flags().BoolVar(&f.wait, "wait", false, "follow it to its end, and fail if it does")
	command.MarkFlagsMutuallyExclusive("dry-run", "wait")
}

// applyThen is send, with a step for each resource that was accepted.
func (f *writeFlags) applyThen(
	cmd *cobra.Command, objects []resource.Object, then func(*apiclient.Client, resource.Result) error,
) error {
	var client *apiclient.Client
	var results []resource.Result
	applyAndKeep := func(
		c *apiclient.Client, ctx context.Context, dryRun bool, objects ...resource.Object,
	) (_ []resource.Result, err error) {
		client = c
		results, err = c.Apply(ctx, dryRun, objects...)
		return results, err
	}
	err := f.send(cmd, applyAndKeep, objects)
	for _, result := range results {
		if result.Status != resource.Failed && !f.dryRun {
			err = errors.Join(err, then(client, result))
		}
	}
	return err
}

func (f *intentFlags) declare(cmd *cobra.Command, object resource.Object) error {
	return f.applyThen(cmd, []resource.Object{object}, func(client *apiclient.Client, result resource.Result) error {
		if result.Kind == resource.KindRollback && result.Status == resource.Created {
			tellRollback(cmd, client, result)
		}
		if !f.wait {
			return nil
		}
		return followToEnd(cmd, client, result)
	})
}

// followToEnd prints each change of Succeeded on standard error. It bears a server's restart.
func followToEnd(cmd *cobra.Command, client *apiclient.Client, result resource.Result) error {
	for said := ""; ; {
		state, err := successOf(cmd.Context(), client, result)
		line := escape.Line(state.Reason + ": " + state.Message)
		switch {
		case resource.IsRefusal(err):
			return err
		case err != nil:
			line = "cannot ask the server: " + escape.Line(err.Error())
		case state.Status == resource.False:
			return errors.New(line)
		}
		if line != said && (err != nil || state.Message != "") {
			said = line
			cmd.PrintErrln(line)
		}
		if state.Status == resource.True {
			return nil
		}
		select {
		case <-cmd.Context().Done():
			return fmt.Errorf("stopped waiting; %s/%s goes on", result.Kind, result.Name)
		case <-time.After(followInterval):
		}
	}
}

// successOf gives the Succeeded of what was applied, or while that is staged the state of its approval.
func successOf(ctx context.Context, client *apiclient.Client, result resource.Result) (resource.Condition, error) {
	if result.Approval != "" {
		approval, err := resource.Get[resource.Approval](ctx, client, result.Namespace, result.Approval)
		if err != nil {
			return resource.Condition{}, err
		}
		if approved := approval.Status.Condition(resource.Approved); approved.Status != resource.True {
			return approved, nil
		}
	}
	object, err := client.Get(ctx, result.Ref())
	if err != nil {
		return resource.Condition{}, err
	}
	return resource.StatusOf(object).Condition(resource.Succeeded), nil
}

// durationFlag takes what a resource's durations do, such as 90s or 3d.
type durationFlag struct{ *resource.Duration }

func (d durationFlag) Set(text string) error { return d.UnmarshalText([]byte(text)) }
func (durationFlag) Type() string            { return "DURATION" }
