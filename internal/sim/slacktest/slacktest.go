// Package slacktest is a stand-in for Slack's chat.postMessage, auth.test and incoming webhooks.
package slacktest

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"

	"github.com/signalbox-dev/signalbox/internal/platform/slack"
)

// The secrets that the stand-in accepts.
const (
	Token       = "xoxb-test-token"
	WebhookPath = "/services/T0/B0/webhook-secret"
)

// Post is a message that was accepted. One that came by webhook has no channel.
type Post struct{ Channel, Text string }

// Reply is an answer given in place of the usual one.
type Reply struct {
	Status           int
	RetryAfter, Body string
}

// Server is a running stand-in.
type Server struct {
	url string

	mu      sync.Mutex
	posts   []Post
	replies []Reply
	tries   int
}

// Start serves until the test ends.
func Start(t testing.TB) *Server {
	s := &Server{}
	server := httptest.NewServer(s)
	t.Cleanup(server.Close)
	s.url = server.URL
	return s
}

// Bot returns the options of a bot that posts to #releases.
func (s *Server) Bot() slack.Options {
	return slack.Options{Token: Token, Channel: "#releases", APIURL: s.url + "/api"}
}

// Webhook returns the options of an incoming webhook.
func (s *Server) Webhook() slack.Options { return slack.Options{WebhookURL: s.url + WebhookPath} }

// Answer gives the next requests these replies, one each.
func (s *Server) Answer(replies ...Reply) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.replies = replies
}

// Posts lists the accepted messages.
func (s *Server) Posts() []Post {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.posts)
}

// Tries counts all requests.
func (s *Server) Tries() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.tries
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.tries++
	var reply Reply
	if len(s.replies) > 0 {
		reply, s.replies = s.replies[0], s.replies[1:]
	} else {
		reply = s.accept(r)
	}
	if reply.RetryAfter != "" {
		w.Header().Set("Retry-After", reply.RetryAfter)
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(reply.Status)
	_, _ = io.WriteString(w, reply.Body)
}

func (s *Server) accept(r *http.Request) Reply {
	if r.URL.Path == WebhookPath {
		var post Post
		if json.NewDecoder(r.Body).Decode(&post) != nil || post.Text == "" {
			return Reply{Status: http.StatusBadRequest, Body: "no_text"}
		}
		s.posts = append(s.posts, post)
		return Reply{Status: http.StatusOK, Body: "ok"}
	}
	switch {
	case r.URL.Path != "/api/auth.test" && r.URL.Path != "/api/chat.postMessage":
		return Reply{Status: http.StatusNotFound, Body: "no_service"}
	case r.FormValue("token") != Token && r.Header.Get("Authorization") != "Bearer "+Token:
		return Reply{Status: http.StatusOK, Body: `{"ok": false, "error": "invalid_auth"}`}
	case r.URL.Path == "/api/auth.test":
		return Reply{Status: http.StatusOK, Body: `{"ok": true, "user_id": "U1"}`}
	}
	s.posts = append(s.posts, Post{r.FormValue("channel"), r.FormValue("text")})
	return Reply{Status: http.StatusOK, Body: `{"ok": true, "channel": "C1", "ts": "1.0"}`}
}
