package githubtest

import (
	"crypto/rand"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"
)

// Token is an installation token that the App has been given.
type Token struct {
	Secret string
	// Repositories is empty if the token covers all of its installation.
	Repositories []string
	Permissions  map[string]string
	Revoked      bool

	installation *installation
	expires      time.Time
	lag          tokenLag
}

// Tokens lists the tokens minted so far.
func (s *Server) Tokens() []Token {
	defer s.lock()()
	tokens := make([]Token, len(s.minted))
	for i, token := range s.minted {
		tokens[i] = *token
	}
	return tokens
}

// ExpireTokens makes every token so far answer 401.
func (s *Server) ExpireTokens() {
	defer s.lock()()
	clear(s.tokens)
}

// tokenLag is how a new token is refused while GitHub's replicas learn of it.
type tokenLag struct{ status, requests int }

// LagTokens has each token from now on get a status, 401, 403 or 404, for its first few requests.
func (s *Server) LagTokens(status, requests int) {
	defer s.lock()()
	s.lag = tokenLag{status, requests}
}

func (l tokenLag) refusal(r *request) reply {
	switch {
	case l.status == http.StatusUnauthorized:
		return refuse(l.status, "Bad credentials")
	case strings.HasSuffix(r.URL.Path, "/graphql") && l.status == http.StatusNotFound:
		unknown := queryError{Type: "NOT_FOUND", Message: "Could not resolve to a Repository."}
		return ok(object{"errors": []queryError{unknown}})
	case strings.HasSuffix(r.URL.Path, "/graphql"):
		return ok(object{"errors": []queryError{forbidden()}})
	case l.status == http.StatusNotFound:
		return notFound()
	}
	return refuse(l.status, "Resource not accessible by integration")
}

func (t *Token) covers(r *Repo) bool {
	installed := r != nil && r.installation == t.installation
	return installed && (len(t.Repositories) == 0 || slices.Contains(t.Repositories, r.Name))
}

// may reports whether the token has one of some permissions, such as "issues:read|pull_requests:read".
func (t *Token) may(needs string) bool {
	for need := range strings.SplitSeq(needs, "|") {
		if name, level, _ := strings.Cut(need, ":"); grants(t.Permissions, name, level) {
			return true
		}
	}
	return needs == anyToken
}

func grants(permissions map[string]string, name, level string) bool {
	return permissions[name] == "write" || level == "read" && (permissions[name] == "read" || name == "metadata")
}

func (s *Server) authorize(r *request, needs string) (refusal reply, allowed bool) {
	_, secret, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	r.repo = s.repos[strings.ToLower(r.PathValue("owner")+"/"+r.PathValue("repo"))]
	switch needs {
	case anyone:
		return reply{}, true
	case asApp:
		return refuse(http.StatusUnauthorized, "A JSON web token could not be decoded"), s.signedByApp(secret)
	}
	token := s.tokens[secret]
	if token == nil || time.Now().After(token.expires) {
		return refuse(http.StatusUnauthorized, "Bad credentials"), false
	}
	r.token = token
	if token.lag.requests > 0 && !strings.HasSuffix(r.URL.Path, "/installation/token") {
		token.lag.requests--
		return token.lag.refusal(r), false
	}
	switch {
	case r.Method != http.MethodDelete && !token.installation.spend():
		return refuse(http.StatusForbidden, "API rate limit exceeded for installation"), false
	case r.PathValue("repo") != "" && !token.covers(r.repo):
		return notFound(), false
	}
	return refuse(http.StatusForbidden, "Resource not accessible by integration"), token.may(needs)
}

func (s *Server) signedByApp(signed string) bool {
	var claims jwt.RegisteredClaims
	_, err := jwt.ParseWithClaims(signed, &claims, func(*jwt.Token) (any, error) { return &s.key.PublicKey, nil },
		jwt.WithValidMethods([]string{"RS256"}), jwt.WithIssuer(strconv.Itoa(AppID)),
		jwt.WithExpirationRequired(), jwt.WithIssuedAt())
	return err == nil && time.Until(claims.ExpiresAt.Time) <= 10*time.Minute
}

func (s *Server) permissions() map[string]string {
	if s.options.Permissions != nil {
		return s.options.Permissions
	}
	return map[string]string{
		"actions": "read", "security_events": "read",
		"administration": "read", "checks": "write", "contents": "write", "deployments": "write", "issues": "write",
		"members":      "read",
		"merge_queues": "read", "metadata": "read", "pull_requests": "write", "statuses": "write", "workflows": "write",
	}
}

func init() {
	extend(func(s *Server) {
		s.route("POST /app/installations/{installation_id}/access_tokens", asApp, s.mintToken)
		s.route("DELETE /installation/token", anyToken, func(r *request) reply {
			r.token.Revoked = true
			delete(s.tokens, r.token.Secret)
			return noContent()
		})
	})
}

func (s *Server) mintToken(r *request) reply {
	var wanted struct {
		Repositories []string
		Permissions  map[string]string
	}
	index := slices.IndexFunc(s.installations, func(i *installation) bool { return i.id == r.number("installation_id") })
	if index < 0 {
		return notFound()
	}
	if len(r.body) > 0 && !r.decode(&wanted) {
		return invalid("Problems parsing JSON")
	}
	token := &Token{
		Secret: "ghs_" + strings.Repeat(rand.Text(), 4), installation: s.installations[index],
		expires: time.Now().Add(time.Hour),
	}
	token.lag = s.lag
	if token.Permissions = wanted.Permissions; len(wanted.Permissions) == 0 {
		token.Permissions = s.permissions()
	}
	for name, level := range token.Permissions {
		if !grants(s.permissions(), name, level) {
			return invalid("The permissions requested are not granted to this installation.")
		}
	}
	permissions := object{"metadata": "read"}
	for name, level := range token.Permissions {
		permissions[name] = level
	}
	answer := object{
		"token": token.Secret, "expires_at": stamp(token.expires), "permissions": permissions,
		"repository_selection": "selected",
	}
	var repos []any
	for _, name := range wanted.Repositories {
		repo := s.repos[strings.ToLower(token.installation.owner+"/"+name)]
		if repo == nil || repo.installation != token.installation {
			return invalid("There is at least one repository that does not exist " +
				"or is not accessible to the parent installation.")
		}
		token.Repositories, repos = append(token.Repositories, repo.Name), append(repos, repo.json())
		answer["repositories"] = repos
	}
	s.tokens[token.Secret], s.minted = token, append(s.minted, token)
	return created(answer)
}

// budgetHeader adds the installation's rate limit to a reply's header.
func (i *installation) budgetHeader(header http.Header) http.Header {
	all := http.Header{}
	maps.Copy(all, header)
	all.Set("X-RateLimit-Resource", "core")
	all.Set("X-RateLimit-Limit", "5000")
	all.Set("X-RateLimit-Remaining", "5000")
	all.Set("X-RateLimit-Reset", fmt.Sprint(time.Now().Add(time.Hour).Unix()))
	if time.Now().Before(i.reset) {
		all.Set("X-RateLimit-Remaining", fmt.Sprint(i.remaining))
		all.Set("X-RateLimit-Reset", fmt.Sprint(i.reset.Unix()+1))
	}
	return all
}

func (i *installation) spend() bool {
	if i.remaining > 0 {
		i.remaining--
		return true
	}
	return time.Now().After(i.reset)
}

// LimitRate leaves an owner's installation so many requests for a while. Otherwise it has no limit.
func (s *Server) LimitRate(owner string, remaining int, lasting time.Duration) {
	defer s.lock()()
	installation := s.installationOf(owner)
	installation.remaining, installation.reset = remaining, time.Now().Add(lasting)
}
