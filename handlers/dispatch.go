package handlers

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/palantir/go-githubapp/githubapp"

	"github.com/signalbox-dev/signalbox/internal/platform/github"
	"github.com/signalbox-dev/signalbox/internal/platform/store"
)

const (
	// maxDeliveryID is well above the length of GitHub's.
	maxDeliveryID = 128
	// storeTimeout ends before GitHub stops waiting, so that it records a failure.
	storeTimeout = 8 * time.Second
)

// dispatcher is the handler of every event, since go-githubapp gives each type to only one.
type dispatcher struct{ *Webhook }

func (d dispatcher) Handles() []string { return d.Events() }

func (d dispatcher) Handle(ctx context.Context, eventType, delivery string, payload []byte) error {
	event, err := github.ParseEvent(eventType, deliveryID(delivery), payload)
	if err != nil {
		return githubapp.ValidationError{EventType: eventType, DeliveryID: delivery, Cause: err}
	}
	if owner := event.Repo().Owner; owner != "" {
		d.options.GitHub.NoteInstallation(owner, event.Installation.ID)
	}
	answered := d.options.Queue.NoteArrival()
	defer answered()
	outcome := "ignored"
	if listeners := d.listeners(event); len(listeners) > 0 {
		if outcome, err = d.store(ctx, event, listeners); err != nil {
			return err
		}
	}
	d.deliveries.WithLabelValues(outcome).Inc()
	d.log.DebugContext(ctx, "delivery "+outcome,
		"event", eventType, "action", event.Action, "repository", event.Repo().String())
	return nil
}

func (d dispatcher) listeners(event github.Event) []Listener {
	var listeners []Listener
	for _, s := range d.subscriptions {
		if slices.Contains(s.events, event.Type) || slices.Contains(s.events, event.Type+"."+event.Action) {
			listeners = append(listeners, s.listener)
		}
	}
	return listeners
}

// store marks the delivery seen in the transaction that holds its jobs, so it has both or neither.
func (d dispatcher) store(ctx context.Context, event github.Event, listeners []Listener) (outcome string, err error) {
	// A sender that hangs up is no reason to lose what it has sent.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), storeTimeout)
	defer cancel()
	err = d.options.Store.Write(ctx, func(tx *store.Tx) error {
		outcome = "duplicate"
		if event.Delivery != "" {
			const insert = `INSERT INTO deliveries (guid, received_at) VALUES ($1, $2) ON CONFLICT DO NOTHING`
			added, err := tx.Exec(ctx, insert, event.Delivery, time.Now())
			if err != nil || added == 0 {
				return err
			}
		}
		outcome = "stored"
		for _, listener := range listeners {
			if err := listener(ctx, tx, event); err != nil {
				return err
			}
		}
		return nil
	})
	return outcome, err
}

// deliveryID bounds a header that no signature covers.
func deliveryID(header string) string {
	return strings.ToValidUTF8(header[:min(len(header), maxDeliveryID)], "")
}
