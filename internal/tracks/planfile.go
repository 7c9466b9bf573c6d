package tracks

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/resource"
)

const (
	planFormat = 1
	// maxPlanBytes is some fifty times a plan of the most tracks.
	maxPlanBytes = 1 << 20
)

// Report is a plan with how it went: the JSON output of a promotion, and a plan file.
type Report struct {
	Format int `json:"format"`
	Plan
	DryRun bool   `json:"dryRun"`
	Landed []Move `json:"landed"`
	Error  string `json:"error,omitempty"`
}

// NewReport joins a plan and its outcome.
func NewReport(plan Plan, applied bool, outcome Outcome) Report {
	report := Report{Format: planFormat, Plan: plan, DryRun: !applied, Landed: append([]Move{}, outcome.Landed...)}
	if outcome.Err != nil {
		report.Error = outcome.Err.Error()
	}
	return report
}

// ReadPlan reads a plan file.
func ReadPlan(file string, content io.Reader) (Plan, error) {
	report, err := decodeReport(content)
	if err != nil {
		return Plan{}, fmt.Errorf("%s is not a usable plan: %w; write a new one with --plan-out", file, err)
	}
	return report.Plan, nil
}

func decodeReport(content io.Reader) (Report, error) {
	data, err := io.ReadAll(io.LimitReader(content, maxPlanBytes+1))
	if err != nil {
		return Report{}, err
	}
	if len(data) > maxPlanBytes {
		return Report{}, errors.New("it is larger than 1 MiB")
	}
	if data, err = manifest.Text(data); err != nil {
		return Report{}, err
	}
	if len(bytes.TrimSpace(data)) == 0 {
		return Report{}, errors.New("it is empty")
	}
	var report Report
	if err := json.Unmarshal(data, &report); err != nil {
		return Report{}, err
	}
	switch {
	case report.Format != planFormat:
		return Report{}, fmt.Errorf("its format is %d, and this signalbox reads format %d", report.Format, planFormat)
	case report.Error != "":
		return Report{}, errors.New("it records a run that failed")
	}
	if _, err := resource.ImageRepository(report.Repository); err != nil {
		return Report{}, err
	}
	return report, report.Validate()
}

// Validate checks a plan that came from outside.
func (p Plan) Validate() error {
	if err := p.Rules.Validate(); err != nil {
		return err
	}
	seen := map[string]bool{}
	for _, move := range p.Writes() {
		if !p.Rules.has(move.Track) || seen[move.Track] {
			return fmt.Errorf("it moves %q twice, or that is not one of its tracks", move.Track)
		}
		seen[move.Track] = true
	}
	return nil
}
