package tracks

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
)

// WriteText prints the state as a table.
func (s State) WriteText(out io.Writer) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	_, _ = fmt.Fprintln(table, "TRACK\tAFTER\tVERSION\tDIGEST\tMARKERS\tNEXT MOVE")
	for _, track := range s.Tracks {
		version := cmp.Or(track.Version, "unknown")
		if track.Digest == "" {
			version = "unset"
		}
		_, _ = fmt.Fprintf(table, "%s\t%dd\t%s\t%s\t%s\t%s\n",
			track.Name, track.Days, version, cmp.Or(shortDigest(track.Digest), "-"), track.markers(), track.Outlook(s.Today))
	}
	if len(s.Tainted) > 0 {
		_, _ = fmt.Fprintf(table, "\ntainted: %s\n", strings.Join(s.Tainted, ", "))
	}
	return table.Flush()
}

// Outlook says in words when and where the track moves next.
func (t TrackState) Outlook(today Day) string {
	if run := t.Scheduled; run != nil && run.Version != t.Next.Version {
		return fmt.Sprintf("%s by the run of %s; or by hand %s", run.Version, run.Date, t.earliestMove(today))
	}
	return t.earliestMove(today)
}

func (t TrackState) earliestMove(today Day) string {
	switch {
	case t.Held && t.Next == nil:
		return "none while held"
	case t.Held:
		return fmt.Sprintf("back to %s%s at the next promotion", t.Name, holdSuffix)
	case t.Next == nil:
		return "waits for a newer release"
	case t.Next.Date <= today:
		return fmt.Sprintf("%s, due now (%s)", t.Next.Version, today)
	case t.Next.Date == today+1:
		return fmt.Sprintf("%s on %s (tomorrow)", t.Next.Version, t.Next.Date)
	}
	return fmt.Sprintf("%s on %s (in %d days)", t.Next.Version, t.Next.Date, int(t.Next.Date-today))
}

func (t TrackState) markers() string {
	var markers []string
	if t.Held {
		at := cmp.Or(t.HoldVersion, shortDigest(t.HoldDigest))
		markers = append(markers, fmt.Sprintf("held at %s (%s%s)", at, t.Name, holdSuffix))
	}
	if t.Tainted {
		markers = append(markers, "tainted")
	}
	return cmp.Or(strings.Join(markers, ", "), "-")
}

func shortDigest(digest string) string { return digest[:min(len(digest), len("sha256:")+12)] }
