package admission

import (
	"context"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
)

// Snapshot reads the bundled objects of the live cluster that a kubeconfig and a context name;
// empty names mean what they mean to kubectl. It only reads, and never a Secret.
type Snapshot func(ctx context.Context, kubeconfig, kubeContext string) (LiveCluster, error)

// LiveCluster is a live cluster's version and bundled objects.
type LiveCluster struct {
	KubeVersion string
	Objects     []manifest.Object
}
