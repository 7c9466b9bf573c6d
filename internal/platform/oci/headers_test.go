package oci

import (
	"net/url"
	"strings"
	"testing"
	"time"
)

func FuzzNextLink(f *testing.F) {
	for _, seed := range []string{"", `</v2/a/tags/list?last=b>; rel="next"`, `<//other.example/>`, `<a>; rel=prev, <b>`, "<", "<>,"} {
		f.Add(seed)
	}
	base := &url.URL{Scheme: "https", Host: "registry.example", Path: "/v2/a/tags/list"}
	f.Fuzz(func(t *testing.T, header string) {
		next, err := nextLink(header, base)
		if next == "" || err != nil {
			return
		}
		if parsed, err := url.Parse(next); err == nil && !strings.EqualFold(parsed.Host, base.Host) {
			t.Errorf("%q leads to %s", header, next)
		}
	})
}

func TestRetryAfter(t *testing.T) {
	now := time.Date(2026, 6, 1, 12, 0, 0, 0, time.UTC)
	for header, want := range map[string]time.Duration{
		"": 0, "soon": 0, "-1": 0, "30": 30 * time.Second,
		"Mon, 01 Jun 2026 12:02:00 GMT": 2 * time.Minute, "Mon, 01 Jun 2026 11:00:00 GMT": 0,
	} {
		if got := retryAfter(header, now); got != want {
			t.Errorf("%q: %s, want %s", header, got, want)
		}
	}
}
