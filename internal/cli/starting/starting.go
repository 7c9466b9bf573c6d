// Package starting keeps the collector off while the linked libraries initialise: nearly all that they
// allocate stays, so its runs would free little. The fewer imports it has, the earlier it is initialised.
package starting

import "runtime/debug"

var gcPercent = debug.SetGCPercent(-1)

// Done turns the collector back to what the environment asks for.
func Done() { debug.SetGCPercent(gcPercent) }
