package report

import (
	"slices"

	"github.com/signalbox-dev/signalbox/internal/predict/finding"
)

// Count adds an environment whose findings have been compared with those under the old policies.
func (i *Impact) Count(environment Environment) {
	denial := func(f finding.Finding) bool { return f.Result == finding.Deny }
	fresh := func(f finding.Finding) bool { return f.Status == finding.New }
	i.Environments++
	switch {
	case slices.ContainsFunc(environment.Findings, func(f finding.Finding) bool { return denial(f) && fresh(f) }):
		i.StartRefused++
	case environment.Verdict == Error:
	case slices.ContainsFunc(environment.Findings, denial):
		i.StillRefused++
	case slices.ContainsFunc(environment.Fixed, denial):
		i.StopRefused++
	case slices.ContainsFunc(environment.Findings, fresh):
		i.NewlyWarned++
	}
	if environment.Verdict == Error {
		i.Unevaluated++
	}
}

// Verdict is about what the new policies change.
func (i Impact) Verdict() Verdict {
	switch {
	case i.Unevaluated > 0:
		return Error
	case i.StartRefused > 0:
		return Deny
	case i.StillRefused+i.NewlyWarned > 0:
		return Warn
	case i.Environments == 0:
		return Skipped
	}
	return Pass
}
