package github

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"unicode/utf8"
)

// GitHub's limits on a repository_dispatch.
const (
	maxDispatchType  = 100
	maxDispatchKeys  = 10
	maxDispatchBytes = 64_000
)

// CheckDispatch refuses an event type or a JSON payload that GitHub would.
func CheckDispatch(eventType string, payload []byte) error {
	var keys map[string]json.RawMessage
	switch {
	case eventType == "" || utf8.RuneCountInString(eventType) > maxDispatchType:
		return fmt.Errorf("a dispatch's event type needs 1 to %d characters", maxDispatchType)
	case len(payload) >= maxDispatchBytes:
		return fmt.Errorf("the dispatch's payload is %w: it must be under 64 KB", ErrTooLarge)
	case len(payload) > 0 && json.Unmarshal(payload, &keys) != nil:
		return errors.New("a dispatch's payload must be a JSON object")
	case len(keys) > maxDispatchKeys:
		const tooMany = "the dispatch's payload is %w: it has %d keys, and GitHub takes %d"
		return fmt.Errorf(tooMany, ErrTooLarge, len(keys), maxDispatchKeys)
	}
	return nil
}

// Dispatch sends a repository_dispatch; the session needs contents: write. Success does not prove
// that a workflow ran, nor failure that none did, so a payload should carry an id.
func (s *Session) Dispatch(ctx context.Context, eventType string, payload any) error {
	encoded, err := json.Marshal(payload)
	if err == nil {
		err = CheckDispatch(eventType, encoded)
	}
	if err == nil {
		request := map[string]any{"event_type": eventType, "client_payload": json.RawMessage(encoded)}
		_, err = s.call(ctx, http.MethodPost, s.path("dispatches"), request, nil)
	}
	if err != nil {
		return fmt.Errorf("dispatch %.100q to %s: %w", eventType, s.repo, err)
	}
	return nil
}
