package githubtest

import (
	"bytes"
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
)

// deliveryTimeout is how long GitHub waits for a webhook's answer.
const deliveryTimeout = 10 * time.Second

// Event is one webhook. Sending it twice makes a duplicate, with the same GUID.
type Event struct {
	GUID, Type, Action string
	Payload            []byte
}

// Delivery is one try at sending an event.
type Delivery struct {
	Event
	// Status is 0 if no answer came.
	Status int
	At     time.Time
	Took   time.Duration
}

type hooks struct {
	url, secret string
	intercept   func(Event)
	queued      []Event
	// unsent counts the queued events and the one on its way.
	unsent int
	wake   chan struct{}
	log    []Delivery
}

// SetWebhook has events sent to an address from now on, one at a time and in order.
// Until then, and with an empty address, events are not made at all.
func (s *Server) SetWebhook(url, secret string) {
	defer s.lock()()
	s.hooks.url, s.hooks.secret = url, secret
}

// Intercept hands events to take, in order, in place of sending them; it may Send them, more than
// once or never. Nil ends that.
func (s *Server) Intercept(take func(Event)) {
	defer s.lock()()
	s.hooks.intercept = take
}

// Flush waits until every event so far has been sent or intercepted.
func (s *Server) Flush() {
	for {
		unlock := s.lock()
		unsent := s.hooks.unsent
		unlock()
		if unsent == 0 {
			return
		}
		time.Sleep(time.Millisecond)
	}
}

// Deliveries lists the tries so far, oldest first.
func (s *Server) Deliveries() []Delivery {
	defer s.lock()()
	return slices.Clone(s.hooks.log)
}

// Emit makes an event with the given fields, to which it adds the repository, the installation and the sender.
func (r *Repo) Emit(event, sender string, fields map[string]any) {
	defer r.server.lock()()
	r.emit(event, sender, maps.Clone(fields))
}

func (r *Repo) emit(event, sender string, payload object) {
	if r.installation == nil {
		return
	}
	payload["repository"], payload["sender"] = r.json(), r.server.userJSON(sender)
	payload["installation"] = object{"id": r.installation.id, "node_id": nodeID("I", r.installation.id)}
	r.server.queue(event, payload)
}

func (s *Server) queue(event string, payload object) {
	always := s.options.Events == nil || strings.HasPrefix(event, "installation")
	subscribed := always || slices.Contains(s.options.Events, event)
	if !subscribed || s.hooks.url == "" && s.hooks.intercept == nil {
		return
	}
	action, _ := payload["action"].(string)
	s.enqueue(Event{GUID: strings.ToLower(rand.Text()), Type: event, Action: action, Payload: must(json.Marshal(payload))})
}

func (s *Server) enqueue(event Event) {
	s.hooks.queued = append(s.hooks.queued, event)
	s.hooks.unsent++
	select {
	case s.hooks.wake <- struct{}{}:
	default:
	}
}

func (s *Server) deliverQueued(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-s.hooks.wake:
		}
		unlock := s.lock()
		events := s.hooks.queued
		s.hooks.queued = nil
		unlock()
		for _, event := range events {
			s.deliver(ctx, event)
		}
	}
}

func (s *Server) deliver(ctx context.Context, event Event) {
	unlock := s.lock()
	take := s.hooks.intercept
	unlock()
	if take != nil {
		take(event)
	} else {
		s.Send(ctx, event)
	}
	defer s.lock()()
	s.hooks.unsent--
}

// Send delivers an event to the webhook's address now, and logs the try for the deliveries API.
func (s *Server) Send(ctx context.Context, event Event) Delivery {
	unlock := s.lock()
	url := s.hooks.url
	unlock()
	return s.SendTo(ctx, url, event)
}

// SendTo is Send to another address, such as one replica's.
func (s *Server) SendTo(ctx context.Context, url string, event Event) Delivery {
	unlock := s.lock()
	secret := s.hooks.secret
	unlock()
	ctx, cancel := context.WithTimeout(ctx, deliveryTimeout)
	defer cancel()
	start, delivery := time.Now(), Delivery{Event: event}
	if response, err := http.DefaultClient.Do(event.Request(ctx, url, secret)); err == nil {
		_, _ = io.Copy(io.Discard, response.Body)
		_ = response.Body.Close()
		delivery.Status = response.StatusCode
	}
	delivery.Took = time.Since(start)
	defer s.lock()()
	delivery.At = time.Now()
	s.hooks.log = append(s.hooks.log, delivery)
	return delivery
}

// Request is the event as GitHub would post it, signed with a secret.
func (e Event) Request(ctx context.Context, url, secret string) *http.Request {
	signature := hmac.New(sha256.New, []byte(secret))
	signature.Write(e.Payload)
	request := must(http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(e.Payload)))
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("X-GitHub-Event", e.Type)
	request.Header.Set("X-GitHub-Delivery", e.GUID)
	request.Header.Set("X-Hub-Signature-256", "sha256="+hex.EncodeToString(signature.Sum(nil)))
	return request
}

func init() {
	extend(func(s *Server) {
		s.route("GET /app/hook/deliveries", asApp, s.listDeliveries)
		s.route("POST /app/hook/deliveries/{delivery_id}/attempts", asApp, func(r *request) reply {
			id := r.number("delivery_id")
			if id < 1 || id > int64(len(s.hooks.log)) {
				return notFound()
			}
			s.enqueue(s.hooks.log[id-1].Event)
			return reply{status: http.StatusAccepted, body: object{}}
		})
	})
}

// listDeliveries pages by cursor, newest first. A delivery's id is its place in the log, from 1.
func (s *Server) listDeliveries(r *request) reply {
	id, err := strconv.Atoi(r.query("cursor"))
	if err != nil || id > len(s.hooks.log) {
		id = len(s.hooks.log)
	}
	items := []object{}
	for size := r.pageSize(); id > 0 && len(items) < size; id-- {
		d := s.hooks.log[id-1]
		items = append(items, object{
			"id": id, "guid": d.GUID, "delivered_at": stamp(d.At), "redelivery": false, "duration": d.Took.Seconds(),
			"status": http.StatusText(d.Status), "status_code": d.Status, "event": d.Type, "action": orNull(d.Action),
			"installation_id": nil, "repository_id": nil,
		})
	}
	answer := ok(items)
	if id > 0 {
		answer.header = r.link("cursor", id)
	}
	return answer
}
