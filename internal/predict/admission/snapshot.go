package admission

import (
	"context"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
)

// Snapshot reads the standing objects of the live cluster that a kubeconfig and a context name;
// empty names mean what they mean to kubectl. It only reads, and never a Secret.
type Snapshot func(ctx context.Context, kubeconfig, kubeContext string) (Standing, error)

// Standing is a live cluster's version and standing objects.
type Standing struct {
	KubeVersion string
	Objects     []manifest.Object
}
