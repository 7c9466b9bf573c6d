package gitops

import (
	"fmt"
	"sync/atomic"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
)

const (
	// maxValues is how many values the plain manifests of one commit may hold.
	maxValues = 10_000_000
	// bytesPerValue is the length of text that counts as one.
	bytesPerValue = 64
)

// Budget bounds the manifests that are parsed in this process, where no worker's limits apply.
type Budget struct{ spent atomic.Int64 }

// Parse calls parse unless the budget is spent, and counts what it returns.
func (b *Budget) Parse(parse func() ([]manifest.Object, error)) ([]manifest.Object, error) {
	if err := b.Exceeded(); err != nil {
		return nil, err
	}
	objects, err := parse()
	for _, object := range objects {
		b.spent.Add(countValues(object.Content))
	}
	return objects, err
}

// Exceeded is the error of a budget that is spent.
func (b *Budget) Exceeded() error {
	if b.spent.Load() > maxValues {
		const format = "the repository's plain manifests hold more than %d million values; " +
			"exclude some in .signalbox.yaml, or split it"
		return fmt.Errorf(format, maxValues/1_000_000)
	}
	return nil
}

func countValues(value any) int64 {
	count := int64(1)
	switch typed := value.(type) {
	case map[string]any:
		for key, item := range typed {
			count += int64(len(key)/bytesPerValue) + countValues(item)
		}
	case []any:
		for _, item := range typed {
			count += countValues(item)
		}
	case string:
		count += int64(len(typed) / bytesPerValue)
	}
	return count
}
