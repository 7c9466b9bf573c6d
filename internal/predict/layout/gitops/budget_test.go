package gitops_test

import (
	"strings"
	"testing"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/predict/layout/gitops"
)

func TestASpentBudgetParsesNoMore(t *testing.T) {
	var budget gitops.Budget
	large, calls := []manifest.Object{{Content: map[string]any{"data": []any{strings.Repeat("x", 1<<20)}}}}, 0
	var err error
	for range 1000 {
		_, err = budget.Parse(func() ([]manifest.Object, error) { calls++; return large, nil })
	}
	if calls < 500 || calls > 700 || err == nil {
		t.Errorf("parsed %d MiB, and then gave %v", calls, err)
	}
}
