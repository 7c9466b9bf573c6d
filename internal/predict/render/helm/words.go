package helm

import (
	"errors"
	"fmt"
	"strings"

	"github.com/signalbox-dev/signalbox/internal/text/phrase"
)

const (
	maxNamed = 3
	// maxErrorRunes keeps both ends of a trace through a thousand includes.
	maxErrorRunes = 1000
)

// few names the first of a list and counts the rest.
func few(names []string) string { return phrase.Some(names, maxNamed) }

// oneLine makes one of Helm's errors fit a row of a report.
func oneLine(err error) error {
	text := []rune(strings.Join(strings.Fields(err.Error()), " "))
	if len(text) > maxErrorRunes {
		return fmt.Errorf("%s … %s", string(text[:maxErrorRunes/2]), string(text[len(text)-maxErrorRunes/2:]))
	}
	return errors.New(string(text))
}
