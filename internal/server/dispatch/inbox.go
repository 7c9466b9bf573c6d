package dispatch

import (
	"bytes"
	"context"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/signalbox-dev/signalbox/internal/access/apply"
	"github.com/signalbox-dev/signalbox/internal/platform/github"
	"github.com/signalbox-dev/signalbox/internal/platform/queue"
	"github.com/signalbox-dev/signalbox/internal/platform/store"
	"github.com/signalbox-dev/signalbox/internal/resource"
)

// The event types that are heard.
const (
	Promote = "signalbox-promote"
	Recheck = "signalbox-recheck"
)

// Request is a dispatch from someone else. It is stored as a job.
type Request struct {
	Type     string          `json:"type"`
	Repo     github.Repo     `json:"repo"`
	Sender   string          `json:"sender"`
	SenderID string          `json:"senderID,omitempty"`
	Payload  json.RawMessage `json:"payload,omitempty"`
	Delivery string          `json:"delivery"`
	Received time.Time       `json:"received"`
}

// Subject is the sender.
func (r Request) Subject() resource.Subject {
	return resource.Subject{Kind: resource.SubjectUser, Name: r.Sender, UID: r.SenderID}
}

// From reports whether the sender is on a list.
func (r Request) From(senders []string) bool {
	return slices.ContainsFunc(senders, func(login string) bool { return strings.EqualFold(login, r.Sender) })
}

// Decode reads the payload. An unknown key is refused, since a mistyped one would widen the request.
func (r Request) Decode(into any) error {
	if len(r.Payload) == 0 {
		return nil
	}
	decoder := json.NewDecoder(bytes.NewReader(r.Payload))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(into); err != nil {
		return resource.Invalidf("client_payload: %.200v", err)
	}
	return nil
}

// Handler acts on a dispatch, if its sender is allowed. A refusal is audited; any other error is retried.
type Handler func(ctx context.Context, request Request) error

// Inbox hands incoming dispatches to their handlers.
type Inbox struct {
	app       *github.App
	resources *apply.Service
	queue     *queue.Queue
	job       queue.Kind[Request]
	handlers  map[string]Handler
}

// NewInbox returns an Inbox that hears nothing yet.
func NewInbox(app *github.App, resources *apply.Service, q *queue.Queue) *Inbox {
	inbox := &Inbox{app: app, resources: resources, queue: q, handlers: map[string]Handler{}, job: queue.Kind[Request]{
		Name: "dispatch.receive", Attempts: 12, Timeout: 5 * time.Minute, Group: func(r Request) string {
			return r.Repo.Key()
		},
	}}
	inbox.job.Handle(q, inbox.work)
	return inbox
}

// Handle names the handler of an event type. Call it before the queue runs.
func (i *Inbox) Handle(eventType string, handler Handler) { i.handlers[eventType] = handler }

// Hear queues a repository_dispatch event, unless its type is somebody else's.
func (i *Inbox) Hear(ctx context.Context, tx *store.Tx, event github.Event) error {
	if i.handlers[event.Action] == nil {
		return nil
	}
	return i.job.Insert(ctx, i.queue, tx, Request{
		Type: event.Action, Repo: event.Repo(), Sender: event.Sender.Login, SenderID: event.Sender.ID.String(),
		Payload: event.ClientPayload, Delivery: event.Delivery, Received: i.resources.Now(),
	})
}

func (i *Inbox) work(ctx context.Context, job queue.Job[Request]) error {
	request := job.Args
	err := i.act(ctx, request)
	if !resource.IsRefusal(err) {
		return err
	}
	// GitHub has answered the sender with a bare 204, so the audit log is the one place to say why nothing happened.
	asked := resource.Permission{Verb: request.Type, Kind: resource.KindRepository, Name: request.Repo.String()}
	_ = i.resources.Refuse(ctx, request.Subject(), apply.SourceGitHub, asked, err) // It returns its argument.
	return nil
}

func (i *Inbox) act(ctx context.Context, request Request) error {
	if err := github.CheckDispatch(request.Type, request.Payload); err != nil {
		return resource.Invalidf("%w", err)
	}
	self, err := i.app.Identity(ctx)
	if err != nil {
		return err
	}
	if request.From([]string{self.Login()}) {
		return resource.Forbiddenf("the App does not act on its own dispatches; have the Schedule fire promote or recheck")
	}
	if err := i.resources.Pin(ctx, request.Subject()); err != nil {
		return err
	}
	return i.handlers[request.Type](ctx, request)
}
