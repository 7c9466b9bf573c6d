package rollback

import (
	"errors"
	"testing"

	"github.com/signalbox-dev/signalbox/internal/resource"
)

func pinned(image, chart string) *resource.Release {
	return &resource.Release{Config: resource.ReleaseConfig{Revisions: resource.Revisions{{Name: "image", ID: image}, {Name: "chart", ID: chart}}}}
}

func TestReplacePins(t *testing.T) {
	for name, test := range map[string]struct {
		from, to      *resource.Release
		content, want string
	}{
		"whole words only":         {pinned("1.2", "9"), pinned("1.1", "9"), `a: "1.2", b: 1.2.3, c: v1.2, d: web:1.2`, `a: "1.1", b: 1.2.3, c: v1.2, d: web:1.1`},
		"no swap is swapped again": {pinned("3", "2"), pinned("2", "1"), "image: 3\nchart: 2", "image: 2\nchart: 1"},
		"two ways back":            {pinned("2.0", "2.0"), pinned("1.9", "1.0"), "version: 2.0", ""},
		"one of two stays":         {pinned("2.0", "2.0"), pinned("1.9", "2.0"), "version: 2.0", ""},
	} {
		changed, err := replacePins(files{"pins.yaml": []byte(test.content)}, test.from, test.to)
		if string(changed["pins.yaml"]) != test.want || errors.Is(err, errCannotRestore) != (test.want == "") {
			t.Errorf("%s: got %q and %v, want %q", name, changed["pins.yaml"], err, test.want)
		}
	}
}
