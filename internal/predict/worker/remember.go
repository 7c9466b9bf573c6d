package worker

import (
	"bytes"
	"context"
	"slices"

	"github.com/signalbox-dev/signalbox/internal/predict/finding"
	"github.com/signalbox-dev/signalbox/internal/predict/results"
)

// Remembered returns a Decide that answers from a store the cases that have been decided before.
// Trouble is not kept, nor is an answer that may depend on the time or on chance.
func Remembered(decide Decide, store results.Store) Decide {
	return func(ctx context.Context, c Case) ([]byte, error) {
		if len(c.Batch) > 0 && (c.Volatile || isVolatile(c.Batch)) {
			return decide(ctx, c)
		}
		key := results.Key{}.With("verdict", c.KubeVersion, c.Digest, string(c.Batch))
		if answer, found := store.Get(key); found {
			return answer, nil
		}
		answer, err := decide(ctx, c)
		if err == nil && ctx.Err() == nil && !bytes.Contains(answer, []byte(`"result":"`+finding.Error+`"`)) {
			store.Put(key, answer)
		}
		return answer, err
	}
}

// isVolatile reports whether JSON holds a policy that may read the clock or draw lots, in JMESPath, CEL
// or Rego, or that checks a certificate's dates.
func isVolatile(encoded []byte) bool {
	return slices.ContainsFunc([]string{
		"time_now", "time_since", "now(", "now_ns(", "random(", "rand.intn(", "uuid.rfc4122(", "io.jwt.", "crypto.x509.",
		`"attestors"`, `"verifyImages"`,
	}, func(word string) bool { return bytes.Contains(encoded, []byte(word)) })
}
