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

// UnlessGone is for work on a resource that may have been deleted meanwhile, which is no error.
func UnlessGone(err error) error {
	if errors.Is(err, ErrNotFound) {
		return nil
	}
	return err
}
