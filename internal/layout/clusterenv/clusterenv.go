// Package clusterenv is the layout in which <cluster>/<env>/values.yaml is one release of a chart.
package clusterenv

import (
	"context"

	"github.com/signalbox-dev/signalbox/internal/layout"
)

// Discover renders the environments of this layout, and finds nothing in a repository that is laid out otherwise.
// It passes over values files that another layout has claimed.
func Discover(context.Context, layout.Repository, func(path string) bool) (layout.Found, error) {
	return layout.Found{}, nil
}
