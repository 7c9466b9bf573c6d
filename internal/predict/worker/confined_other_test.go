//go:build !linux

package worker_test

import (
	"context"
	"errors"

	"github.com/signalbox-dev/signalbox/internal/predict/render"
)

func tryEscape(context.Context, render.Scope, string) (string, error) {
	return "", errors.ErrUnsupported
}
