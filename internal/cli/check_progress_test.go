package cli

import (
	"strings"
	"sync/atomic"
	"testing"

	"github.com/signalbox-dev/signalbox/internal/dev/testenv"
)

// lastWrite keeps only what was written last.
type lastWrite struct{ atomic.Value }

func (w *lastWrite) Write(data []byte) (int, error) {
	w.Store(string(data))
	return len(data), nil
}

func TestTheProgressLineNeverGoesBackAndIsErased(t *testing.T) {
	var screen lastWrite
	screen.Store("")
	p := &progress{}
	p.judged(2, 5)
	p.judged(1, 5)
	p.show(&screen, 0)
	testenv.Eventually(t, "the line", func() bool { return strings.HasPrefix(screen.Load().(string), clearLine+"Judging: 2 of 5") })
	if p.stop(); screen.Load() != clearLine {
		t.Errorf("the last write was %q", screen.Load())
	}
}
