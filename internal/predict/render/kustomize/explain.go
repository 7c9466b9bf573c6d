package kustomize

import (
	"errors"
	"fmt"
	"strings"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/text/lazy"
)

const maxMessageBytes = 600

var (
	// Kustomize's errors quote patches, literals and whole objects, any of which may hold a password.
	quotedInput = lazy.Regexp("(?s)( with config: )?`.*`|" +
		`\[patch: .*\]|JSON patch from \[.*\]|in object .*|map\[.*\]|` +
		`line \[.*|literal sources \[.*|-- config: .*|\{".*\}|node contents:.*`)
	// Each level of a build wraps the error in one of these.
	lastWrapping = lazy.Regexp(`(?s).*(recursed accumulation of|couldn't make target for) path '/([^']*)': `)
)

// explain words the failure of a build, by the file at fault where that can be found.
func explain(root string, err error, survey *survey) error {
	if strings.Contains(err.Error(), "accumulating resources from") {
		for _, file := range survey.resources {
			data, _ := survey.disk.ReadFile(file)
			if _, fileErr := parseResources(data); fileErr == nil {
				continue
			}
			if _, plainer := manifest.Parse(file, data); plainer != nil {
				return plainer
			}
		}
	}
	message := err.Error()
	if match := lastWrapping().FindStringSubmatch(message); match != nil {
		root, message = match[2], message[len(match[0]):]
	}
	return fmt.Errorf("%s: %s; `kubectl kustomize` shows the whole error", root, scrub(errors.New(message)))
}

func scrub(err error) string {
	message := quotedInput().ReplaceAllString(err.Error(), " ...")
	message = strings.NewReplacer("accumulating resources: ", "", "accumulation err=", "", "'/", "'").Replace(message)
	message = strings.Join(strings.Fields(message), " ")
	if len(message) > maxMessageBytes {
		message = strings.ToValidUTF8(message[:maxMessageBytes], "") + "..."
	}
	return message
}
