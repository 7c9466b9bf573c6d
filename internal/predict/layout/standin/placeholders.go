package standin

import (
	"strings"
	"unicode"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/predict/layout"
	"github.com/signalbox-dev/signalbox/internal/text/lazy"
)

var placeholder = lazy.Regexp(`\$\{(\w+)[^}]*\}`)

// Placeholders lists the fields that hold a ${name} in one word. Longer texts are scripts and the like.
func Placeholders(objects []manifest.Object) (fields []layout.StandIn) {
	for _, object := range objects {
		if twin := Second.filled(object); !manifest.SameContent(object, twin) {
			Fit(First.filled(object), twin.Content)
			fields = append(fields, Fields(object, twin.Content)...)
		}
	}
	return fields
}

func (v Variant) filled(object manifest.Object) manifest.Object {
	object = object.Clone()
	manifest.MapLeaves(object.Content, func(text string) any {
		if !strings.Contains(text, "${") || strings.ContainsFunc(text, unicode.IsSpace) {
			return text
		}
		return placeholder().ReplaceAllStringFunc(text, func(match string) string {
			return v.Text(placeholder().FindStringSubmatch(match)[1])
		})
	})
	return object
}
