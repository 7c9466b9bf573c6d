package promotion

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/signalbox-dev/signalbox/internal/access/apply"
	"github.com/signalbox-dev/signalbox/internal/platform/queue"
	"github.com/signalbox-dev/signalbox/internal/platform/slack"
	"github.com/signalbox-dev/signalbox/internal/resource"
	"github.com/signalbox-dev/signalbox/internal/tracks"
)

// maxSlackWait bounds how long Slack's rate limits are waited out.
const maxSlackWait = time.Hour

type notice struct {
	Channel string        `json:"channel,omitempty"`
	Message slack.Message `json:"message"`
}

// Path is where, below the server's public address, people see a promotion.
func Path(ref resource.Ref) string { return "/promotions/" + ref.Namespace + "/" + ref.Name }

func (a *attempt) announce(ctx context.Context, tx *apply.Tx, outcome tracks.Outcome) error {
	ref, where, link := resource.RefOf(a.promotion), a.promotion.Spec.TrackSetRef.Name, ""
	var n notice
	if a.set != nil {
		where, n.Channel = a.set.Spec.Repository, a.set.Spec.SlackChannel
	}
	if a.options.PublicURL != "" {
		link = a.options.PublicURL + Path(ref)
	}
	message, worthIt := outcome.Notice(where, link)
	if a.promotion.Spec.Taint != nil {
		message = taintNotice(a.promotion, outcome.Err, where, link)
		worthIt = outcome.Err != nil || a.promotion.Status.Marker != ""
	}
	if !worthIt || !a.options.Slack.Enabled() {
		return nil
	}
	for _, warning := range a.promotion.Status.Warnings {
		message.Lines = append(message.Lines, "⚠️ "+warning)
	}
	if link == "" {
		command := fmt.Sprintf("signalbox get promotion %s -n %s -o yaml", ref.Name, ref.Namespace)
		message.Lines = append(message.Lines, "The run: "+command)
	}
	n.Message = message
	return a.notices.Insert(ctx, a.options.Queue, tx.Store, n)
}

func taintNotice(promotion *resource.Promotion, failure error, where, link string) slack.Message {
	title, result := "⛔ An image was tainted in ", taintVerdict(promotion).Message
	if failure != nil {
		title, result = "🚨 An image could not be tainted in ", failure.Error()
	}
	lines := []string{promotion.Spec.Reason, result}
	return slack.Message{Title: title + where, Lines: lines, LinkURL: link, LinkText: "View the run"}
}

func (s *Service) post(ctx context.Context, job queue.Job[notice]) error {
	err := s.options.Slack.Post(ctx, job.Args.Channel, job.Args.Message)
	var failure *slack.Error
	switch {
	case !errors.As(err, &failure):
		return err
	case !failure.Temporary:
		return queue.Permanent(err)
	case failure.RetryAfter > 0 && time.Since(job.Since)+failure.RetryAfter < maxSlackWait:
		return queue.Snooze(failure.RetryAfter)
	}
	return err
}
