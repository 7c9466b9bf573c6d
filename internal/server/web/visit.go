package web

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/signalbox-dev/signalbox/internal/access/apply"
	"github.com/signalbox-dev/signalbox/internal/access/authz"
	"github.com/signalbox-dev/signalbox/internal/resource"
)

const (
	maxFormBytes = 256 << 10

	contentSecurityPolicy = "default-src 'none'; style-src 'self'; img-src 'self'; script-src 'self'; " +
		"connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'; " +
		"require-trusted-types-for 'script'"
)

// visit is one request.
type visit struct {
	*site
	request *http.Request
	writer  http.ResponseWriter
	// cookie is empty if the browser sent none. One that belongs to no session still protects the sign-in form.
	cookie secret

	// These are set once the visitor is known.
	subject resource.Subject
	grants  *authz.Grants
	view    apply.View
	// waiting returns the requests that the visitor may see, and that have not been settled.
	waiting func() ([]request, error)
}

// handler answers a visit with a reply, or with an error that becomes a page.
type handler func(ctx context.Context, v *visit) (reply, error)

// reply is a redirect or a page.
type reply struct {
	location string

	template, title string
	data            any
	status          int
	// notice says what has become of the action that led here.
	notice signal
	// underWay has the page keep itself current. Without its script it does so by loading again, unless it hasFields.
	underWay, hasFields bool
}

func redirect(location string) reply { return reply{location: location} }

func page(template, title string, data any) reply {
	return reply{template: template, title: title, data: data, status: http.StatusOK}
}

func (s *site) serve(handle handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", contentSecurityPolicy)
		header.Set("Cache-Control", "no-store")
		header.Set("Cross-Origin-Opener-Policy", "same-origin")
		header.Set("Referrer-Policy", "same-origin")
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("X-Frame-Options", "DENY")
		v := &visit{site: s, request: r, writer: w}
		if cookie, err := r.Cookie(s.cookieName()); err == nil {
			v.cookie = secret(cookie.Value)
		}
		var answer reply
		err := v.readForm()
		if err == nil && !isText(r) {
			err = resource.Invalidf("the request holds bytes that are not text")
		}
		if err == nil {
			answer, err = handle(r.Context(), v)
		}
		if err != nil {
			answer = v.problem(r.Context(), err)
		}
		v.write(r.Context(), answer)
	}
}

// readForm refuses a form that did not come from one of this site's pages in this browser.
func (v *visit) readForm() error {
	if v.request.Method != http.MethodPost {
		return nil
	}
	if v.origins.Check(v.request) != nil {
		return resource.Forbiddenf("the form was sent from another site, so nothing was done")
	}
	v.request.Body = http.MaxBytesReader(v.writer, v.request.Body, maxFormBytes)
	if err := v.request.ParseForm(); err != nil {
		return resource.Invalidf("the form cannot be read: %w", err)
	}
	if !v.cookie.signed("form", v.field("csrf")) {
		return resource.Forbiddenf("the form is from an earlier session, or cookies are off, so nothing was done; " +
			"load its page again")
	}
	return nil
}

// isText is false for what PostgreSQL would refuse even to look for.
func isText(r *http.Request) bool {
	for _, encoded := range []string{r.URL.EscapedPath(), r.URL.Query().Encode(), r.PostForm.Encode()} {
		if text, _ := url.QueryUnescape(encoded); !utf8.ValidString(text) || strings.Contains(text, "\x00") {
			return false
		}
	}
	return true
}

// signedIn sends a stranger to sign in, and afterwards back.
func signedIn(handle handler) handler {
	return func(ctx context.Context, v *visit) (reply, error) {
		subject, err := v.identify(ctx)
		if errors.Is(err, errNoSession) {
			next := v.request.URL.RequestURI()
			if v.request.Method == http.MethodPost {
				next = v.parent()
			}
			return redirect("/login?" + url.Values{"next": {next}}.Encode()), nil
		} else if err != nil {
			return reply{}, err
		}
		if err := v.become(ctx, subject); err != nil {
			return reply{}, err
		}
		return handle(ctx, v)
	}
}

func (v *visit) become(ctx context.Context, subject resource.Subject) (err error) {
	if v.grants, err = authz.GrantsOf(ctx, v.Apply, subject); err != nil {
		return fmt.Errorf("read the roles of %s: %w", subject, err)
	}
	v.subject, v.view = subject, v.Apply.As(subject, apply.SourceWeb)
	v.waiting = sync.OnceValues(func() ([]request, error) { return v.readWaiting(ctx) })
	return nil
}

// identify checks a session's token again on every request, so revoking a token ends its sessions.
func (v *visit) identify(ctx context.Context) (resource.Subject, error) {
	scheme, token, _ := strings.Cut(v.request.Header.Get("Authorization"), " ")
	if v.cookie == "" && strings.EqualFold(scheme, "Bearer") {
		return v.Authenticator.Authenticate(ctx, strings.TrimSpace(token))
	}
	held, err := v.sessions.credential(ctx, v.cookie)
	if err != nil {
		return resource.Subject{}, err
	}
	if held.Login != "" {
		user := resource.Subject{Kind: resource.SubjectUser, Name: held.Login, UID: held.ID}
		return user, v.Apply.Pin(ctx, user)
	}
	subject, err := v.Authenticator.Authenticate(ctx, held.Token)
	if errors.Is(err, resource.ErrUnauthenticated) {
		return subject, errors.Join(errNoSession, v.sessions.end(ctx, v.cookie))
	}
	return subject, err
}
