package predict

import (
	"testing"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/predict/finding"
	"github.com/signalbox-dev/signalbox/internal/predict/layout"
)

func TestAnOldAPIThatTheBaseUsesIsUndecidedUntilTheVersionIsGiven(t *testing.T) {
	using := func(apiVersion string) *layout.Environment {
		content := map[string]any{"apiVersion": apiVersion, "kind": "CronJob", "metadata": map[string]any{"name": "a"}}
		return &layout.Environment{Objects: []manifest.Object{{Content: content}}}
	}
	for _, tc := range []struct {
		base, head, version string
		want                finding.Result
	}{
		{"batch/v1beta1", "batch/v1beta1", "", finding.Undecided},
		{"batch/v1beta1", "batch/v1beta1", "1.34", finding.Deny},
		{"batch/v1", "batch/v1beta1", "", finding.Deny},
		{"batch/v2", "batch/v2", "", finding.Deny},
	} {
		refusal := finding.Finding{Result: finding.Deny, Policy: "Schema", Rule: "api", Resource: "CronJob/a"}
		c := pair{head: using(tc.head), base: using(tc.base)}
		if got := c.weighVersion(layout.Cluster{KubeVersion: tc.version}, []finding.Finding{refusal}); got[0].Result != tc.want {
			t.Errorf("%+v: got %s", tc, got[0].Result)
		}
	}
}
