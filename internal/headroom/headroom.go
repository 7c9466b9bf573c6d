// Package headroom is imported to spare the commands that judge objects most of their garbage
// collections. They allocate fast and keep little, so the collector would otherwise run every few
// megabytes and take a quarter of their time.
//
// It imports only os, so that it is initialised before Kubernetes and Kyverno are.
package headroom

import "os"

// reserveBytes is never touched, and so takes no memory itself. The collector counts it as live,
// which lets the heap grow by that much more between collections.
const reserveBytes = 160 << 20

var reserve []byte //nolint:unused // it only has to stay alive

func init() {
	tuned := os.Getenv("GOGC") != "" || os.Getenv("GOMEMLIMIT") != ""
	if len(os.Args) > 1 && !tuned && (os.Args[1] == "check" || os.Args[1] == "eval" || os.Args[1] == "render") {
		reserve = make([]byte, reserveBytes)
	}
}
