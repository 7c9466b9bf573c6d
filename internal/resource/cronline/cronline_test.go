package cronline_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/signalbox-dev/signalbox/internal/resource/cronline"
)

func parse(t interface{ Fatal(...any) }, text, zoneName string) (cronline.Line, *time.Location) {
	zone, err := cronline.Zone(zoneName)
	if err != nil {
		t.Fatal(err)
	}
	line, err := cronline.Parse(text, zone)
	if err != nil {
		t.Fatal(err)
	}
	return line, zone
}

func TestNext(t *testing.T) {
	const newYork, layout = "America/New_York", "2006-01-02T15:04"
	for name, tc := range map[string]struct{ line, zone, timesInUTC string }{
		"six o'clock stays six in spring":     {"0 6 * * *", newYork, "2026-03-07T00:00 2026-03-07T11:00 2026-03-08T10:00 2026-03-09T10:00"},
		"and in autumn":                       {"0 6 * * *", newYork, "2026-10-31T00:00 2026-10-31T10:00 2026-11-01T11:00"},
		"a skipped time is due at the change": {"30 2 * * *", newYork, "2026-03-07T12:00 2026-03-08T07:00 2026-03-09T06:30"},
		"several skipped times are due once":  {"0,30 2,3 * * *", newYork, "2026-03-07T12:00 2026-03-08T07:00 2026-03-08T07:30 2026-03-09T06:00"},
		"a repeated time is due once":         {"30 1 * * *", newYork, "2026-10-31T12:00 2026-11-01T05:30 2026-11-02T06:30"},
		"also when asked during the repeat":   {"30 1 * * *", newYork, "2026-11-01T06:10 2026-11-02T06:30"},
		"an hourly line keeps its pace":       {"30 * * * *", newYork, "2026-11-01T05:00 2026-11-01T05:30 2026-11-01T06:30 2026-11-01T07:30"},
		"in spring too":                       {"30 * * * *", newYork, "2026-03-08T06:00 2026-03-08T06:30 2026-03-08T07:30"},
		"midnight is skipped in Santiago":     {"@daily", "America/Santiago", "2026-09-05T12:00 2026-09-06T04:00 2026-09-07T03:00"},
		"the end of a leap year":              {"0 6 1 1 *", newYork, "2040-12-31T12:00 2041-01-01T11:00"},
		"a leap day":                          {"0 0 29 2 *", "Europe/Berlin", "2026-01-01T00:00 2028-02-28T23:00 2032-02-28T23:00"},
		"weekdays by name":                    {" 0 9 * * MON-FRI\n", "UTC", "2026-06-05T09:00 2026-06-08T09:00"},
	} {
		t.Run(name, func(t *testing.T) {
			line, _ := parse(t, tc.line, tc.zone)
			times := strings.Fields(tc.timesInUTC)
			at, _ := time.Parse(layout, times[0])
			for _, want := range times[1:] {
				if at = line.Next(at); at.Format(layout) != want {
					t.Fatalf("next = %s, want %s", at.Format(layout), want)
				}
			}
		})
	}
}

func TestADailyLineIsDueOnceEveryDay(t *testing.T) {
	zones := []string{"America/New_York", "Europe/London", "Australia/Lord_Howe", "America/Havana", "Africa/Casablanca", "Asia/Kolkata"}
	rapid.Check(t, func(t *rapid.T) {
		hour, minute := rapid.IntRange(0, 23).Draw(t, "hour"), rapid.IntRange(0, 59).Draw(t, "minute")
		line, zone := parse(t, fmt.Sprintf("%d %d * * *", minute, hour), rapid.SampledFrom(zones).Draw(t, "zone"))
		year := rapid.IntRange(2024, 2045).Draw(t, "year")
		at := time.Date(year, 1, 1, 0, 0, -1, 0, zone)
		for day := range 400 {
			at = line.Next(at).In(zone)
			start, _ := at.ZoneBounds()
			onTime := at.Hour() == hour && at.Minute() == minute || at.Equal(start)
			if want := time.Date(year, 1, 1+day, 0, 0, 0, 0, time.UTC); at.YearDay() != want.YearDay() || !onTime {
				t.Fatalf("due at %s on %s", at, want.Format(time.DateOnly))
			}
		}
	})
}

func TestSundayMayEndTheWeek(t *testing.T) {
	for weekdays, want := range map[string]string{
		"7": "Sun", "1,7": "Mon Sun", "5-7": "Fri Sat Sun", "SAT-SUN": "Sat Sun", "sun-sun": "Sun", "0-7": "Mon Tue Wed Thu Fri Sat Sun",
	} {
		line, _ := parse(t, "0 6 * * "+weekdays, "UTC")
		monday := time.Date(2027, 3, 1, 0, 0, 0, 0, time.UTC)
		var due []string
		for at := line.Next(monday); at.Before(monday.AddDate(0, 0, 7)); at = line.Next(at) {
			due = append(due, at.Format("Mon"))
		}
		if got := strings.Join(due, " "); got != want {
			t.Errorf("%s is due on %s, want %s", weekdays, got, want)
		}
	}
}

func TestRefusals(t *testing.T) {
	for text, want := range map[string]string{
		"":                       "empty",
		"0 6 * *":                "5 fields",
		"0 0 6 * * *":            "5 fields",
		"0 24 * * *":             "maximum",
		"0 0 30 2 *":             "never comes",
		"@every 1s":              "interval",
		"CRON_TZ=UTC 0 6 * * *":  "field of its own",
		"TZ=UTC":                 "field of its own",
		strings.Repeat("1", 300): "256",
	} {
		if _, err := cronline.Parse(text, time.UTC); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: %v, want %q", text, err, want)
		}
	}
	for _, name := range []string{"", "Local", "Eastern", "../UTC"} {
		if _, err := cronline.Zone(name); err == nil {
			t.Errorf("%q is a zone", name)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{"0 6 * * *", "*/5 1-3 ? JAN sun", "@yearly", ", , , , ,", "TZ="} {
		f.Add(seed, uint32(1772953200))
	}
	_, zone := parse(f, "@daily", "America/New_York")
	f.Fuzz(func(t *testing.T, text string, seconds uint32) {
		after := time.Unix(int64(seconds/2), 0)
		if line, err := cronline.Parse(text, zone); err == nil && !line.Next(after).After(after) {
			t.Errorf("%q is next due at %s, which is not after %s", text, line.Next(after), after)
		}
	})
}
