package store

import (
	"context"
	"strings"
	"time"

	"github.com/signalbox-dev/signalbox/internal/resource"
)

// AddToken stores a token's description under the hash of its secret.
func (r Resources) AddToken(ctx context.Context, token resource.Token, hash string) error {
	_, err := r.q.Exec(ctx, `
		INSERT INTO tokens (id, hash, namespace, account, account_uid, created_by, created_at, expires_at)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8)`,
		token.ID, hash, token.Namespace, token.ServiceAccount, token.AccountUID,
		token.CreatedBy, token.CreatedAt, token.ExpiresAt)
	return err
}

// TokenByHash returns the token with this hash, or nil.
func (r Resources) TokenByHash(ctx context.Context, hash string) (*resource.Token, error) {
	return firstToken(r.tokens(ctx, `hash = $1`, hash))
}

// TokenByID returns the token with this ID, or nil.
func (r Resources) TokenByID(ctx context.Context, id string) (*resource.Token, error) {
	return firstToken(r.tokens(ctx, `id = $1`, keyText(id)))
}

// TokensOf returns a service account's tokens, oldest first.
func (r Resources) TokensOf(ctx context.Context, namespace, account string) ([]resource.Token, error) {
	return r.tokens(ctx, `namespace = $1 AND account = $2 ORDER BY created_at, id`, keyText(namespace), keyText(account))
}

// RemoveToken forgets a token.
func (r Resources) RemoveToken(ctx context.Context, id string) error {
	_, err := r.q.Exec(ctx, `DELETE FROM tokens WHERE id = $1`, id)
	return err
}

// RemoveTokensOf forgets all of a service account's tokens.
func (r Resources) RemoveTokensOf(ctx context.Context, namespace, account string) error {
	_, err := r.q.Exec(ctx, `DELETE FROM tokens WHERE namespace = $1 AND account = $2`, namespace, account)
	return err
}

func (r Resources) tokens(ctx context.Context, condition string, args ...any) ([]resource.Token, error) {
	return All(ctx, r.q, func(row Scanner) (t resource.Token, err error) {
		err = row.Scan(&t.ID, &t.Namespace, &t.ServiceAccount, &t.AccountUID, &t.CreatedBy,
			Time(&t.CreatedAt), Time(&t.ExpiresAt))
		return t, err
	}, `SELECT id, namespace, account, account_uid, created_by, created_at, expires_at
		FROM tokens WHERE `+condition, args...)
}

func firstToken(tokens []resource.Token, err error) (token *resource.Token, _ error) {
	if len(tokens) > 0 {
		token = &tokens[0]
	}
	return token, err
}

// TeamsOf returns the teams, as "org/slug", that a GitHub user was lately seen in.
func (r Resources) TeamsOf(ctx context.Context, user resource.Subject) ([]string, error) {
	where := Matching(`login = ? AND expires_at > ?`, keyText(strings.ToLower(user.Name)), time.Now()).
		AndIf(user.UID != "", `github_id IN (?, '')`, keyText(user.UID))
	teams := `SELECT team FROM team_members WHERE ` + where.String() + ` ORDER BY team`
	return All(ctx, r.q, Column[string], teams, where.Args...)
}

// SetTeam replaces a team's members, who count as such until the given time. It takes their IDs by
// login, and needs a transaction.
func (r Resources) SetTeam(ctx context.Context, team string, members map[string]string, until time.Time) error {
	team = strings.ToLower(team)
	const outdated = `DELETE FROM team_members WHERE team = $1 OR expires_at <= $2`
	if _, err := r.q.Exec(ctx, outdated, team, time.Now()); err != nil {
		return err
	}
	var rows [][]any
	for login, id := range members {
		rows = append(rows, []any{team, until, keyText(strings.ToLower(login)), keyText(id)})
	}
	return r.insertNew(ctx, `team_members (team, expires_at, login, github_id)`, rows)
}
