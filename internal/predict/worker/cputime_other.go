//go:build !unix

package worker

import "time"

// cpuTime falls back on the clock.
func cpuTime() time.Duration { return time.Duration(time.Now().UnixNano()) }
