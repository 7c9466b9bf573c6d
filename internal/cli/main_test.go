package cli_test

import (
	"os"
	"slices"
	"testing"

	"github.com/signalbox-dev/signalbox/internal/predict/render"
	"github.com/signalbox-dev/signalbox/internal/predict/render/helm"
	"github.com/signalbox-dev/signalbox/internal/predict/worker"
	"github.com/signalbox-dev/signalbox/internal/predict/worker/spawn"
)

// TestMain lets this program be the worker that doctor starts.
func TestMain(m *testing.M) {
	if !slices.Equal(os.Args[1:], []string{spawn.Argument}) {
		m.Run()
	} else if worker.Serve(render.Engines{helm.Engine()}, nil) != nil {
		os.Exit(1)
	}
}
