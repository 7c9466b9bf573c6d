package resource_test

import (
	"encoding/json"
	"errors"
	"flag"
	"os"
	"strings"
	"testing"

	"github.com/invopop/jsonschema"
)

var update = flag.Bool("update", false, "rewrite descriptions.json")

func TestTheDescriptionsAreCurrent(t *testing.T) {
	var source jsonschema.Reflector
	if err := source.AddGoComments("resource", ".", jsonschema.WithFullComment()); err != nil {
		t.Fatal(err)
	}
	comments := map[string]string{}
	for name, comment := range source.CommentMap {
		if name, ours := strings.CutPrefix(name, "resource."); ours && comment != "" {
			comments[name] = strings.Join(strings.Fields(comment), " ")
		}
	}
	want, err := json.MarshalIndent(comments, "", "  ")
	if want = append(want, '\n'); *update {
		err = errors.Join(err, os.WriteFile("descriptions.json", want, 0o600))
	}
	got, unread := os.ReadFile("descriptions.json")
	if err := errors.Join(err, unread); err != nil || string(got) != string(want) {
		t.Errorf("descriptions.json is out of date (%v); run go generate ./internal/resource", err)
	}
}
