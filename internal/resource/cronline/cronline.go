// Package cronline works out when a cron line is due in a time zone, across changes of the clocks.
package cronline

import (
	"errors"
	"fmt"
	"strings"
	"time"
	_ "time/tzdata" // the container image has no zone files

	"github.com/robfig/cron/v3"
)

const (
	maxLength = 256
	allHours  = 1<<24 - 1
)

// Line is a cron line in a time zone.
type Line struct {
	spec *cron.SpecSchedule
	zone *time.Location
}

// Zone returns the time zone of an IANA name.
func Zone(name string) (*time.Location, error) {
	zone, err := time.LoadLocation(name)
	// "Local" would differ from one replica to the next.
	if err != nil || name == "" || name == "Local" {
		return nil, fmt.Errorf("%.80q is not a time zone; use a name such as America/New_York or UTC", name)
	}
	return zone, nil
}

// Parse reads five fields, or a word such as @daily.
func Parse(text string, zone *time.Location) (Line, error) {
	spec, err := parse(strings.TrimSpace(text))
	if err != nil {
		const advice = `write minute, hour, day, month and weekday, such as "0 6 * * *"`
		return Line{}, fmt.Errorf("%.80q is not a cron line: %w; %s", text, err, advice)
	}
	return Line{spec, zone}, nil
}

func parse(text string) (*cron.SpecSchedule, error) {
	switch {
	case len(text) > maxLength:
		return nil, fmt.Errorf("it has more than %d characters", maxLength)
	case strings.Contains(text, "TZ="):
		return nil, errors.New("the time zone has a field of its own")
	}
	parsed, err := cron.ParseStandard(withSundayAsZero(text))
	if err != nil {
		return nil, err
	}
	spec, ok := parsed.(*cron.SpecSchedule)
	if !ok {
		return nil, errors.New("an interval names no time of day")
	}
	if spec.Next(time.Unix(0, 0).UTC()).IsZero() {
		return nil, errors.New("that date never comes")
	}
	return spec, nil
}

// withSundayAsZero rewrites weekdays that end the week on Sunday, such as 7, 5-7 and SAT-SUN, which
// crontab takes and the library does not.
func withSundayAsZero(text string) string {
	const weekday = 4
	fields := strings.Fields(text)
	if len(fields) != weekday+1 {
		return text
	}
	days := strings.Split(strings.ToLower(fields[weekday]), ",")
	for i, day := range days {
		switch first, last, _ := strings.Cut(day, "-"); {
		case day == "7":
			days[i] = "0"
		case last == "7" || last == "sun" && first != "sun":
			days[i] = first + "-6,0"
		}
	}
	fields[weekday] = strings.Join(days, ",")
	return strings.Join(fields, " ")
}

// Next returns the first due time after a moment, in UTC.
//
// When the clocks change, a line that names its hours is due once: at the change if its time is
// skipped, and the first time round if it is repeated. A line for every hour keeps its pace. The
// library would drop the first kind's run or double it, so it is only asked about fixed offsets.
func (l Line) Next(after time.Time) time.Time {
	namesHours := l.spec.Hour&allHours != allHours
	for at := after; ; {
		p := periodAt(at.In(l.zone))
		if repeated := p.start.Add(p.setBack - time.Second); namesHours && p.setBack > 0 && after.Before(repeated) {
			after = repeated
		}
		next := l.spec.Next(after.In(time.FixedZone("", p.offset)))
		switch {
		case p.end.IsZero() || next.Before(p.end):
			return next.UTC()
		case namesHours && next.Before(p.end.Add(p.setForward)):
			return p.end.UTC()
		}
		at, after = p.end, p.end.Add(-time.Second)
	}
}

// period is a stretch with one offset from UTC. The clocks are set back at its start, or forward at its end.
type period struct {
	start, end          time.Time
	offset              int
	setBack, setForward time.Duration
}

func periodAt(moment time.Time) period {
	var p period
	_, p.offset = moment.Zone()
	p.start, p.end = moment.ZoneBounds()
	// On the last day of a leap year, ZoneBounds can give an end that has passed.
	if !p.end.IsZero() && !p.end.After(moment) {
		p.end = p.end.Add(24 * time.Hour)
	}
	if !p.start.IsZero() {
		_, before := p.start.Add(-time.Second).Zone()
		p.setBack = time.Duration(before-p.offset) * time.Second
	}
	if !p.end.IsZero() {
		_, later := p.end.Zone()
		p.setForward = time.Duration(later-p.offset) * time.Second
	}
	return p
}
