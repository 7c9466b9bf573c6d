package worker_test

import (
	"context"
	"errors"
	"testing"

	"github.com/signalbox-dev/signalbox/internal/predict/results"
	"github.com/signalbox-dev/signalbox/internal/predict/worker"
)

func TestOnlyWhatWouldBeDecidedAlikeIsRemembered(t *testing.T) {
	first := worker.Case{KubeVersion: "1.34", Digest: "a", Batch: []byte(`{"objects":[]}`)}
	same := func(*worker.Case) {}
	for name, tc := range map[string]struct {
		both, second func(*worker.Case)
		answer       string
		err          error
		decided      int
	}{
		"the same case":       {both: same, second: same, decided: 1},
		"another batch":       {both: same, second: func(c *worker.Case) { c.Batch = []byte("{}") }, decided: 2},
		"another bundle":      {both: same, second: func(c *worker.Case) { c.Digest = "b" }, decided: 2},
		"another version":     {both: same, second: func(c *worker.Case) { c.KubeVersion = "1.35" }, decided: 2},
		"a bundle's clock":    {both: func(c *worker.Case) { c.Volatile = true }, second: same, decided: 2},
		"a release's clock":   {both: func(c *worker.Case) { c.Batch = []byte(`"{{ time_now_utc() }}"`) }, second: same, decided: 2},
		"a worker that died":  {both: same, second: same, err: errors.New("killed"), decided: 2},
		"an engine's trouble": {both: same, second: same, answer: `{"findings":[{"result":"error"}]}`, decided: 2},
	} {
		decided, c := 0, first
		decide := worker.Remembered(func(context.Context, worker.Case) ([]byte, error) {
			decided++
			return []byte(tc.answer), tc.err
		}, results.NewMemory())
		for _, change := range []func(*worker.Case){tc.both, tc.second} {
			change(&c)
			if answer, err := decide(t.Context(), c); string(answer) != tc.answer || !errors.Is(err, tc.err) {
				t.Errorf("%s: got %s, %v", name, answer, err)
			}
		}
		if decided != tc.decided {
			t.Errorf("%s: decided %d times, want %d", name, decided, tc.decided)
		}
	}
}
