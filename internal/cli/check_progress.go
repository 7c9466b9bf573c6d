package cli

import (
	"context"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/signalbox-dev/signalbox/internal/predict"
	"github.com/signalbox-dev/signalbox/internal/predict/render"
)

const (
	// quietStart spares a quick run any flicker.
	quietStart     = time.Second
	redrawInterval = 200 * time.Millisecond
	clearLine      = "\r\x1b[K"
)

// progress keeps one line of a terminal up to date, and writes nothing anywhere else.
type progress struct {
	stop func()

	mu                   sync.Mutex
	renders, done, total int
}

func startProgress(out io.Writer, validator *predict.Validator) *progress {
	p := &progress{stop: func() {}}
	validator.Runner, validator.Progress = countingRunner{validator.Runner, p}, p.judged
	if _, isTerminal := terminalWidth(out); isTerminal {
		p.show(out, quietStart)
	}
	return p
}

func (p *progress) show(out io.Writer, after time.Duration) {
	stopping, stopped := make(chan struct{}), make(chan struct{})
	p.stop = func() { close(stopping); <-stopped }
	go func() {
		defer close(stopped)
		started, erase := time.Now(), ""
		for wait := after; ; wait, erase = redrawInterval, clearLine {
			select {
			case <-stopping:
				_, _ = io.WriteString(out, erase)
				return
			case <-time.After(wait):
				_, _ = fmt.Fprintf(out, "%s%s (%.0fs)", clearLine, p.text(), time.Since(started).Seconds())
			}
		}
	}()
}

func (p *progress) text() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.total == 0 {
		return fmt.Sprintf("Rendering: %d done", p.renders)
	}
	return fmt.Sprintf("Judging: %d of %d", p.done, p.total)
}

func (p *progress) judged(done, total int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.done, p.total = max(p.done, done), total
}

// countingRunner tells a progress line of each job that ends.
type countingRunner struct {
	render.Runner
	progress *progress
}

func (r countingRunner) Run(ctx context.Context, job string, scope render.Scope, request []byte) ([]byte, error) {
	result, err := r.Runner.Run(ctx, job, scope, request)
	r.progress.mu.Lock()
	defer r.progress.mu.Unlock()
	r.progress.renders++
	return result, err
}
