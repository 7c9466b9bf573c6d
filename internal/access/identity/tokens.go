package identity

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/signalbox-dev/signalbox/internal/access/apply"
	"github.com/signalbox-dev/signalbox/internal/platform/store"
	"github.com/signalbox-dev/signalbox/internal/resource"
)

const (
	// A token is the prefix, its ID, "_" and the secret. The prefix lets scanners find leaks.
	tokenPrefix = "sbx_"
	idLength    = 12

	defaultTokenLife = resource.Duration(30 * 24 * time.Hour)
	maxTokenLife     = resource.Duration(366 * 24 * time.Hour)
	maxTokens        = 1000
)

// Tokens makes, lists, revokes and authenticates service accounts' tokens.
type Tokens struct {
	service *apply.Service
	stored  store.Resources
}

// NewTokens also makes an account's tokens go when it is deleted.
func NewTokens(service *apply.Service, s *store.Store) *Tokens {
	apply.Register(service, apply.Hooks[resource.ServiceAccount]{
		Deleted: func(ctx context.Context, tx *apply.Tx, change apply.Change[resource.ServiceAccount]) error {
			return store.ResourcesIn(tx.Store).RemoveTokensOf(ctx, change.Object.Metadata.Namespace, change.Object.Metadata.Name)
		},
	})
	return &Tokens{service: service, stored: store.ResourcesIn(s)}
}

// Create makes a token for the account that the action names. Only its result has the secret.
func (t *Tokens) Create(
	ctx context.Context, action apply.Action, life resource.Duration,
) (token resource.Token, err error) {
	life = cmp.Or(life, defaultTokenLife)
	id := strings.ToLower(rand.Text()[:idLength])
	secret := tokenPrefix + id + "_" + strings.ToLower(rand.Text()+rand.Text())
	action.Verb, action.Detail = resource.VerbToken, fmt.Sprintf("created token %s for %s", id, life)
	_, err = apply.Act(ctx, t.service, action, func(tx *apply.Tx, account *resource.ServiceAccount) error {
		if life > maxTokenLife {
			return resource.Invalidf("a token may last 366d at most; ask for a shorter life")
		}
		if err := makeRoom(ctx, tx, account); err != nil {
			return err
		}
		token = resource.Token{
			ID: id, Secret: secret, Namespace: account.Metadata.Namespace,
			ServiceAccount: account.Metadata.Name, AccountUID: account.Metadata.UID,
			CreatedBy: action.Subject.String(), CreatedAt: tx.Now, ExpiresAt: tx.Now.Add(time.Duration(life)),
		}
		return store.ResourcesIn(tx.Store).AddToken(ctx, token, hash(secret))
	})
	if err != nil {
		return resource.Token{}, err
	}
	return token, nil
}

// makeRoom forgets an account's expired tokens.
func makeRoom(ctx context.Context, tx *apply.Tx, account *resource.ServiceAccount) error {
	stored := store.ResourcesIn(tx.Store)
	tokens, err := stored.TokensOf(ctx, account.Metadata.Namespace, account.Metadata.Name)
	if err != nil {
		return err
	}
	live := 0
	for _, token := range tokens {
		if tx.Now.Before(token.ExpiresAt) {
			live++
		} else if err := stored.RemoveToken(ctx, token.ID); err != nil {
			return err
		}
	}
	if live >= maxTokens {
		return resource.Conflictf("%s has %d tokens; revoke some", resource.RefOf(account), live)
	}
	return nil
}

// List describes an account's tokens to a subject who may make them.
func (t *Tokens) List(ctx context.Context, view apply.View, namespace, account string) ([]resource.Token, error) {
	ref := resource.Ref{Kind: resource.KindServiceAccount, Namespace: namespace, Name: account}
	if _, err := view.GetFor(ctx, resource.VerbToken, ref); err != nil {
		return nil, err
	}
	return t.stored.TokensOf(ctx, namespace, account)
}

// Revoke ends a token at once.
func (t *Tokens) Revoke(ctx context.Context, subject resource.Subject, source, id string) (resource.Token, error) {
	token, err := t.stored.TokenByID(ctx, id)
	if err != nil {
		return resource.Token{}, err
	}
	if token == nil {
		// The ID is not quoted, as it may be a secret given by mistake.
		return resource.Token{}, resource.Refusef(resource.ErrNotFound,
			"not found: no token has that ID; see `signalbox token list ACCOUNT`")
	}
	action := apply.Action{
		Subject: subject, Source: source, Verb: resource.VerbToken,
		Namespace: token.Namespace, Name: token.ServiceAccount, Detail: "revoked token " + id,
	}
	_, err = apply.Act(ctx, t.service, action, func(tx *apply.Tx, _ *resource.ServiceAccount) error {
		return store.ResourcesIn(tx.Store).RemoveToken(ctx, id)
	})
	if errors.Is(err, resource.ErrForbidden) {
		// Whose token it is stays in the audit log.
		err = resource.Forbiddenf("%s may not revoke that token; that takes the verb token on its account", subject)
	}
	if err != nil {
		return resource.Token{}, err
	}
	return *token, nil
}

// TokenID returns the ID of a token, given as either, and whether the text is one.
func TokenID(text string) (string, bool) {
	id, _, _ := strings.Cut(strings.TrimPrefix(strings.TrimSpace(text), tokenPrefix), "_")
	return id, len(id) == idLength && strings.Trim(id, "abcdefghijklmnopqrstuvwxyz234567") == ""
}

// Recognizes goes by the prefix.
func (t *Tokens) Recognizes(token string) bool { return strings.HasPrefix(token, tokenPrefix) }

// Authenticate returns the token's service account.
func (t *Tokens) Authenticate(ctx context.Context, secret string) (resource.Subject, error) {
	token, err := t.stored.TokenByHash(ctx, hash(secret))
	switch {
	case err != nil:
		return resource.Subject{}, fmt.Errorf("look up a token: %w", err)
	case token == nil:
		return unauthenticatedf("the token is unknown or was revoked; make one with `signalbox token create`")
	case !t.service.Now().Before(token.ExpiresAt):
		return unauthenticatedf("token %s expired at %s; make another with `signalbox token create`",
			token.ID, token.ExpiresAt.Format(time.RFC3339))
	}
	subject := resource.Account(token.Namespace, token.ServiceAccount)
	subject.UID = token.AccountUID
	return subject, nil
}
