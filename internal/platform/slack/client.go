// Package slack posts short notices with a bot token or an incoming webhook.
package slack

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/slack-go/slack"
)

const (
	requestTimeout = 10 * time.Second
	// deliveryBudget is how long a command stays for Slack's sake.
	deliveryBudget = 15 * time.Second
)

// Options say where notices go: to a webhook, or with a token to a channel. If both are given, the token is used.
type Options struct {
	WebhookURL     string
	Token, Channel string
	// APIURL replaces https://slack.com/api/.
	APIURL string
}

// Validate reports a setting that cannot work. Its errors quote no secret.
func (o Options) Validate() error {
	for setting, address := range map[string]string{"webhook URL": o.WebhookURL, "API URL": o.APIURL} {
		parsed, err := url.Parse(address)
		if address != "" && (err != nil || parsed.Host == "" || parsed.Scheme != "https" && parsed.Scheme != "http") {
			return fmt.Errorf("the Slack %s is not an HTTP address", setting)
		}
	}
	return nil
}

// Client posts to one workspace.
type Client struct {
	options Options
	http    *http.Client
}

// New returns a Client. With neither webhook nor token it is not Enabled.
func New(options Options) *Client {
	noRedirect := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &Client{options: options, http: &http.Client{Timeout: requestTimeout, CheckRedirect: noRedirect}}
}

// Enabled reports whether there is anywhere to post.
func (c *Client) Enabled() bool { return c.options.WebhookURL != "" || c.options.Token != "" }

// Error is a failure to reach Slack. It holds neither the token nor the webhook's address.
type Error struct {
	reason string
	// Temporary says that trying again may help, no sooner than RetryAfter.
	Temporary  bool
	RetryAfter time.Duration
}

func (e *Error) Error() string { return "Slack: " + e.reason }

// Post sends a message once. With a token, a channel other than "" replaces the configured one.
func (c *Client) Post(ctx context.Context, channel string, message Message) error {
	channel = cmp.Or(channel, c.options.Channel)
	switch {
	case c.options.Token != "" && channel != "":
		_, timestamp, err := c.api().PostMessageContext(ctx, channel,
			slack.MsgOptionText(message.text(), false), slack.MsgOptionDisableLinkUnfurl())
		if err == nil && timestamp == "" {
			// The library takes "ok": false with no reason for success.
			return &Error{reason: "the message was not accepted, and no reason was given"}
		}
		return c.classify(err)
	case c.options.WebhookURL != "":
		post := &slack.WebhookMessage{Text: message.text()}
		return c.classify(slack.PostWebhookCustomHTTPContext(ctx, c.options.WebhookURL, c.http, post))
	}
	return &Error{reason: "there is nowhere to post; set a webhook URL, or a token and a channel"}
}

// Deliver is Post for callers with no job queue: it tries once more after a passing failure, within a few seconds.
func (c *Client) Deliver(ctx context.Context, message Message) error {
	ctx, cancel := context.WithTimeout(ctx, deliveryBudget)
	defer cancel()
	err := c.Post(ctx, "", message)
	var failure *Error
	if !errors.As(err, &failure) || !failure.Temporary || failure.RetryAfter >= deliveryBudget {
		return err
	}
	select {
	case <-ctx.Done():
		return err
	case <-time.After(max(failure.RetryAfter, time.Second)):
		return c.Post(ctx, "", message)
	}
}

// Probe checks the credentials without posting anything.
func (c *Client) Probe(ctx context.Context) error {
	if c.options.Token != "" {
		identity, err := c.api().AuthTestContext(ctx)
		if err == nil && identity.UserID == "" && identity.BotID == "" {
			return &Error{reason: "the token was not accepted, and no reason was given"}
		}
		return c.classify(err)
	}
	// A live webhook refuses an empty message with 400; a revoked one answers 403, 404 or 410.
	err := slack.PostWebhookCustomHTTPContext(ctx, c.options.WebhookURL, c.http, &slack.WebhookMessage{})
	if status := (slack.StatusCodeError{}); errors.As(err, &status) && status.Code == http.StatusBadRequest {
		return nil
	}
	return c.classify(err)
}

func (c *Client) api() *slack.Client {
	address := strings.TrimSuffix(cmp.Or(c.options.APIURL, slack.APIURL), "/") + "/"
	return slack.New(c.options.Token, slack.OptionHTTPClient(c.http), slack.OptionAPIURL(address))
}

func (c *Client) classify(err error) error {
	var (
		limited *slack.RateLimitedError
		status  slack.StatusCodeError
		refused slack.SlackErrorResponse
		network *url.Error
	)
	switch {
	case err == nil:
		return nil
	case errors.As(err, &limited):
		return &Error{reason: "rate limited", Temporary: true, RetryAfter: limited.RetryAfter}
	case errors.As(err, &status):
		temporary := status.Code == http.StatusTooManyRequests || status.Code >= http.StatusInternalServerError
		reason := fmt.Sprintf("it answered %d %s", status.Code, http.StatusText(status.Code))
		return &Error{reason: reason, Temporary: temporary}
	case errors.As(err, &refused):
		switch refused.Err {
		case "ratelimited", "rate_limited", "internal_error", "fatal_error", "service_unavailable", "request_timeout":
			return &Error{reason: refused.Err, Temporary: true}
		}
		const advice = "check the token, its chat:write scope, and that the bot is in the channel"
		return &Error{reason: c.redact(refused.Err) + "; " + advice}
	case errors.As(err, &network):
		err = network.Err // the outer error quotes the address
	}
	return &Error{reason: c.redact(err.Error()), Temporary: true}
}

func (c *Client) redact(text string) string {
	for _, secret := range []string{c.options.WebhookURL, c.options.Token} {
		if secret != "" {
			text = strings.ReplaceAll(text, secret, "…")
		}
	}
	return fmt.Sprintf("%.300s", text)
}
