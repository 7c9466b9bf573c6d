package load

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// memory is what a replica holds, in MiB: its own process, and the largest of its workers.
type memory struct{ server, worker float64 }

func (m memory) String() string {
	return fmt.Sprintf("server %.0f MiB, largest worker %.0f MiB", m.server, m.worker)
}

// grewFrom allows a quarter for the garbage collector's swings.
func (m memory) grewFrom(before memory) bool {
	return m.server > 1.25*before.server || m.worker > 1.25*before.worker
}

// memory reads the first replica's. Workers show only on Linux.
func (r *rig) memory() memory {
	const mebibyte = 1 << 20
	witness := r.replicas[0]
	m := memory{server: witness.Metrics()["process_resident_memory_bytes"] / mebibyte}
	statuses, _ := filepath.Glob("/proc/[0-9]*/status")
	for _, file := range statuses {
		status, _ := os.ReadFile(file) // The process may have ended.
		if _, rest, found := strings.Cut(string(status), "VmRSS:"); found && strings.Contains(string(status), fmt.Sprintf("\nPPid:\t%d\n", witness.PID())) {
			var kibibytes float64
			_, _ = fmt.Sscan(rest, &kibibytes)
			m.worker = max(m.worker, kibibytes/1024)
		}
	}
	return m
}

// watchMemory samples until peak is called.
func (r *rig) watchMemory() (peak func() memory) {
	ctx, stop := context.WithCancel(r.t.Context())
	most := make(chan memory, 1)
	go func() {
		var seen memory
		defer func() { most <- seen }()
		for {
			now := r.memory()
			seen = memory{max(seen.server, now.server), max(seen.worker, now.worker)}
			select {
			case <-ctx.Done():
				return
			case <-time.After(time.Second):
			}
		}
	}()
	return func() memory {
		stop()
		return <-most
	}
}
