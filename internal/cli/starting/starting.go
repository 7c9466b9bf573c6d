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

func init() {
	if len(os.Args) > 1 && (os.Args[1] == "check" || os.Args[1] == "render") {
		// A worker has the same libraries to initialise, and can do so meanwhile.
		spawn.Ahead()
		useHugePages()
	}
}

// Done turns the collector back to what the environment asks for.
func Done() { debug.SetGCPercent(gcPercent) }
