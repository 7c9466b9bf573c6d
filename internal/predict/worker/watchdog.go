package worker

import (
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

const (
	watchInterval = 10 * time.Millisecond
	// maxStackBytes is ample for Helm's deepest includes, and ends endless recursion early.
	maxStackBytes = 128 << 20
	// gcPercent trades memory, which the limit bounds, for the time that a small heap spends collecting.
	gcPercent = 400
)

// watch ends the process if it goes past a limit before stop is called. Templates cannot be
// interrupted, so nothing less would do. It counts processor time, which a busy machine does not inflate.
func watch(cpu time.Duration, memoryBytes int64) (stop func()) {
	debug.SetMaxStack(maxStackBytes)
	debug.SetGCPercent(gcPercent)
	debug.SetMemoryLimit(memoryBytes / 4 * 3)
	deadline := cpuTime() + cpu
	done := make(chan struct{})
	go func() {
		ticker := time.NewTicker(watchInterval)
		defer ticker.Stop()
		for {
			select {
			case <-done:
				return
			case <-ticker.C:
			}
			if memoryInUse() > memoryBytes {
				os.Exit(exitOutOfMemory)
			}
			if cpuTime() > deadline {
				os.Exit(exitOutOfTime)
			}
		}
	}()
	return func() { done <- struct{}{} }
}

func memoryInUse() int64 {
	samples := []metrics.Sample{
		{Name: "/memory/classes/total:bytes"},
		{Name: "/memory/classes/heap/released:bytes"},
		{Name: "/memory/classes/heap/free:bytes"},
	}
	metrics.Read(samples)
	return int64(samples[0].Value.Uint64() - samples[1].Value.Uint64() - samples[2].Value.Uint64())
}
