package predict

import (
	"strings"

	"github.com/signalbox-dev/signalbox/internal/predict/finding"

	"github.com/signalbox-dev/signalbox/internal/predict/admission"
	"github.com/signalbox-dev/signalbox/internal/predict/layout"
)

// weighDoubts lowers the refusals that the cluster may never be asked for: those of objects that
// the deployer keeps back, and those that quote the stand-in for an encrypted value.
func weighDoubts(outcome admission.Outcome, doubts map[int]layout.Doubt) {
	for object, findings := range outcome.ByObject {
		for i, found := range findings {
			doubt, doubted := doubts[object]
			if !doubted && strings.Contains(found.Message, layout.Encrypted) {
				doubt, doubted = layout.Doubt{Result: finding.Undecided, Reason: "the real value is encrypted"}, true
			}
			if doubted && found.Result == finding.Deny {
				findings[i].Result, findings[i].Message = doubt.Result, found.Message+" ("+doubt.Reason+")"
			}
		}
	}
}
