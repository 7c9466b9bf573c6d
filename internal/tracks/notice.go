package tracks

import (
	"errors"
	"fmt"

	"github.com/signalbox-dev/signalbox/internal/platform/slack"
)

// Notice returns what Slack is told about an outcome: a failure, or what moved.
// A quiet run and a refusal are not worth a message.
func (o Outcome) Notice(repository, runURL string) (slack.Message, bool) {
	if errors.As(o.Err, new(Refusal)) || o.Err == nil && len(o.Landed) == 0 {
		return slack.Message{}, false
	}
	message := slack.Message{Title: "🌲 Tracks moved in " + repository, LinkURL: runURL, LinkText: "View the run"}
	if o.Err != nil {
		message.Title = "🚨 Track promotion failed in " + repository
		message.Lines = []string{o.Cause().Error(), "What did land:"}
		if len(o.Landed) == 0 {
			message.Lines[1] = "No track moved."
		}
	}
	for _, move := range o.Landed {
		message.Lines = append(message.Lines, "• "+sentence(move))
	}
	return message, true
}

func sentence(m Move) string {
	switch {
	case m.Version == "":
		return fmt.Sprintf("%s was re-pinned to %[1]s%s (%s)", m.Track, holdSuffix, shortDigest(m.Digest))
	case m.FromVersion == "":
		return fmt.Sprintf("%s → %s (%s)", m.Track, m.Version, shortDigest(m.Digest))
	}
	return fmt.Sprintf("%s → %s (%s), from %s", m.Track, m.Version, shortDigest(m.Digest), m.FromVersion)
}
