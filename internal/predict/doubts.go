package predict

import (
	"slices"
	"strings"

	"github.com/signalbox-dev/signalbox/internal/predict/admission"
	"github.com/signalbox-dev/signalbox/internal/predict/layout"
)

// weighDoubts lowers the refusals that the cluster may never be asked for: those of objects that
// the deployer keeps back, and those that quote the stand-in for an encrypted value.
func weighDoubts(findings []admission.Finding, doubts map[int]layout.Doubt) []admission.Finding {
	findings = slices.Clone(findings)
	for i, finding := range findings {
		doubt, doubted := doubts[finding.Object]
		if !doubted && strings.Contains(finding.Message, layout.Encrypted) {
			doubt, doubted = layout.Doubt{Result: admission.Undecided, Reason: "the real value is encrypted"}, true
		}
		if doubted && finding.Result == admission.Deny {
			findings[i].Result, findings[i].Message = doubt.Result, finding.Message+" ("+doubt.Reason+")"
		}
	}
	return findings
}
