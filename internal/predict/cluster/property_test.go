package cluster_test

import (
	"encoding/base64"
	"fmt"
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/predict/finding"
	"github.com/signalbox-dev/signalbox/internal/predict/report"
)

func TestNoFindingQuotesASecret(t *testing.T) {
	judge := compile(t,
		celPolicy("ValidatingPolicy", matching("", "secrets")+`, validations: [{expression: "false",
  messageExpression: "'now ' + object.data.a + ' is ' + string(base64.decode(object.data.a)) + (oldObject == null ? '' : ' was ' + oldObject.data.a)"}]`),
		classicPolicy("ClusterPolicy", "Secret", `validate: {message: "{{ request.object.data }}", deny: {}}`))
	random := rand.New(rand.NewPCG(1, 2))
	value := func() string {
		const alphabet = `abcXYZ019 "\<&'/+=`
		letters := make([]byte, 6+random.IntN(30))
		for i := range letters {
			letters[i] = alphabet[random.IntN(len(alphabet))]
		}
		return "q" + string(letters) + "q"
	}
	for range 100 {
		before, after := value(), value()
		secret := "{apiVersion: v1, kind: Secret, metadata: {name: a}, stringData: {a: %q}}"
		batch := change(t, fmt.Sprintf(secret, before), fmt.Sprintf(secret, after))
		shown := report.Environment{Findings: judge.Judge(t.Context(), batch).All()}
		var secrets report.Secrets
		secrets.Rendered(slices.Concat(batch.Objects, batch.Previous)...)
		if report.NewExit(func() *report.Secrets { return &secrets }).Seal(&shown, &secrets); len(shown.Findings) < 2 {
			t.Fatalf("the policies said too little: %+v", shown.Findings)
		}
		for _, finding := range shown.Findings {
			for _, plain := range []string{before, after} {
				if strings.Contains(finding.Message, plain) || strings.Contains(finding.Message, base64.StdEncoding.EncodeToString([]byte(plain))) {
					t.Fatalf("%q quotes %q", finding.Message, plain)
				}
			}
		}
	}
}

// Whatever is done to an object, the engine answers, does not fail, and leaves its input alone.
func TestDamagedObjectsGetAnAnswer(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for _, recorded := range recordedCases(t) {
		if !strings.HasPrefix(recorded.Name, "kinds/rendered") {
			judge, batch := recorded.prepare(t)
			for i, object := range batch.Objects {
				batch.Objects[i] = object.Clone()
				damage(random, batch.Objects[i].Content)
			}
			before := cloned(batch.Objects)
			outcome := judge.Judge(t.Context(), batch)
			if i := slices.IndexFunc(outcome.All(), func(f finding.Finding) bool { return f.Result == finding.Error }); i >= 0 {
				t.Errorf("%s: %+v for %v", recorded.Name, outcome.All()[i], batch.Objects)
			}
			if !reflect.DeepEqual(before, batch.Objects) {
				t.Errorf("%s: judging changed the objects", recorded.Name)
			}
		}
	}
}

func cloned(objects []manifest.Object) []manifest.Object {
	clones := make([]manifest.Object, len(objects))
	for i, object := range objects {
		clones[i] = object.Clone()
	}
	return clones
}

// damage replaces one value somewhere in content with one of another type.
func damage(random *rand.Rand, content map[string]any) {
	key := slices.Sorted(maps.Keys(content))[random.IntN(len(content))]
	if child, ok := content[key].(map[string]any); ok && len(child) > 0 && random.IntN(4) > 0 {
		damage(random, child)
		return
	}
	content[key] = []any{nil, "", int64(-1), true, []any{nil}, map[string]any{}}[random.IntN(6)]
}
