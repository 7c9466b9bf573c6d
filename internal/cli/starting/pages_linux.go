package starting

import (
	"runtime"
	"syscall"
)

// useHugePages asks for huge pages under the first part of the heap. A command that ends within a second
// otherwise spends a quarter of it on page faults. Go has no setting for that, and hands out its lowest
// addresses first, so one allocation that is advised and freed marks the range.
func useHugePages() {
	const firstBytes = 128 << 20
	_ = syscall.Madvise(make([]byte, firstBytes), syscall.MADV_HUGEPAGE) // A kernel may have none.
	runtime.GC()
}
