package slack

import (
	"fmt"
	"net/url"
	"strings"
	"unicode/utf8"

	"github.com/slack-go/slack/slackutilsx"

	"github.com/signalbox-dev/signalbox/internal/text/phrase"
)

// Byte limits after escaping, well inside Slack's own.
const (
	maxLineBytes    = 1000
	maxMessageBytes = 8000
)

// Message is plain text: nothing in it can mention anyone or become markup for a link.
type Message struct {
	Title string   `json:"title"`
	Lines []string `json:"lines,omitempty"`
	// LinkURL, if it is an HTTP address, ends the message as a link that reads LinkText.
	LinkURL  string `json:"linkURL,omitempty"`
	LinkText string `json:"linkText,omitempty"`
}

func (m Message) text() string {
	var text strings.Builder
	text.WriteString(escape(m.Title))
	for i, line := range m.Lines {
		line = escape(line)
		if text.Len()+len(line) > maxMessageBytes {
			text.WriteString("\n… " + phrase.AndMore(len(m.Lines)-i))
			break
		}
		text.WriteString("\n" + line)
	}
	link, err := url.Parse(m.LinkURL)
	onTheWeb := err == nil && (link.Scheme == "https" || link.Scheme == "http")
	if onTheWeb && len(m.LinkURL) <= maxLineBytes {
		address := strings.NewReplacer("|", "%7C", "<", "%3C", ">", "%3E", "&", "&amp;").Replace(link.String())
		fmt.Fprintf(&text, "\n<%s|%s>", address, escape(m.LinkText))
	}
	return text.String()
}

// escape makes text inert and then trims it, never inside a character or an entity.
func escape(text string) string {
	text = slackutilsx.EscapeMessage(strings.ToValidUTF8(text, "\uFFFD"))
	if len(text) <= maxLineBytes {
		return text
	}
	end := maxLineBytes
	for !utf8.RuneStart(text[end]) {
		end--
	}
	if entity := strings.LastIndexByte(text[:end], '&'); entity >= 0 && !strings.Contains(text[entity:end], ";") {
		end = entity
	}
	return text[:end] + "…"
}
