package cli

import (
	"bufio"
	"bytes"
	"encoding/json"
	"io"

	"go.yaml.in/yaml/v2"
)

// writeYAML prints a value's JSON as YAML. A list's items are converted one at a time, since the
// encoder needs some fifty times the memory of what it is given.
func writeYAML(to io.Writer, value any) error {
	encoded, err := json.Marshal(value)
	if err != nil {
		return err
	}
	var fields map[string]json.RawMessage
	var items []json.RawMessage
	if json.Unmarshal(encoded, &fields) == nil && json.Unmarshal(fields["items"], &items) == nil && len(items) > 0 {
		fields["items"] = []byte("[]")
		encoded, _ = json.Marshal(fields) // They are JSON already.
	}
	text, err := jsonToYAML(encoded)
	if err != nil {
		return err
	}
	// The writer keeps its first error for Flush.
	out := bufio.NewWriter(to)
	for line := range bytes.Lines(text) {
		if len(items) == 0 || string(line) != "items: []\n" {
			_, _ = out.Write(line)
			continue
		}
		_, _ = out.WriteString("items:\n")
		for _, item := range items {
			entry, err := jsonToYAML([]byte("[" + string(item) + "]"))
			if err != nil {
				return err
			}
			_, _ = out.Write(entry)
		}
	}
	return out.Flush()
}

func jsonToYAML(encoded []byte) ([]byte, error) {
	decoder := json.NewDecoder(bytes.NewReader(encoded))
	decoder.UseNumber()
	var value any
	if err := decoder.Decode(&value); err != nil {
		return nil, err
	}
	return yaml.Marshal(value)
}
