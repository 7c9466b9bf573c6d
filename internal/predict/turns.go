package predict

import "runtime"

// maxUnderWay is how many environments may be between the start and the end of their judging.
const maxUnderWay = 256

// turns lets as many environments work at once as there are processors. One that waits for a registry
// hands its turn on, so that the requests of many are made side by side.
type turns chan struct{}

func newTurns() turns {
	t := make(turns, maxUnderWay+runtime.GOMAXPROCS(0))
	for range runtime.GOMAXPROCS(0) {
		t.give()
	}
	return t
}

func (t turns) take() { <-t }
func (t turns) give() { t <- struct{}{} }

// yield hands a turn on until resume.
func (t turns) yield() (resume func()) {
	t.give()
	return t.take
}
