package report_test

import (
	"encoding/base64"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/signalbox-dev/signalbox/internal/predict/report"
)

func TestDiffPairsObjectsByIdentity(t *testing.T) {
	base := objects(t, `
{apiVersion: v1, kind: ConfigMap, metadata: {name: same}}
---
{apiVersion: autoscaling/v1, kind: HorizontalPodAutoscaler, metadata: {name: shop}}
---
{apiVersion: batch/v1, kind: Job, metadata: {generateName: hook-}}
---
{apiVersion: v1, kind: Service, metadata: {name: shop, namespace: old}}`)
	head := objects(t, `
{apiVersion: batch/v1, kind: Job, metadata: {generateName: hook-}}
---
{apiVersion: batch/v1, kind: Job, metadata: {generateName: hook-}}
---
{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: shop}}
---
{apiVersion: v1, kind: Service, metadata: {name: shop}}
---
{kind: ConfigMap, metadata: {name: same}, apiVersion: v1}`)
	var got []string
	for _, change := range report.DiffObjects(base, head, "shop") {
		got = append(got, string(change.Action)+" "+change.Resource)
	}
	if diff := cmp.Diff([]string{"added Job/hook-", "modified HorizontalPodAutoscaler/shop", "added Service/shop", "deleted Service/shop"}, got); diff != "" {
		t.Error(diff)
	}
}

func TestDiffNeverShowsASecretValue(t *testing.T) {
	const secret = "{apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: {k: PLAIN}}\n---\n"
	for name, template := range map[string]string{
		"data":                     "{apiVersion: v1, kind: Secret, metadata: {name: s}, data: {k: ENCODED}}",
		"stringData":               secret,
		"a misspelt field":         "{apiVersion: v1, kind: Secret, metadata: {name: s}, stringdata: {k: PLAIN}}",
		"data that is no map":      "{apiVersion: v1, kind: Secret, metadata: {name: s}, data: [PLAIN]}",
		"an annotation":            "{apiVersion: v1, kind: Secret, metadata: {name: s, annotations: {was: x PLAIN}}, data: {k: ENCODED}}",
		"repeated in a URL":        secret + "{apiVersion: v1, kind: ConfigMap, metadata: {name: c}, data: {url: 'db://shop:PLAIN@db'}}",
		"repeated in base64":       secret + "{apiVersion: v1, kind: ConfigMap, metadata: {name: c}, data: {k: ENCODED}}",
		"repeated as a key":        secret + "{apiVersion: v1, kind: ConfigMap, metadata: {name: c}, data: {PLAIN: admin}}",
		"a template of a Secret":   "{apiVersion: x/v1, kind: Object, metadata: {name: o}, spec: {manifest: {kind: Secret, stringData: {k: PLAIN}}}}",
		"a Secret inside a string": `{apiVersion: v1, kind: ConfigMap, metadata: {name: c}, data: {m: "kind: Secret\nstringData: {k: PLAIN}"}}`,
	} {
		var values []string
		version := func(plain string) string {
			encoded := base64.StdEncoding.EncodeToString([]byte(plain))
			values = append(values, plain, encoded)
			return strings.NewReplacer("PLAIN", plain, "ENCODED", encoded).Replace(template)
		}
		base, head := objects(t, version("first-value")), objects(t, version("second-value"))
		untouched := fmt.Sprint(head)
		for _, changes := range [][]report.ObjectChange{diff(base, head), diff(nil, head), diff(base, nil)} {
			for _, value := range values {
				if len(changes) == 0 || strings.Contains(fmt.Sprint(changes), value) {
					t.Errorf("%s: %q shows in, or nothing is in, %v", name, value, changes)
				}
			}
		}
		if fmt.Sprint(head) != untouched {
			t.Errorf("%s: masking changed the objects", name)
		}
	}
}

func TestTheDiffOfAHugeObjectIsCutByLines(t *testing.T) {
	text := "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: c}\ndata:\n  long: " + strings.Repeat("語", 5000) + "\n  many: |\n" + strings.Repeat("    line\n", 20_000)
	diff := diff(nil, objects(t, text))[0].Diff
	if len(diff) > 16<<10 || !strings.HasSuffix(diff, "more lines omitted.\n") || !strings.Contains(diff, "語…\n") {
		t.Errorf("%d bytes, ending in %q", len(diff), diff[len(diff)-60:])
	}
}
