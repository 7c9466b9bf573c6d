package predict_test

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/signalbox-dev/signalbox/internal/files/tree"
	"github.com/signalbox-dev/signalbox/internal/predict"
	"github.com/signalbox-dev/signalbox/internal/predict/admission"
	"github.com/signalbox-dev/signalbox/internal/predict/bundle"
	"github.com/signalbox-dev/signalbox/internal/predict/finding"
	"github.com/signalbox-dev/signalbox/internal/predict/render"
	"github.com/signalbox-dev/signalbox/internal/predict/report"
	"github.com/signalbox-dev/signalbox/internal/predict/results"
)

// gossip quotes each object whole, as a policy's message may.
type gossip struct{}

func (gossip) APIVersions() []string { return nil }

type gossips struct{}

func (gossips) Judge(context.Context, string, bundle.Bundle) (admission.Judge, error) {
	return gossip{}, nil
}

func (gossip) Judge(_ context.Context, batch admission.Batch) admission.Outcome {
	outcome := admission.Unjudged(batch.Objects)
	for i, object := range batch.Objects {
		quoted, _ := json.Marshal(object.Content)
		for _, message := range []string{string(quoted), fmt.Sprint(object.Content), strings.Repeat("x", 690) + fmt.Sprint(object.Content["data"]) + strings.Repeat("y", 900)} {
			outcome.ByObject[i] = append(outcome.ByObject[i], finding.Finding{Result: finding.Deny, Policy: "gossip", Resource: object.Ref(), Message: message})
		}
	}
	return outcome
}

// hidingPlaces are repositories in which CANARY, or its base64 ENCODED, is a secret that reaches another object.
func hidingPlaces() map[string]files {
	const (
		secret = "---\napiVersion: v1\nkind: Secret\nmetadata: {name: hidden, namespace: flux-system}\n"
		plain  = "---\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: open, namespace: flux-system}\n"
		values = "valuesFrom: [{kind: Secret, name: hidden}]"
	)
	substituting := strings.Replace(fluxKustomization("targetNamespace: flux-system"), "kind: ConfigMap, name: vars", "kind: Secret, name: hidden", 1)
	release := func(fields, template, more string) files {
		return files{"flux/release.yaml": fluxRelease(fields) + "\n" + more, "chart/templates/a.yaml": template}
	}
	return map[string]files{
		"a sibling":            {"plain/a.yaml": secret + "data: {a: ENCODED}\n" + plain + "data: {a: 'x CANARY', b: ENCODED}"},
		"a sibling's URL":      {"plain/a.yaml": secret + "stringData: {a: 'db://shop:CANARY@db/shop'}\n" + plain + "data: {a: CANARY}"},
		"a sibling's settings": {"plain/a.yaml": secret + "stringData: {a: \"port=1\\npassword=CANARY\"}\n" + plain + "data: {a: CANARY}"},
		"another environment":  {"teams/red/a.yaml": secret + "stringData: {a: CANARY}", "plain/a.yaml": plain + "data: {a: CANARY}"},
		"a generator":          {"base/kustomization.yaml": "secretGenerator: [{name: s, literals: [a=CANARY]}]\nconfigMapGenerator: [{name: c, literals: [a=CANARY]}]"},
		"a variable": {"clusters/prod/flux.yaml": substituting, "clusters/prod/vars.yaml": secret + "data: {RESULT: ENCODED}",
			"flux/b.yaml": plain + "data: {a: 'https://hooks.example/${RESULT}'}"},
		"a variable in a name": {"clusters/prod/flux.yaml": substituting, "clusters/prod/vars.yaml": secret + "stringData: {RESULT: CANARY}",
			"flux/b.yaml": labelled("'a-${RESULT}'", "")},
		"a file of values": release(values, plain+"data: {a: {{ .Values.db.login }}, b: {{ printf \"shop:%s\" .Values.db.login | b64enc }}}",
			secret+"stringData: {values.yaml: 'db: {login: CANARY}'}"),
		"one value": release("valuesFrom: [{kind: Secret, name: hidden, valuesKey: a, targetPath: login}]", plain+"data: {a: {{ .Values.login }}}",
			secret+"data: {a: ENCODED}"),
		"a chart's error":           release(values, `{{ fail (print (repeat 480 "x") .Values.login (repeat 900 "y")) }}`, secret+"stringData: {values.yaml: 'login: CANARY'}"),
		"an inline value":           release("values: {login: CANARY}", secret+"data: {a: {{ b64enc .Values.login }}}", ""),
		"an inline value in a file": release("values: {login: CANARY}", secret+"stringData: {a: 'users:{{ .Values.login }};'}", ""),
		"an upgrade's Secret":       release("values: {login: CANARY}", "{{ if .Release.IsUpgrade }}\n"+secret+"data: {a: {{ b64enc .Values.login }}}\n{{ end }}", ""),
		"a ConfigMap's value": release("valuesFrom: [{kind: ConfigMap, name: open}]", secret+"stringData: {a: 'x{{ .Values.login }}'}",
			plain+"data: {values.yaml: 'login: CANARY'}"),
		"an Application's values": {"apps/helm.yaml": argoApplication("helm", "path: chart, helm: {values: 'login: CANARY'}"),
			"chart/templates/a.yaml": secret + "stringData: {a: 'x{{ .Values.login }}'}"},
	}
}

func TestNoFormatShowsASecret(t *testing.T) {
	places, validator := hidingPlaces(), fleetValidator()
	validator.Runner, validator.Judges = render.Cached(validator.Runner, results.NewMemory()), gossips{}
	for name, place := range places {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			canaries := rapid.StringMatching(`q[a-z0-9]{10,24}[0-9]`)
			for seed := range 3 {
				var planted []string
				plant := func(canary string) *tree.Tree {
					encoded, edit := base64.StdEncoding.EncodeToString([]byte(canary)), files{}
					for file, content := range place {
						edit[file] = strings.NewReplacer("CANARY", canary, "ENCODED", encoded).Replace(content)
					}
					planted = append(planted, canary[:8], canary[len(canary)-8:], encoded[:8],
						base64.StdEncoding.EncodeToString([]byte(canary[1:7])), base64.StdEncoding.EncodeToString([]byte(canary[2:8])))
					return fleet(edit)
				}
				change := predict.Change{URL: fleetURL, Base: plant(canaries.Example(2 * seed)), Head: plant(canaries.Example(2*seed + 1))}
				result := validator.Check(t.Context(), predict.Request{Change: change}).Report
				var shown bytes.Buffer
				for _, format := range report.Formats() {
					if err := result.Write(&shown, format, report.Style{}); err != nil {
						t.Fatal(err)
					}
				}
				fmt.Fprint(&shown, result.Output(predict.Name, "", ""))
				for _, canary := range planted {
					if at := strings.Index(shown.String(), canary); at >= 0 {
						t.Fatalf("%s shows in %q", canary, shown.String()[max(at-200, 0):at+20])
					}
				}
				if !strings.Contains(shown.String(), "(masked)") {
					t.Fatalf("the secret reached nothing:\n%s", &shown)
				}
			}
		})
	}
}
