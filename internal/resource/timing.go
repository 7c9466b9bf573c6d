package resource

import (
	"time"

	"github.com/signalbox-dev/signalbox/internal/resource/cronline"
)

// Timed is an Object that is due at the times of a cron line.
type Timed interface {
	Object
	Timing() Timing
	Clock() *Clock
}

// Timing is when a Timed object is due.
type Timing struct {
	Cron, TimeZone string
	Suspend        bool
}

// Clock is how far a Timed object has got through its due times.
type Clock struct {
	// Following is the cron line and time zone that gave NextScheduleTime, or "suspended".
	Following        string    `json:"following,omitempty"`
	LastScheduleTime time.Time `json:"lastScheduleTime,omitzero"`
	NextScheduleTime time.Time `json:"nextScheduleTime,omitzero"`
}

// Line parses the timing.
func (t Timing) Line() (cronline.Line, error) {
	zone, err := cronline.Zone(t.TimeZone)
	if err != nil {
		return cronline.Line{}, err
	}
	return cronline.Parse(t.Cron, zone)
}

func (t Timing) String() string {
	if t.Suspend {
		return "suspended"
	}
	return t.Cron + " " + t.TimeZone
}

func (t Timing) validate(problems *Problems) {
	if _, err := cronline.Zone(t.TimeZone); err != nil {
		problems.Addf("spec.timeZone", "%v", err)
	}
	if _, err := cronline.Parse(t.Cron, time.UTC); problems.Required("spec.cron", t.Cron) && err != nil {
		problems.Addf("spec.cron", "%v", err)
	}
}

func nextRunColumn(object Timed) Column {
	timing, next := object.Timing(), object.Clock().NextScheduleTime
	zone, err := cronline.Zone(timing.TimeZone)
	switch {
	case timing.Suspend:
		return Column{"NEXT", timing.String()}
	case next.IsZero() || err != nil:
		return Column{"NEXT", "-"}
	}
	return Column{"NEXT", next.In(zone).Format("2006-01-02 15:04 MST")}
}
