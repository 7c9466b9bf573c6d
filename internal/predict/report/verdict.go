package report

import "github.com/signalbox-dev/signalbox/internal/predict/admission"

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
func VerdictOf(findings []Finding, strict bool) Verdict {
	verdict := Pass
	for _, finding := range findings {
		switch {
		case finding.Result == admission.Warn, finding.Result == admission.Undecided && !strict:
			verdict = verdict.Worse(Warn)
		case finding.Result == admission.Deny:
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

// What can fail before there is a verdict: the Policy of a finding whose result is error.
const (
	StageInput  = "input"
	StageLayout = "layout"
	StageRender = "render"
	StageBundle = "bundle"
	StageEngine = "engine"
)

// Trouble is the finding that says that a stage failed, so that nothing was judged.
func Trouble(stage string, err error) Finding {
	return Finding{Result: admission.Error, Policy: stage, Message: err.Error()}
}
