package report

import (
	"encoding/json"
	"io"
)

// MarshalJSON writes an empty list of environments as [], which scripts can loop over.
func (r Report) MarshalJSON() ([]byte, error) {
	type fields Report
	r.Environments = neverNil(r.Environments)
	return json.Marshal(fields(r))
}

// MarshalJSON writes empty lists of resources and findings as [].
func (e Environment) MarshalJSON() ([]byte, error) {
	type fields Environment
	e.Resources, e.Findings = neverNil(e.Resources), neverNil(e.Findings)
	return json.Marshal(fields(e))
}

func neverNil[T any](list []T) []T {
	if list == nil {
		return []T{}
	}
	return list
}

func writeIndented(w io.Writer, value any) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}
