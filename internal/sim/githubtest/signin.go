package githubtest

import (
	"crypto/rand"
	"fmt"
	"html"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/oauth2"
)

// The App's credentials for signing people in.
const (
	ClientID     = "Iv1.fake"
	ClientSecret = "the-fake-client-secret"
)

// authorization is a code that has been handed to a browser.
type authorization struct{ login, challenge, callback string }

// webFlow is GitHub's sign-in. It has no passwords: a person picks who they are.
type webFlow struct {
	*Server
	codes map[string]authorization
}

func init() {
	extend(func(s *Server) {
		flow := webFlow{s, map[string]authorization{}}
		s.mux.HandleFunc("GET /login/oauth/authorize", flow.authorize)
		s.mux.HandleFunc("POST /login/oauth/access_token", flow.exchange)
		s.route("GET /user/installations", anyone, asPerson(func(r *request, readable []*Repo) reply {
			var installations []*installation
			for _, repo := range readable {
				if !slices.Contains(installations, repo.installation) {
					installations = append(installations, repo.installation)
				}
			}
			return pagedIn(r, "installations", installations, s.installationJSON)
		}))
		const repositories = "GET /user/installations/{installation_id}/repositories"
		s.route(repositories, anyone, asPerson(func(r *request, readable []*Repo) reply {
			elsewhere := func(repo *Repo) bool { return repo.installation.id != r.number("installation_id") }
			readable = slices.DeleteFunc(readable, elsewhere)
			return pagedIn(r, "repositories", readable, (*Repo).fields)
		}))
		s.route("DELETE /applications/{client_id}/token", anyone, func(r *request) reply {
			var body struct {
				Token string `json:"access_token"`
			}
			id, secret, _ := r.BasicAuth()
			if id != ClientID || secret != ClientSecret || !r.decode(&body) || s.people.logins[body.Token] == "" {
				return invalid("Validation Failed")
			}
			delete(s.people.logins, body.Token)
			return noContent()
		})
	})
}

// UserTokenCount counts the tokens of people that still work.
func (s *Server) UserTokenCount() int {
	defer s.lock()()
	return len(s.people.logins)
}

// asPerson gives a route the repositories on which both a token's user has a role and the App is installed.
func asPerson(handle func(r *request, readable []*Repo) reply) func(*request) reply {
	return func(r *request) reply {
		_, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
		login, known := r.server.people.logins[token]
		if !known {
			return refuse(http.StatusUnauthorized, "Bad credentials")
		}
		var readable []*Repo
		for _, name := range slices.Sorted(maps.Keys(r.server.repos)) {
			if repo := r.server.repos[name]; repo.installation != nil && repo.roles[strings.ToLower(login)] != "" {
				readable = append(readable, repo)
			}
		}
		return handle(r, readable)
	}
}

// authorize signs in whoever the parameter login names, and otherwise offers everyone who has a role.
func (f webFlow) authorize(w http.ResponseWriter, r *http.Request) {
	defer f.lock()()
	query := r.URL.Query()
	callback := query.Get("redirect_uri")
	if query.Get("client_id") != ClientID || callback == "" {
		http.NotFound(w, r)
		return
	}
	if login := query.Get("login"); login != "" {
		code := rand.Text()
		f.codes[code] = authorization{login, query.Get("code_challenge"), callback}
		http.Redirect(w, r, callback+"?"+url.Values{"code": {code}, "state": {query.Get("state")}}.Encode(), http.StatusFound)
		return
	}
	logins := map[string]string{}
	for _, repo := range f.repos {
		maps.Copy(logins, repo.roles)
	}
	page := `<!doctype html><html lang="en"><meta name="viewport" content="width=device-width">` +
		`<meta name="color-scheme" content="light dark"><title>A stand-in for GitHub</title>` +
		`<body style="font: 1.1rem/1.8 system-ui; max-width: 30rem; margin: 15vh auto; padding: 1rem">` +
		`<h1>A stand-in for GitHub</h1><p>It has no passwords. Sign in as:</p><ul>`
	for _, login := range slices.Sorted(maps.Keys(logins)) {
		query.Set("login", login)
		name, link := html.EscapeString(login), html.EscapeString(query.Encode())
		page += fmt.Sprintf(`<li><a id="as-%[1]s" href="?%[2]s">%[1]s</a>`, name, link)
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	_, _ = w.Write([]byte(page + "</ul>"))
}

// exchange refuses with status 200, as GitHub does. A code works once.
func (f webFlow) exchange(w http.ResponseWriter, r *http.Request) {
	code := r.PostFormValue("code")
	defer f.lock()()
	granted, known := f.codes[code]
	delete(f.codes, code)
	switch {
	case r.PostFormValue("client_id") != ClientID || r.PostFormValue("client_secret") != ClientSecret:
		ok(object{"error": "incorrect_client_credentials"}).write(w)
	case !known, granted.callback != r.PostFormValue("redirect_uri"),
		granted.challenge != oauth2.S256ChallengeFromVerifier(r.PostFormValue("code_verifier")):
		ok(object{"error": "bad_verification_code"}).write(w)
	default:
		token := "ghu_" + rand.Text()
		f.people.logins[token] = granted.login
		ok(object{"access_token": token, "token_type": "bearer", "scope": ""}).write(w)
	}
}
