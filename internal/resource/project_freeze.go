package resource

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/signalbox-dev/signalbox/internal/resource/cronline"
)

// FreezeWindow is a time without releases: once, from start to end, or for a duration each time a cron line fires.
type FreezeWindow struct {
	Reason string `json:"reason,omitempty"`
	// Start and End are like 2026-12-24, 2026-12-24T18:00 or RFC 3339. An end that is a date includes that day.
	Start string `json:"start,omitempty"`
	End   string `json:"end,omitempty"`
	// Cron has five fields, such as "0 16 * * FRI".
	Cron     string   `json:"cron,omitempty"`
	Duration Duration `json:"duration,omitempty"`
}

// String returns, for instance, "by admin until 2026-12-27T00:00:00Z: holidays".
func (h *Hold) String() string {
	text := "by " + h.By
	if !h.Until.IsZero() {
		text += " until " + h.Until.Format(time.RFC3339)
	}
	if h.Reason != "" {
		text += ": " + h.Reason
	}
	return text
}

// around gives the window's bounds; for one that recurs, those of the first that has not ended by now.
func (w FreezeWindow) around(now time.Time) (start, end time.Time, err error) {
	switch {
	case w.Cron != "" && w.Duration > 0 && w.Start == "" && w.End == "":
		line, err := cronline.Parse(w.Cron, now.Location())
		if err != nil {
			return start, end, err
		}
		start = line.Next(now.Add(-time.Duration(w.Duration)))
		return start, start.Add(time.Duration(w.Duration)), nil
	case w.Cron == "" && w.Duration == 0 && w.Start != "" && w.End != "":
		if start, err = parseMoment(w.Start, now.Location()); err != nil {
			return start, end, err
		}
		if end, err = parseMoment(w.End, now.Location()); len(w.End) == len(time.DateOnly) {
			end = end.AddDate(0, 0, 1)
		}
		return start, end, err
	}
	return start, end, errors.New("needs either start and end, or cron and duration")
}

// Span gives the bounds of a window that does not recur, in a project's time zone.
func (w FreezeWindow) Span(location *time.Location) string {
	const layout = "Jan 2, 2006, 15:04"
	start, end, _ := w.around(time.Now().In(location)) // A stored window is valid.
	return start.In(location).Format(layout) + " to " + end.In(location).Format(layout)
}

func parseMoment(text string, location *time.Location) (time.Time, error) {
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05", "2006-01-02T15:04", time.DateOnly} {
		if moment, err := time.ParseInLocation(layout, strings.Replace(text, " ", "T", 1), location); err == nil {
			return moment, nil
		}
	}
	return time.Time{}, fmt.Errorf("%q is not a time; write it like 2026-12-24 or 2026-12-24T18:00", text)
}

func (w FreezeWindow) validate(problems *Problems, field string) {
	if start, end, err := w.around(time.Now().UTC()); err != nil {
		problems.Addf(field, "%v", err)
	} else if !start.Before(end) {
		problems.Addf(field, "ends before it starts")
	}
}
