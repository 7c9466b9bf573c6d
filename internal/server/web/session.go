package web

import (
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"database/sql"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/signalbox-dev/signalbox/internal/platform/store"
)

const sessionLife = 8 * time.Hour

var errNoSession = errors.New("nobody is signed in")

// secret is the value of the cookie. The session's id, its key and the tokens in forms all follow
// from it, so replicas need no shared key.
type secret string

func newSecret() secret { return secret(rand.Text() + rand.Text()) }

func (s secret) derive(purpose string) []byte {
	mac := hmac.New(sha256.New, []byte(s))
	mac.Write([]byte(purpose))
	return mac.Sum(nil)
}

func (s secret) sign(purpose string) string {
	return base64.RawURLEncoding.EncodeToString(s.derive(purpose))
}

func (s secret) signed(purpose, signature string) bool {
	return s != "" && hmac.Equal([]byte(s.sign(purpose)), []byte(signature))
}

func (s secret) id() string { return s.sign("session id") }

func (s secret) cipher() cipher.AEAD {
	block, _ := aes.NewCipher(s.derive("session key")) // Any 32 bytes are a key.
	sealer, _ := cipher.NewGCMWithRandomNonce(block)
	return sealer
}

// credential is how a person signed in: as a GitHub login with its ID, or with a token.
type credential struct {
	Login string `json:"login,omitempty"`
	ID    string `json:"id,omitempty"`
	Token string `json:"token,omitempty"`
}

// sessions are in the database, where every replica finds them.
type sessions struct {
	store *store.Store
	now   func() time.Time
}

// begin replaces the session of an earlier cookie, if there is one, and drops those that have expired.
func (s sessions) begin(ctx context.Context, earlier secret, held credential, repositories []string) (secret, error) {
	cookie, now := newSecret(), s.now()
	plain, err := json.Marshal(held)
	if err != nil {
		return "", err
	}
	return cookie, s.store.Write(ctx, func(tx *store.Tx) error {
		const outdated = `DELETE FROM web_sessions WHERE id = $1 OR expires_at <= $2`
		if _, err := tx.Exec(ctx, outdated, earlier.id(), now); err != nil {
			return err
		}
		_, err := tx.Exec(ctx, `INSERT INTO web_sessions (id, credential, repositories, expires_at) VALUES ($1, $2, $3, $4)`,
			cookie.id(), cookie.cipher().Seal(nil, nil, plain, nil), strings.Join(repositories, "\n"), now.Add(sessionLife))
		return err
	})
}

func (s sessions) end(ctx context.Context, cookie secret) error {
	_, err := s.store.Exec(ctx, `DELETE FROM web_sessions WHERE id = $1`, cookie.id())
	return err
}

func (s sessions) credential(ctx context.Context, cookie secret) (held credential, err error) {
	if cookie == "" {
		return held, errNoSession
	}
	var sealed []byte
	const query = `SELECT credential FROM web_sessions WHERE id = $1 AND expires_at > $2`
	err = s.store.QueryRow(ctx, query, cookie.id(), s.now()).Scan(&sealed)
	if errors.Is(err, sql.ErrNoRows) {
		return held, errNoSession
	} else if err != nil {
		return held, fmt.Errorf("read the session: %w", err)
	}
	plain, err := cookie.cipher().Open(nil, nil, sealed, nil)
	if err != nil {
		return held, errNoSession
	}
	return held, json.Unmarshal(plain, &held)
}

// repositories returns, in lower case, those that GitHub let the person read when they signed in.
func (s sessions) repositories(ctx context.Context, cookie secret) (map[string]bool, error) {
	var lines string
	err := s.store.QueryRow(ctx, `SELECT repositories FROM web_sessions WHERE id = $1`, cookie.id()).Scan(&lines)
	if err != nil && !errors.Is(err, sql.ErrNoRows) {
		return nil, fmt.Errorf("read the session: %w", err)
	}
	repositories := map[string]bool{}
	for name := range strings.FieldsSeq(lines) {
		repositories[name] = true
	}
	return repositories, nil
}
