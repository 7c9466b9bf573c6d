package config

import (
	"encoding/json"
	"errors"
	"regexp"
	"strings"
)

const redacted = "[redacted]"

// Secret is text that stays out of logs and errors. Convert it to a string to use it.
type Secret string

// UnmarshalText drops the line end that a secret often brings along from a file. It refuses the
// name of a variable, which anyone could guess.
func (s *Secret) UnmarshalText(text []byte) error {
	*s = Secret(strings.TrimSpace(string(text)))
	if regexp.MustCompile(`^\$(\{.+\}|\(\w+\)|[A-Z][A-Z_]+)$`).MatchString(string(*s)) {
		return errors.New("it names a variable, and those are not expanded; " +
			"write the secret itself, or set the SIGNALBOX_* variable of this key")
	}
	return nil
}

func (Secret) String() string { return redacted }

// GoString keeps the text out of %#v.
func (Secret) GoString() string { return redacted }

// MarshalJSON keeps the text out of JSON logs.
func (Secret) MarshalJSON() ([]byte, error) { return json.Marshal(redacted) }
