package slack_test

import (
	"errors"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/signalbox-dev/signalbox/internal/platform/slack"
	"github.com/signalbox-dev/signalbox/internal/sim/slacktest"
)

func TestPostsByTokenAndByWebhook(t *testing.T) {
	server := slacktest.Start(t)
	message := slack.Message{Title: "moved", Lines: []string{"a", "b"}, LinkURL: "https://ci.example/run?a=1&b=|", LinkText: "run"}
	err := errors.Join(
		slack.New(server.Bot()).Post(t.Context(), "", message),
		slack.New(server.Bot()).Post(t.Context(), "#team", message),
		slack.New(server.Webhook()).Post(t.Context(), "#ignored", message))
	const text = "moved\na\nb\n<https://ci.example/run?a=1&amp;b=%7C|run>"
	want := []slacktest.Post{{Channel: "#releases", Text: text}, {Channel: "#team", Text: text}, {Text: text}}
	if err != nil || !slices.Equal(server.Posts(), want) {
		t.Errorf("posts = %q, %v; want %q", server.Posts(), err, want)
	}
}

func TestFault21SlackRefusalsAreNeverSuccess(t *testing.T) {
	for name, tc := range map[string]struct {
		reply     slacktest.Reply
		temporary bool
		wait      time.Duration
	}{
		"ok false with no reason": {reply: slacktest.Reply{Status: 200, Body: `{"ok": false}`}},
		"unknown channel":         {reply: slacktest.Reply{Status: 200, Body: `{"ok": false, "error": "channel_not_found"}`}},
		"its own trouble":         {reply: slacktest.Reply{Status: 200, Body: `{"ok": false, "error": "internal_error"}`}, temporary: true},
		"a bare 429":              {reply: slacktest.Reply{Status: 429}, temporary: true},
		"a 429 with a wait":       {reply: slacktest.Reply{Status: 429, RetryAfter: "7"}, temporary: true, wait: 7 * time.Second},
		"a 503":                   {reply: slacktest.Reply{Status: 503}, temporary: true},
		"a proxy's page":          {reply: slacktest.Reply{Status: 200, Body: "<html>"}, temporary: true},
	} {
		t.Run(name, func(t *testing.T) {
			server := slacktest.Start(t)
			server.Answer(tc.reply)
			var failure *slack.Error
			if err := slack.New(server.Bot()).Post(t.Context(), "", slack.Message{Title: "x"}); !errors.As(err, &failure) {
				t.Fatalf("error = %v", err)
			}
			if failure.Temporary != tc.temporary || failure.RetryAfter != tc.wait {
				t.Errorf("%v: temporary %t after %s", failure, failure.Temporary, failure.RetryAfter)
			}
		})
	}
}

func TestFault21NobodyIsPinged(t *testing.T) {
	server := slacktest.Start(t)
	message := slack.Message{Title: "<!channel>", Lines: []string{"<@U1> & <https://x.example|y>"}, LinkURL: "!here", LinkText: "<!everyone>"}
	for _, options := range []slack.Options{server.Bot(), server.Webhook()} {
		if err := slack.New(options).Post(t.Context(), "", message); err != nil {
			t.Fatal(err)
		}
	}
	for _, post := range server.Posts() {
		if want := "&lt;!channel&gt;\n&lt;@U1&gt; &amp; &lt;https://x.example|y&gt;"; post.Text != want {
			t.Errorf("text = %q, want %q", post.Text, want)
		}
	}
}

func TestLongMessagesAreTrimmedByWholeLines(t *testing.T) {
	server := slacktest.Start(t)
	message := slack.Message{Title: "t", Lines: slices.Repeat([]string{strings.Repeat("é&", 2000)}, 50), LinkURL: "https://ci.example", LinkText: "run"}
	if err := slack.New(server.Webhook()).Post(t.Context(), "", message); err != nil {
		t.Fatal(err)
	}
	text := server.Posts()[0].Text
	whole := utf8.ValidString(text) && strings.Count(text, "&") == strings.Count(text, "&amp;")
	if len(text) > 9000 || !whole || !strings.HasSuffix(text, "… and 42 more\n<https://ci.example|run>") {
		t.Errorf("%d bytes, whole %t, ending %q", len(text), whole, text[len(text)-60:])
	}
}

func TestErrorsHoldNoSecret(t *testing.T) {
	server := slacktest.Start(t)
	server.Answer(slacktest.Reply{Status: 200, Body: `{"ok": false, "error": "bad ` + slacktest.Token + `"}`})
	// TLS to a plain server fails in the network layer, whose errors quote the address.
	broken := slack.Options{WebhookURL: strings.Replace(server.Webhook().WebhookURL, "http:", "https:", 1)}
	for _, err := range []error{
		slack.New(server.Bot()).Post(t.Context(), "", slack.Message{Title: "x"}),
		slack.New(broken).Post(t.Context(), "", slack.Message{Title: "x"}),
		slack.Options{WebhookURL: "hooks" + slacktest.WebhookPath}.Validate(),
	} {
		if err == nil || strings.Contains(err.Error(), slacktest.Token) || strings.Contains(err.Error(), slacktest.WebhookPath) {
			t.Errorf("error = %v", err)
		}
	}
}

func TestDeliverTriesAgainOnlyWhereThatHelps(t *testing.T) {
	for status, tries := range map[int]int{http.StatusServiceUnavailable: 2, http.StatusGone: 1} {
		server := slacktest.Start(t)
		server.Answer(slacktest.Reply{Status: status})
		err := slack.New(server.Webhook()).Deliver(t.Context(), slack.Message{Title: "x"})
		if server.Tries() != tries || (err == nil) != (tries == 2) {
			t.Errorf("after a %d: %d tries, %v", status, server.Tries(), err)
		}
	}
}

func TestProbePostsNothing(t *testing.T) {
	server := slacktest.Start(t)
	badToken, badHook := server.Bot(), server.Webhook()
	badToken.Token += "x"
	badHook.WebhookURL += "x"
	for options, works := range map[slack.Options]bool{server.Bot(): true, server.Webhook(): true, badToken: false, badHook: false} {
		if err := slack.New(options).Probe(t.Context()); (err == nil) != works {
			t.Errorf("%+v: %v", options, err)
		}
	}
	if posts := server.Posts(); len(posts) > 0 {
		t.Errorf("posted %q", posts)
	}
}
