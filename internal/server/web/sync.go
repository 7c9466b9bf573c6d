package web

import (
	"slices"

	"github.com/signalbox-dev/signalbox/internal/predict/admission"
)

// syncStage is a stage of a sync with its state.
type syncStage struct {
	admission.StageResult
	Signal signal
}

// drawSync shows no green after a stage that fails. Those stages were judged, but a deployer may never get to them.
func drawSync(stages []admission.StageResult) (drawn []syncStage) {
	passes := signal{Aspect: green, Label: "Passes"}
	for _, stage := range stages {
		shown := passes
		if slices.ContainsFunc(stage.Steps, func(step admission.StepResult) bool { return step.Failed }) {
			shown, passes = signal{Aspect: red, Label: "Fails"}, signal{Aspect: dark, Label: "After a failure"}
		}
		drawn = append(drawn, syncStage{stage, shown})
	}
	return drawn
}
