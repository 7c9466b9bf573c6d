package github

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"
)

// ErrNotGranted means that the App lacks a permission that only some repositories need.
var ErrNotGranted = errors.New("the App lacks a permission")

// memo computes a value once in a session's life.
func memo[T any](s *Session, key string, compute func() (T, error)) (T, error) {
	once, _ := s.memos.LoadOrStore(key, sync.OnceValues(compute))
	return once.(func() (T, error))()
}

// reading gives a second session on the repository that may read one more thing, such as "actions".
// It is closed with this one.
func (s *Session) reading(ctx context.Context, permission string) (*Session, error) {
	return memo(s, "session "+permission, func() (*Session, error) {
		other, err := s.app.Open(ctx, s.repo, Permissions{permission: Read})
		if Status(err) == http.StatusUnprocessableEntity {
			return nil, fmt.Errorf("%w; grant it %s: read", ErrNotGranted, permission)
		}
		if err == nil {
			s.others.Store(permission, other)
		}
		return other, err
	})
}
