package web

import (
	"context"
	"crypto/rand"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"unicode"

	"github.com/signalbox-dev/signalbox/internal/platform/github"
	"github.com/signalbox-dev/signalbox/internal/resource"
)

const maxNextBytes = 1000

type signInPage struct {
	Next, Problem string
	WithGitHub    bool
}

func showSignIn(_ context.Context, v *visit) (reply, error) {
	v.ensureCookie()
	return v.signInPage(v.param("next"), ""), nil
}

func (v *visit) signInPage(next, problem string) reply {
	answer := page("signin", "Sign in", signInPage{Next: localPath(next), Problem: problem, WithGitHub: v.SignIn != nil})
	if problem != "" {
		answer.status = http.StatusUnauthorized
	}
	return answer
}

func signInWithToken(ctx context.Context, v *visit) (reply, error) {
	token := v.field("token")
	subject, err := v.Authenticator.Authenticate(ctx, token)
	if errors.Is(err, resource.ErrUnauthenticated) {
		return v.signInPage(v.field("next"),
			"This server does not accept that token. It may have expired or been revoked."), nil
	} else if err != nil {
		return reply{}, err
	}
	return v.beginSession(ctx, subject.String(), credential{Token: token}, nil, v.field("next"))
}

// leaveForGitHub ties the attempt to this browser's cookie. Any replica can then finish it, and none stores it.
func leaveForGitHub(_ context.Context, v *visit) (reply, error) {
	if v.SignIn == nil {
		return reply{}, errNoGitHubSignIn()
	}
	v.ensureCookie()
	attempt := rand.Text() + "." + localPath(v.param("next"))
	return redirect(v.SignIn.URL(v.cookie.sign("state "+attempt)+"."+attempt, v.cookie.sign("verifier "+attempt))), nil
}

func returnFromGitHub(ctx context.Context, v *visit) (reply, error) {
	if v.SignIn == nil {
		return reply{}, errNoGitHubSignIn()
	}
	signature, attempt, _ := strings.Cut(v.request.URL.Query().Get("state"), ".")
	if !v.cookie.signed("state "+attempt, signature) {
		v.ensureCookie()
		return v.signInPage("", "That sign-in was not begun in this browser, at this address. Try again from here."), nil
	}
	_, next, _ := strings.Cut(attempt, ".")
	if v.param("code") == "" {
		return v.signInPage(next, "You did not let GitHub say who you are."), nil
	}
	person, err := v.SignIn.Finish(ctx, v.param("code"), v.cookie.sign("verifier "+attempt))
	if err != nil {
		v.Logger.WarnContext(ctx, "a sign-in with GitHub failed", "error", err)
		if errors.Is(err, github.ErrNoUser) {
			return v.signInPage(next,
				"GitHub refused the sign-in. Try again; if that fails too, the server's log says why."), nil
		}
		return v.signInPage(next, "GitHub did not answer. Try again, or use a token."), nil
	}
	held := credential{Login: person.Login, ID: person.ID.String()}
	return v.beginSession(ctx, "user:"+person.Login, held, person.Repositories, next)
}

func errNoGitHubSignIn() error {
	return resource.Refusef(resource.ErrNotFound,
		"signing in with GitHub is off; the operator can set github.clientID and github.clientSecret")
}

func (v *visit) beginSession(
	ctx context.Context, who string, held credential, repositories []string, next string,
) (reply, error) {
	cookie, err := v.sessions.begin(ctx, v.cookie, held, repositories)
	if err != nil {
		return reply{}, err
	}
	v.setCookie(cookie)
	v.Logger.InfoContext(ctx, "signed in", "subject", who)
	return redirect(localPath(next)), nil
}

func signOut(ctx context.Context, v *visit) (reply, error) {
	if err := v.sessions.end(ctx, v.cookie); err != nil {
		return reply{}, err
	}
	v.setCookie(newSecret())
	return redirect("/login"), nil
}

// cookieName has the prefix that keeps a sibling domain from setting it, where HTTPS allows that.
func (s *site) cookieName() string {
	if s.isHTTPS() {
		return "__Host-signalbox"
	}
	return "signalbox"
}

func (v *visit) ensureCookie() {
	if v.cookie == "" {
		v.setCookie(newSecret())
	}
}

// setCookie is Lax and not Strict, or a link from a check run would find its reader signed out.
func (v *visit) setCookie(cookie secret) {
	v.cookie = cookie
	http.SetCookie(v.writer, &http.Cookie{
		Name: v.cookieName(), Value: string(cookie), Path: "/", MaxAge: int(sessionLife.Seconds()),
		HttpOnly: true, Secure: v.isHTTPS(), SameSite: http.SameSiteLaxMode,
	})
}

// localPath returns an address if no browser could take it for another site's, and otherwise "/".
func localPath(address string) string {
	_, err := url.ParseRequestURI(address)
	odd := strings.ContainsFunc(address, func(r rune) bool {
		return r == '\\' || unicode.IsControl(r) || unicode.IsSpace(r)
	})
	isLocal := strings.HasPrefix(address, "/") && !strings.HasPrefix(address, "//")
	if err != nil || odd || !isLocal || len(address) > maxNextBytes {
		return "/"
	}
	return address
}
