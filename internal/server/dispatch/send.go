// Package dispatch sends repository_dispatch events for Schedules, and acts on those that others send.
package dispatch

import (
	"context"
	"fmt"

	"github.com/signalbox-dev/signalbox/internal/platform/github"
	"github.com/signalbox-dev/signalbox/internal/platform/queue"
	"github.com/signalbox-dev/signalbox/internal/resource"
	"github.com/signalbox-dev/signalbox/internal/server/schedule"
)

// Sender returns the handler of Schedules that dispatch. If GitHub's reply is lost, the event is
// sent again with the same id.
func Sender(app *github.App) schedule.Handler {
	return func(ctx context.Context, firing schedule.Firing) (string, error) {
		target := firing.Schedule.Spec.Dispatch
		err := send(ctx, app, target, firing)
		if wait, limited := github.RetryAfter(err); limited {
			return "", queue.Snooze(wait)
		}
		if err != nil && !github.Temporary(err) && ctx.Err() == nil {
			err = queue.Permanent(err)
		}
		return fmt.Sprintf("dispatched %s to %s", target.EventType, target.Repository), err
	}
}

func send(ctx context.Context, app *github.App, target *resource.ScheduledDispatch, firing schedule.Firing) error {
	repo, err := github.ParseRepo(target.Repository)
	if err != nil {
		return err
	}
	name := firing.Schedule.Metadata
	payload := map[string]any{resource.DispatchStampKey: map[string]any{
		"id": firing.ID, "schedule": name.Namespace + "/" + name.Name, "scheduleTime": firing.Due,
	}}
	for key, value := range target.Payload {
		payload[key] = value
	}
	session, err := app.Open(ctx, repo, github.Permissions{"contents": github.Write})
	if err != nil {
		return err
	}
	defer session.Close(ctx)
	return session.Dispatch(ctx, target.EventType, payload)
}
