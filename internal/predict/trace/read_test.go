package trace_test

import (
	"testing"

	"github.com/signalbox-dev/signalbox/internal/predict/finding"
	"github.com/signalbox-dev/signalbox/internal/predict/trace"
)

func TestWhatAnExpressionReadOutweighsItsMessage(t *testing.T) {
	const containers = "spec.template.spec.containers"
	for read, want := range map[string]string{
		containers + ".name=main.image":            "a.yaml:18",
		containers + ".0.image":                    "a.yaml:14",
		containers + ".name=main.resources.limits": "a.yaml:21",
		containers + ".name=main":                  "a.yaml:17",
		containers + ".name=injected.image":        "a.yaml:12",
		finding.WholeObject:                        "a.yaml:1",
	} {
		cause := trace.Cause{
			Object: objectOf(t, "a.yaml", deployment), Read: read, Message: `privileged: "9" replicas need hostNetwork`,
		}
		if got := locate(map[string]string{"a.yaml": deployment}, cause); got != want {
			t.Errorf("%s: got %s, want %s", read, got, want)
		}
	}
}
