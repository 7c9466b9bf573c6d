package identity_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/signalbox-dev/signalbox/internal/access/apply"
	. "github.com/signalbox-dev/signalbox/internal/access/apply/applytest" //nolint:revive // The tests' own vocabulary.
	"github.com/signalbox-dev/signalbox/internal/access/authz"
	"github.com/signalbox-dev/signalbox/internal/access/identity"
	"github.com/signalbox-dev/signalbox/internal/platform/queue/queuetest"
	"github.com/signalbox-dev/signalbox/internal/platform/store"
	"github.com/signalbox-dev/signalbox/internal/platform/store/storetest"
	"github.com/signalbox-dev/signalbox/internal/resource"
	"github.com/signalbox-dev/signalbox/internal/sim/githubtest"
	"github.com/signalbox-dev/signalbox/internal/sim/githubtest/strict"
	"github.com/signalbox-dev/signalbox/internal/sim/oidctest"
)

func reviewToken(t *testing.T, service *apply.Service, authenticator *identity.Authenticator, token string) error {
	t.Helper()
	subject, err := authenticator.Authenticate(t.Context(), token)
	if err != nil {
		t.Fatal(err)
	}
	return authz.Review(t.Context(), service, subject, listProjects)
}

func TestAFreedNameInheritsNoRights(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		hub, issuer, service := strict.Start(t, githubtest.Options{}), oidctest.Start(t), apply.New(s, apply.Options{})
		users, actions := identity.NewUsers(strict.App(t, hub)), identity.NewActions(service, issuer.URL, resource.DefaultAudience)
		authenticator := identity.NewAuthenticator(service, "", users, actions)
		for subject, tokens := range map[string][2]func() string{
			"{kind: User, name: Writer}": {
				func() string { return hub.UserToken("writer") },
				func() string { hub.Reassign("writer"); return hub.UserToken("writer") },
			},
			"{kind: GitHubActions, name: acme/web, ref: '*'}": {
				func() string { return issuer.Token(nil) },
				func() string { return issuer.Token(map[string]any{"repository": "Acme/Web", "repository_id": "75"}) },
			},
		} {
			bind(t, service, subject)
			first := tokens[0]()
			if err := reviewToken(t, service, authenticator, first); err != nil {
				t.Fatalf("%s: %v", subject, err)
			}
			later := tokens[1]()
			expect := func(when string, allowed, refused string) {
				t.Helper()
				if err := reviewToken(t, service, authenticator, allowed); err != nil {
					t.Errorf("%s, %s: %v", subject, when, err)
				}
				err := reviewToken(t, service, authenticator, refused)
				if !errors.Is(err, resource.ErrForbidden) || !strings.Contains(err.Error(), "changed hands") {
					t.Errorf("%s, %s: the other holder got %v", subject, when, err)
				}
			}
			expect("at once", first, later)
			bind(t, service, subject+", {kind: User, name: other}")
			expect("after an edit", first, later)

			Apply(t, service, "kind: ApprovalPolicy\nmetadata: {name: p}\nspec: {kinds: [Project], approvers: ["+subject+"]}")
			bind(t, service, "{kind: User, name: other}")
			bind(t, service, subject)
			expect("while a policy names it", first, later)

			bind(t, service, "{kind: User, name: other}")
			policy := resource.Ref{Kind: resource.KindApprovalPolicy, Name: "p"}
			if _, err := service.Delete(t.Context(), apply.Deletion{Subject: resource.Admin(), Ref: policy}); err != nil {
				t.Fatal(err)
			}
			bind(t, service, subject)
			expect("once it is named anew", later, first)
		}
	})
}

func TestAFreedNameInheritsNothingThroughATeam(t *testing.T) {
	s, hub := storetest.SQLite(t), strict.Start(t, githubtest.Options{})
	service, jobs, app := apply.New(s, apply.Options{}), queuetest.New(t, s), strict.App(t, hub)
	authenticator := identity.NewAuthenticator(service, "", identity.NewUsers(app))
	identity.FollowTeams(service, jobs, app)
	hub.SetTeam("acme", "platform", "author", "reviewer")
	bind(t, service, "{kind: Team, name: acme/platform}")
	queuetest.Run(t, jobs)
	awaitTeams(t, service, "Read")
	queuetest.Settle(t, jobs)

	hub.Reassign("author")
	Refused(t, reviewToken(t, service, authenticator, hub.UserToken("author")), resource.ErrForbidden)
	if err := reviewToken(t, service, authenticator, hub.UserToken("reviewer")); err != nil {
		t.Error(err)
	}
	hub.Reassign("acme/platform")
	bind(t, service, "{kind: Team, name: acme/platform}, {kind: User, name: other}")
	awaitTeams(t, service, "TeamReplaced")
	Refused(t, reviewToken(t, service, authenticator, hub.UserToken("reviewer")), resource.ErrForbidden)
}
