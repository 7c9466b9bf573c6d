package tracks

import (
	"fmt"
	"time"
)

const secondsPerDay = 24 * 60 * 60

// Day is a calendar date, counted from 1970-01-01, so that ages are differences
// which no change of the clocks can disturb. Its text form is YYYY-MM-DD.
type Day int

// DayOf returns the date of a moment in that moment's own time zone.
func DayOf(moment time.Time) Day { return dayOn(moment.Date()) }

// ParseDay reads YYYY-MM-DD.
func ParseDay(text string) (Day, error) {
	parsed, err := time.Parse(time.DateOnly, text)
	if err != nil {
		return 0, fmt.Errorf("%q is not a date; write YYYY-MM-DD", text)
	}
	return DayOf(parsed), nil
}

func dayOn(year int, month time.Month, day int) Day {
	return Day(time.Date(year, month, day, 0, 0, 0, 0, time.UTC).Unix() / secondsPerDay)
}

func (d Day) time() time.Time { return time.Unix(int64(d)*secondsPerDay, 0).UTC() }

// Noon returns the middle of the day in a time zone.
func (d Day) Noon(zone *time.Location) time.Time {
	year, month, day := d.time().Date()
	return time.Date(year, month, day, 12, 0, 0, 0, zone)
}

func (d Day) String() string { return d.time().Format(time.DateOnly) }

// MarshalText implements encoding.TextMarshaler.
func (d Day) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (d *Day) UnmarshalText(text []byte) (err error) {
	*d, err = ParseDay(string(text))
	return err
}
