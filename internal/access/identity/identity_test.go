package identity_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/signalbox-dev/signalbox/internal/access/apply"
	. "github.com/signalbox-dev/signalbox/internal/access/apply/applytest" //nolint:revive // The tests' own vocabulary.
	"github.com/signalbox-dev/signalbox/internal/access/identity"
	"github.com/signalbox-dev/signalbox/internal/platform/store"
	"github.com/signalbox-dev/signalbox/internal/platform/store/storetest"
	"github.com/signalbox-dev/signalbox/internal/resource"
)

func TestATokenWorksUntilItExpiresOrIsRevokedOrItsAccountGoes(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		ctx, now := t.Context(), time.Now()
		service := apply.New(s, apply.Options{Now: func() time.Time { return now }})
		tokens := identity.NewTokens(service, s)
		authenticator := identity.NewAuthenticator(service, "", tokens)
		for want, end := range map[string]func(resource.Token) error{
			"expired": func(resource.Token) error { now = now.Add(time.Hour); return nil },
			"revoked": func(token resource.Token) error {
				id, _ := identity.TokenID(token.Secret)
				_, err := tokens.Revoke(ctx, resource.Admin(), apply.SourceAPI, id)
				return err
			},
			"unknown": func(resource.Token) error {
				_, err := service.Delete(ctx, apply.Deletion{Subject: resource.Admin(), Ref: resource.Ref{Kind: resource.KindServiceAccount, Name: "ci"}})
				Account(t, service, "default", "ci")
				return err
			},
		} {
			account := Account(t, service, "default", "ci")
			token, err := tokens.Create(ctx, apply.Action{Subject: resource.Admin(), Source: apply.SourceAPI, Name: "ci"}, resource.Duration(time.Hour))
			if err != nil {
				t.Fatal(err)
			}
			if subject, err := authenticator.Authenticate(ctx, token.Secret); err != nil || !subject.Is(account) || subject.UID == "" {
				t.Fatalf("got %+v, %v", subject, err)
			}
			_, err = authenticator.Authenticate(ctx, token.Secret[:len(token.Secret)-1]+"0")
			Refused(t, err, resource.ErrUnauthenticated)
			secret := token.Secret[strings.LastIndex(token.Secret, "_")+1:][:20]
			for _, table := range []string{"tokens", "audit_events", "resources"} {
				if dump := dumpOf(t, s, table); strings.Contains(dump, secret) || !strings.Contains(dump, "ci") {
					t.Errorf("%s holds %s", table, dump)
				}
			}
			if err := end(token); err != nil {
				t.Fatal(err)
			}
			_, err = authenticator.Authenticate(ctx, token.Secret)
			Refused(t, err, resource.ErrUnauthenticated, want)
		}
	})
}

func dumpOf(t *testing.T, s *store.Store, table string) (dump string) {
	rows, err := s.Query(t.Context(), "SELECT * FROM "+table)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = rows.Close() }()
	columns, _ := rows.Columns()
	for rows.Next() {
		cells := make([]any, len(columns))
		for i := range cells {
			cells[i] = new(string)
		}
		if err := rows.Scan(cells...); err != nil {
			t.Fatal(err)
		}
		for _, cell := range cells {
			dump += *cell.(*string) + " "
		}
	}
	if err := rows.Err(); err != nil {
		t.Fatal(err)
	}
	return dump
}

func TestTokensTakeTheVerbTokenOnTheirAccount(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		ctx, service := t.Context(), apply.New(s, apply.Options{})
		tokens := identity.NewTokens(service, s)
		keeper := Account(t, service, "default", "keeper", Rule("token", "ServiceAccount", "ci"))
		ci := Account(t, service, "default", "ci", Rule("get,list,apply,impersonate", "ServiceAccount"))
		create := func(by resource.Subject, account string, days int) (resource.Token, error) {
			return tokens.Create(ctx, apply.Action{Subject: by, Source: apply.SourceAPI, Name: account}, resource.Duration(time.Duration(days)*24*time.Hour))
		}
		token, err := create(keeper, "ci", 0)
		if err != nil || token.ExpiresAt.Sub(token.CreatedAt) != 30*24*time.Hour {
			t.Fatalf("got %+v, %v", token, err)
		}
		_, err = create(keeper, "ci", 367)
		Refused(t, err, resource.ErrInvalid)
		_, err = create(keeper, "keeper", 1)
		Refused(t, err, resource.ErrForbidden)
		_, err = create(ci, "ci", 1)
		Refused(t, err, resource.ErrForbidden)
		_, err = tokens.Revoke(ctx, ci, apply.SourceAPI, token.ID)
		Refused(t, err, resource.ErrForbidden)
		_, err = tokens.List(ctx, service.As(ci, apply.SourceAPI), "default", "ci")
		Refused(t, err, resource.ErrForbidden)
		listed, err := tokens.List(ctx, service.As(keeper, apply.SourceAPI), "default", "ci")
		if err != nil || len(listed) != 1 || listed[0].ID != token.ID || listed[0].Secret != "" {
			t.Errorf("listed %+v, %v", listed, err)
		}
	})
}

func TestStrangersAreRefusedAndCannotFloodTheAuditLog(t *testing.T) {
	service := apply.New(storetest.SQLite(t), apply.Options{})
	_, err := identity.NewAuthenticator(service, "").Authenticate(t.Context(), "")
	Refused(t, err, resource.ErrUnauthenticated)
	authenticator, started := identity.NewAuthenticator(service, "right"), time.Now()
	for i := range 500 {
		_, err := authenticator.Authenticate(t.Context(), fmt.Sprint("wrong-", i))
		Refused(t, err, resource.ErrUnauthenticated)
	}
	events := Events(t, service, resource.AuditQuery{Subject: "anonymous", Limit: 1000})
	if most := 102 + int(time.Since(started).Seconds()); len(events) < 100 || len(events) > most || strings.Contains(fmt.Sprint(events), "wrong-") {
		t.Errorf("%d events, the last %+v", len(events), events[0])
	}
	if subject, err := authenticator.Authenticate(t.Context(), "right"); err != nil || !subject.Is(resource.Admin()) {
		t.Errorf("got %s, %v", subject, err)
	}
}
