// Package clusterenv is the layout in which <cluster>/<env>/values.yaml is one release of a chart.
package clusterenv

import (
	"context"

	"github.com/signalbox-dev/signalbox/internal/layout"
)

// Discover implements layout.Discover. It finds nothing in a repository that is laid out otherwise.
func Discover(context.Context, layout.Repository) (layout.Found, error) { return layout.Found{}, nil }
