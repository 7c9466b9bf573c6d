package report

import (
	"encoding/json"
	"io"
	"slices"
)

// MarshalJSON writes empty lists of environments, resources and findings as [], which scripts can loop over.
func (r Report) MarshalJSON() ([]byte, error) { return json.Marshal(r.forJSON()) }

// reportFields has no MarshalJSON, whose output an encoder reads once more.
type reportFields Report

func (r Report) forJSON() reportFields {
	r.Environments = neverNil(slices.Clone(r.Environments))
	for i, e := range r.Environments {
		r.Environments[i].Resources, r.Environments[i].Findings = neverNil(e.Resources), neverNil(e.Findings)
	}
	return reportFields(r)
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
