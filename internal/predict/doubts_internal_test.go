package predict

import (
	"fmt"
	"testing"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/predict/finding"
	"github.com/signalbox-dev/signalbox/internal/predict/layout"
)

func TestAnOldAPIThatTheBaseUsesIsUndecidedUntilTheVersionIsGiven(t *testing.T) {
	using := func(apiVersion, kind string) *layout.Environment {
		content := map[string]any{"apiVersion": apiVersion, "kind": kind, "metadata": map[string]any{"name": "a"}}
		return &layout.Environment{Objects: []manifest.Object{{Content: content}}}
	}
	for _, tc := range []struct {
		kind, base, head, version string
		want                      finding.Result
	}{
		{"CronJob", "batch/v1beta1", "batch/v1beta1", "", finding.Undecided},
		{"CronJob", "batch/v1beta1", "batch/v1beta1", "1.34", finding.Deny},
		{"CronJob", "batch/v1", "batch/v1beta1", "", finding.Deny},
		{"CronJob", "batch/v2", "batch/v2", "", finding.Deny},
		{"Cronjob", "batch/v1", "batch/v1", "", finding.Deny},
		{"PodSecurityPolicy", "policy/v1beta1", "policy/v1beta1", "", finding.Undecided},
	} {
		refusal := finding.Finding{Result: finding.Deny, Policy: "Schema", Rule: "api", Resource: tc.kind + "/a"}
		c := pair{head: using(tc.head, tc.kind), base: using(tc.base, tc.kind)}
		if got := c.weighVersion(layout.Cluster{KubeVersion: tc.version}, []finding.Finding{refusal}); got[0].Result != tc.want {
			t.Errorf("%+v: got %s", tc, got[0].Result)
		}
	}
}

func TestPlaceholdersAreStandInsWhereTheBaseHasSomeAndNoDeployerIsKnown(t *testing.T) {
	using := func(inferred bool, spec string) *layout.Environment {
		objects, err := manifest.Parse("", []byte("{apiVersion: apps/v1, kind: Deployment, metadata: {name: a}, spec: {"+spec+"}}"))
		if err != nil {
			t.Fatal(err)
		}
		return &layout.Environment{Objects: objects, Inferred: inferred}
	}
	const counted, script = "replicas: '${COUNT:=1}'", "note: 'echo ${HOME}'"
	for name, tc := range map[string]struct {
		pair
		want string
	}{
		"on both sides":    {pair{using(true, counted+", "+script), using(true, counted)}, "[{Deployment/a  [spec replicas] 2}]"},
		"the first one":    {pair{using(true, counted), using(true, script)}, "[]"},
		"a new one":        {pair{using(true, counted), nil}, "[]"},
		"under a deployer": {pair{using(false, counted), using(false, counted)}, "[]"},
	} {
		if tc.weighPlaceholders(); fmt.Sprint(tc.head.StandIns) != tc.want {
			t.Errorf("%s: %v, want %s", name, tc.head.StandIns, tc.want)
		}
	}
}
