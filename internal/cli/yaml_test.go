package cli

import (
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"sigs.k8s.io/yaml"

	"github.com/signalbox-dev/signalbox/internal/access/apply/applytest"
	"github.com/signalbox-dev/signalbox/internal/resource"
)

func TestYAMLIsAsIfConvertedAtOnce(t *testing.T) {
	var objects []resource.Object
	for _, kind := range resource.Kinds() {
		objects = append(objects, applytest.Sample(t, kind.Name, "default", "web"))
	}
	var events []resource.AuditEvent
	for _, detail := range []string{"1e3", "null", "a\nitems: []\n", "kept\n\n", "<é> \u2028", strings.Repeat("long ", 50)} {
		events = append(events, resource.AuditEvent{ID: 1<<53 + 1, Time: time.Unix(0, 0), Detail: detail})
	}
	for _, value := range []any{
		objects[0], objects, resourceList{Kind: "List", Items: objects}, resourceList{Items: []resource.Object{}},
		resourceList{}, resource.AuditPage{Items: events, Continue: "7"},
		map[string]any{"a": map[string]any{"items": []int{}}, "items": []any{1.5, "kept\n\n", nil}, "z": "items: []\n"},
	} {
		var got strings.Builder
		want, _ := yaml.Marshal(value)
		if err := writeYAML(&got, value); err != nil || got.String() != string(want) {
			t.Errorf("got %v and\n%s\nwant\n%s", err, &got, want)
		}
	}
}

func BenchmarkYAMLOf100000Resources(b *testing.B) {
	project := applytest.Sample(b, resource.KindProject, "default", "web")
	list := resourceList{Items: slices.Repeat([]resource.Object{project}, 100_000)}
	for b.Loop() {
		if err := writeYAML(io.Discard, list); err != nil {
			b.Fatal(err)
		}
	}
}
