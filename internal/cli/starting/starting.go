// Package starting shortens the time that the linked libraries take to initialise. The fewer imports it
// has, the earlier it runs.
package starting

import (
	"os"
	"runtime/debug"

	"github.com/signalbox-dev/signalbox/internal/predict/worker/spawn"
)

// Nearly all that the libraries allocate stays, so the collector would free little.
var gcPercent = debug.SetGCPercent(-1)

// A worker has the same libraries to initialise, and can do so meanwhile.
func init() {
	if len(os.Args) > 1 && (os.Args[1] == "check" || os.Args[1] == "render") {
		spawn.Ahead()
	}
}

// Done turns the collector back to what the environment asks for.
func Done() { debug.SetGCPercent(gcPercent) }
