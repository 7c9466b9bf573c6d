package apply

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/signalbox-dev/signalbox/internal/resource"
)

// Action asks for a verb of a kind, such as cancel, to be done to one resource.
type Action struct {
	Subject resource.Subject
	Source  string
	// Verb is among the Verbs of the kind, or is status.
	Verb string
	// Takes is the verb that a role must allow, if that is not Verb.
	Takes           string
	Namespace, Name string
	// Detail goes to the audit log. By default it names the conditions that changed.
	Detail string
}

// Act reviews the subject's access, reads the resource, lets change alter its status, and stores
// that with an audit event, all in one transaction. change may write other resources and queue
// jobs through tx; its error undoes everything, and a refusal is audited. Act returns the
// resource as stored. An action is audited even if the status stays as it was.
func Act[T any, P resource.Pointer[T]](
	ctx context.Context, writer Writer, action Action, change func(tx *Tx, object *T) error,
) (*T, error) {
	ref := resource.Ref{
		Kind: resource.KindOf(P(nil)).Name, Namespace: cmp.Or(action.Namespace, resource.DefaultNamespace), Name: action.Name,
	}
	var stored P
	err := writer.Transact(ctx, func(tx *Tx) error {
		previous, err := getFor(ctx, tx, action.Subject, cmp.Or(action.Takes, action.Verb), ref)
		if err != nil {
			return err
		}
		draft, _ := resource.Clone(previous).(P)
		if err := change(tx, draft); err != nil {
			return err
		}
		stored, _ = resource.Clone(previous).(P)
		resource.CopyStatus(stored, draft)
		return tx.putStatus(ctx, &Write{
			Subject: action.Subject, Source: action.Source, Verb: action.Verb,
			Detail: action.Detail, Object: stored, Previous: previous,
		})
	})
	// A controller that finds its resource gone has not been refused anything.
	routine := action.Verb == resource.VerbStatus && action.Subject.Kind == resource.SubjectSystem
	switch {
	case err == nil:
		return stored, nil
	case resource.IsRefusal(err) && !routine:
		return nil, writer.Refuse(ctx, action.Subject, action.Source, ref.Do(action.Verb), err)
	}
	return nil, err
}

// SetStatus is Act for the status write of a part of the server, such as "train". One that changes
// nothing writes nothing.
func SetStatus[T any, P resource.Pointer[T]](
	ctx context.Context, writer Writer, component, namespace, name string, change func(tx *Tx, object *T) error,
) (*T, error) {
	action := Action{
		Subject: resource.System(component), Source: SourceServer,
		Verb: resource.VerbStatus, Namespace: namespace, Name: name,
	}
	return Act[T, P](ctx, writer, action, change)
}

func (tx *Tx) putStatus(ctx context.Context, write *Write) error {
	pending := resource.StatusOf(write.Previous).Condition(resource.Ready)
	if pending.Reason == resource.ReferencePending {
		// With its own time, so that trying to replace it is no change.
		status := resource.StatusOf(write.Object)
		status.SetCondition(resource.Condition{Type: resource.Ready}, pending.LastTransitionTime)
		status.SetCondition(pending, pending.LastTransitionTime)
	}
	what := resource.RefOf(write.Object).Do(write.Verb)
	if bytes.Equal(resource.Encode(write.Object), resource.Encode(write.Previous)) {
		if write.Verb == resource.VerbStatus {
			return nil
		}
		return tx.Audit(ctx, write.Subject, write.Source, what, resource.Done, write.Detail)
	}
	detail := cmp.Or(write.Detail, describeStatusChange(write.Previous, write.Object))
	event := newEvent(tx.Now, write.Subject, write.Source, what, resource.Done, detail)
	if err := tx.put(ctx, write.Object, event); err != nil {
		return err
	}
	return tx.service.hooksOf(write.Object).statusChanged.run(ctx, tx, write)
}

func describeStatusChange(before, after resource.Object) string {
	var changes []string
	for _, now := range resource.StatusOf(after).Conditions {
		if was := resource.StatusOf(before).Condition(now.Type); was.Status != now.Status || was.Reason != now.Reason {
			changes = append(changes, fmt.Sprintf("%s=%s/%s", now.Type, now.Status, now.Reason))
		}
	}
	return strings.Join(changes, ", ")
}
