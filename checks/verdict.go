package checks

import "github.com/signalbox-dev/signalbox/internal/admission"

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
