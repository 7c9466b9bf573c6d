package manifest_test

import (
	"encoding/json"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
)

func TestAnObjectSurvivesJSON(t *testing.T) {
	var value func(t *rapid.T, depth int) any
	value = func(t *rapid.T, depth int) any {
		inner := rapid.Custom(func(t *rapid.T) any { return value(t, depth+1) })
		switch rapid.IntRange(0, 6-2*min(depth/3, 1)).Draw(t, "type") {
		case 0:
			return nil
		case 1:
			return rapid.Bool().Draw(t, "bool")
		case 2:
			return rapid.Int64().Draw(t, "whole")
		case 3:
			return float64(rapid.Int32().Draw(t, "number")) + 0.1
		case 4:
			return rapid.String().Draw(t, "text")
		case 5:
			return append([]any{}, rapid.SliceOfN(inner, 0, 3).Draw(t, "list")...)
		}
		return rapid.MapOfN(rapid.String(), inner, 0, 3).Draw(t, "map")
	}
	rapid.Check(t, func(t *rapid.T) {
		want := manifest.Object{Content: map[string]any{"a": value(t, 0)}, File: "a<b>.yaml", Line: 3, Ambiguity: "twice"}
		encoded, _ := json.Marshal(want)
		var got manifest.Object
		if err := json.Unmarshal(encoded, &got); err != nil || !cmp.Equal(want, got) {
			t.Fatal(err, cmp.Diff(want, got))
		}
	})
}
