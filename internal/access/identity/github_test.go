package identity_test

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/signalbox-dev/signalbox/internal/access/apply"
	. "github.com/signalbox-dev/signalbox/internal/access/apply/applytest" //nolint:revive // The tests' own vocabulary.
	"github.com/signalbox-dev/signalbox/internal/access/authz"
	"github.com/signalbox-dev/signalbox/internal/access/identity"
	"github.com/signalbox-dev/signalbox/internal/dev/testenv"
	"github.com/signalbox-dev/signalbox/internal/platform/github"
	"github.com/signalbox-dev/signalbox/internal/platform/queue/queuetest"
	"github.com/signalbox-dev/signalbox/internal/platform/store"
	"github.com/signalbox-dev/signalbox/internal/platform/store/storetest"
	"github.com/signalbox-dev/signalbox/internal/resource"
	"github.com/signalbox-dev/signalbox/internal/sim/githubtest"
	"github.com/signalbox-dev/signalbox/internal/sim/githubtest/strict"
	"github.com/signalbox-dev/signalbox/internal/sim/oidctest"
)

var listProjects = resource.Permission{Verb: resource.VerbList, Kind: resource.KindProject, Namespace: "default"}

// bind gives listProjects to the subjects, and to no others.
func bind(t *testing.T, service *apply.Service, subjects string) {
	t.Helper()
	Apply(t, service, `
kind: Role
metadata: {name: reader}
spec: {rules: [{verbs: [list], kinds: [Project]}]}
---
kind: RoleBinding
metadata: {name: readers}
spec: {roleRef: {name: reader}, subjects: [`+subjects+`]}`)
}

func TestAWorkflowIsBoundByRepositoryRefAndEnvironment(t *testing.T) {
	service, issuer := apply.New(storetest.SQLite(t), apply.Options{}), oidctest.Start(t)
	authenticator := identity.NewAuthenticator(service, "", identity.NewActions(service, issuer.URL, resource.DefaultAudience))
	bind(t, service, "{kind: GitHubActions, name: acme/web, ref: refs/heads/main}, {kind: GitHubActions, name: acme/web, ref: 'refs/tags/v*', environment: prod}")
	type claims = map[string]any
	parts := strings.Split(issuer.Token(nil), ".")
	for name, tc := range map[string]struct {
		token string
		want  error
	}{
		"the branch":               {issuer.Token(nil), nil},
		"another spelling":         {issuer.Token(claims{"repository": "Acme/Web"}), nil},
		"a tag in the environment": {issuer.Token(claims{"ref": "refs/tags/v1", "environment": "Prod"}), nil},
		"a tag in none":            {issuer.Token(claims{"ref": "refs/tags/v1"}), resource.ErrForbidden},
		"a tag in another":         {issuer.Token(claims{"ref": "refs/tags/v1", "environment": "production"}), resource.ErrForbidden},
		"a pull request":           {issuer.Token(claims{"ref": "refs/pull/1/merge", "environment": "prod"}), resource.ErrForbidden},
		"a longer branch":          {issuer.Token(claims{"ref": "refs/heads/main-2"}), resource.ErrForbidden},
		"another repository":       {issuer.Token(claims{"repository": "acme/web-2"}), resource.ErrUnauthenticated},
		"another audience":         {issuer.Token(claims{"aud": "cloud"}), resource.ErrUnauthenticated},
		"another issuer":           {issuer.Token(claims{"iss": issuer.URL + "/other"}), resource.ErrUnauthenticated},
		"expired":                  {issuer.Token(claims{"exp": time.Now().Add(-time.Minute).Unix()}), resource.ErrUnauthenticated},
		"another key":              {oidctest.Start(t).Token(claims{"iss": issuer.URL}), resource.ErrUnauthenticated},
		"unsigned":                 {base64.RawURLEncoding.EncodeToString([]byte(`{"alg":"none"}`)) + "." + parts[1] + ".", resource.ErrUnauthenticated},
	} {
		subject, err := authenticator.Authenticate(t.Context(), tc.token)
		if err == nil {
			err = authz.Review(t.Context(), service, subject, listProjects)
		}
		if !errors.Is(err, tc.want) {
			t.Errorf("%s: got %v, want %v", name, err, tc.want)
		}
	}
}

func TestAnIssuerThatIsDownIsTroubleThatPasses(t *testing.T) {
	service, issuer := apply.New(storetest.SQLite(t), apply.Options{}), oidctest.Start(t)
	bind(t, service, "{kind: GitHubActions, name: acme/web, ref: '*'}")
	actions := identity.NewActions(service, issuer.URL, resource.DefaultAudience)
	check := func(token string, down bool) {
		t.Helper()
		issuer.Down.Store(down)
		if _, err := actions.Authenticate(t.Context(), token); (err != nil) != down || resource.IsRefusal(err) {
			t.Errorf("with the issuer down (%t): %v", down, err)
		}
	}
	check(issuer.Token(nil), true)
	check(issuer.Token(nil), false)
	check(oidctest.Start(t).Token(map[string]any{"iss": issuer.URL}), true)
}

func TestAPersonsGitHubTokenStandsForThem(t *testing.T) {
	hub := strict.Start(t, githubtest.Options{})
	authenticator := identity.NewAuthenticator(apply.New(storetest.SQLite(t), apply.Options{}), "", identity.NewUsers(strict.App(t, hub)))
	token := hub.UserToken("reviewer")
	for range 3 {
		if subject, err := authenticator.Authenticate(t.Context(), token); err != nil || subject.String() != "user:reviewer" {
			t.Fatalf("got %s, %v", subject, err)
		}
	}
	for _, token := range []string{"gho_revoked", "not-for-github"} {
		_, err := authenticator.Authenticate(t.Context(), token)
		Refused(t, err, resource.ErrUnauthenticated)
	}
	if asked := hub.Requests()["GET /user"]; asked != 2 {
		t.Errorf("GitHub was asked %d times, want 2", asked)
	}
}

// outage is GitHub, or an error in its place.
type outage struct {
	*github.App
	down chan struct{}
}

func (o outage) Team(ctx context.Context, organization, slug string) (github.Team, error) {
	select {
	case <-o.down:
		return github.Team{}, &github.Error{Status: http.StatusBadGateway, Message: "Bad Gateway"}
	default:
		return o.App.Team(ctx, organization, slug)
	}
}

func awaitTeams(t *testing.T, service *apply.Service, reason string) {
	t.Helper()
	testenv.Eventually(t, "the condition to be "+reason, func() bool {
		return Get[resource.RoleBinding](t, service, "readers").Status.Condition(identity.TeamsRead).Reason == reason
	})
}

func TestTeamsAreFollowedWithoutApplyWaitingOnGitHub(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		hub, service, jobs := strict.Start(t, githubtest.Options{PageSize: 2}), apply.New(s, apply.Options{}), queuetest.New(t, s)
		source := outage{strict.App(t, hub), make(chan struct{})}
		identity.FollowTeams(service, jobs, source)
		may := func(login string) bool {
			return authz.Review(t.Context(), service, resource.Subject{Kind: resource.SubjectUser, Name: login, Teams: []string{"acme/platform"}}, listProjects) == nil
		}
		edits := 0
		rebind := func(more string) {
			edits++
			bind(t, service, fmt.Sprintf("{kind: Team, name: Acme/platform}, {kind: User, name: u%d}%s", edits, more))
		}
		hub.SetTeam("acme", "platform", "author", "reviewer", "Operator")
		rebind("")
		if hub.RequestCount() != 0 || may("operator") {
			t.Fatal("the team was known before its job ran")
		}
		queuetest.Run(t, jobs)
		awaitTeams(t, service, "Read")
		if !may("operator") || may("stranger") {
			t.Error("the team's rights went to the wrong people")
		}

		hub.SetTeam("acme", "platform", "author")
		rebind(", {kind: Team, name: acme/typo}")
		awaitTeams(t, service, "TeamNotFound")
		if may("operator") || !may("author") {
			t.Error("leaving the team changed the wrong rights")
		}

		queuetest.Settle(t, jobs)
		close(source.down)
		rebind("")
		awaitTeams(t, service, "GitHubUnreachable")
		if !may("author") {
			t.Error("an outage took the rights away at once")
		}
		if _, err := s.Exec(t.Context(), `UPDATE team_members SET expires_at = expires_at - $1`, time.Hour.Microseconds()); err != nil || may("author") {
			t.Errorf("the rights outlived an hour's outage: %v", err)
		}
		for _, token := range hub.Tokens() {
			if !token.Revoked || len(token.Permissions) > 2 || token.Permissions["members"] != "read" {
				t.Errorf("a token for teams: revoked %t, %v", token.Revoked, token.Permissions)
			}
		}
	})
}

func TestWithoutAnAppATeamSaysWhyItHasNoMembers(t *testing.T) {
	s := storetest.SQLite(t)
	service, jobs := apply.New(s, apply.Options{}), queuetest.New(t, s)
	identity.FollowTeams(service, jobs, nil)
	queuetest.Run(t, jobs)
	bind(t, service, "{kind: Team, name: acme/platform}")
	awaitTeams(t, service, "NoGitHubApp")
}
