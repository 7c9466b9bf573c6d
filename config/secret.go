package config

import "encoding/json"

const redacted = "[redacted]"

// Secret is text that stays out of logs and errors. Convert it to a string to use it.
type Secret string

func (Secret) String() string { return redacted }

// GoString keeps the text out of %#v.
func (Secret) GoString() string { return redacted }

// MarshalJSON keeps the text out of JSON logs.
func (Secret) MarshalJSON() ([]byte, error) { return json.Marshal(redacted) }
