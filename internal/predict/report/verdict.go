package report

import (
	"github.com/signalbox-dev/signalbox/internal/predict/finding"
)

// Blocks reports whether the verdict stops a release.
func (v Verdict) Blocks() bool { return v != Skipped && v != Pass && v != Warn }

// Worse returns the graver of two verdicts; an unknown one counts as Error.
func (v Verdict) Worse(other Verdict) Verdict {
	for _, mild := range []Verdict{Skipped, Pass, Warn, Deny} {
		if v == mild {
			return other.known()
		}
		if other == mild {
			return v.known()
		}
	}
	return Error
}

func (v Verdict) known() Verdict {
	if v.Blocks() && v != Deny {
		return Error
	}
	return v
}

// VerdictOf sums up findings. With strict, what is undecided could not be evaluated.
func VerdictOf(findings []finding.Finding, strict bool) Verdict {
	verdict := Pass
	for _, found := range findings {
		switch {
		case found.Result == finding.Warn, found.Result == finding.Undecided && !strict:
			verdict = verdict.Worse(Warn)
		case found.Result == finding.Deny:
			verdict = verdict.Worse(Deny)
		default:
			verdict = Error
		}
	}
	return verdict
}

// NewReport sums up environments whose verdicts are set. With none, the verdict is Skipped.
func NewReport(environments []Environment) Report {
	report := Report{Verdict: Skipped, Environments: environments}
	for _, environment := range environments {
		report.Verdict = report.Verdict.Worse(environment.Verdict)
	}
	return report
}

// Unevaluated is the report of a check that failed at a stage before it had any environment to judge.
func Unevaluated(name, stage string, err error) Report {
	return NewReport([]Environment{{Name: name, Verdict: Error, Findings: []finding.Finding{finding.Trouble(stage, err)}}})
}
