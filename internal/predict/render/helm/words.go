package helm

import (
	"errors"
	"strings"

	"github.com/signalbox-dev/signalbox/internal/text/phrase"
)

const maxNamed = 3

// few names the first of a list and counts the rest.
func few(names []string) string { return phrase.Some(names, maxNamed) }

// oneLine makes one of Helm's errors fit a row of a report, which shortens it once it is masked.
func oneLine(err error) error { return errors.New(strings.Join(strings.Fields(err.Error()), " ")) }
