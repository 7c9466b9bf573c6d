package cli

import (
	"github.com/signalbox-dev/signalbox/internal/predict/admission"
	"github.com/signalbox-dev/signalbox/internal/predict/render"
)

// Engines are the parts that are slow to link. Only cmd/signalbox names their packages.
type Engines struct {
	Compile admission.Compile
	// Snapshot reads a live cluster's policies, and the objects that admission looks up.
	Snapshot admission.Snapshot
	// Runner, if set, renders in place of worker processes, which a test's program cannot be.
	Runner render.Runner
}
