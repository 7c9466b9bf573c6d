// Package discover tries every layout on a repository.
package discover

import (
	"context"

	"github.com/signalbox-dev/signalbox/internal/layout"
	"github.com/signalbox-dev/signalbox/internal/layout/clusterenv"
)

// All implements layout.Discover.
func All(ctx context.Context, repo layout.Repository) (layout.Found, error) {
	return clusterenv.Discover(ctx, repo, nil)
}
