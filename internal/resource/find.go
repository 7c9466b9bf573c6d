package resource

import (
	"context"
	"errors"
)

// Find is Get with nil, and no error, for a resource that does not exist.
func Find[T any, P Pointer[T]](ctx context.Context, reader Reader, namespace, name string) (*T, error) {
	object, err := Get[T, P](ctx, reader, namespace, name)
	if errors.Is(err, ErrNotFound) {
		return nil, nil
	}
	return object, err
}
