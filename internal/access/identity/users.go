package identity

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/signalbox-dev/signalbox/internal/platform/github"
	"github.com/signalbox-dev/signalbox/internal/resource"
)

const (
	// loginLife is how long a token that was revoked on GitHub may go on working here.
	loginLife       = time.Minute
	loginBurst      = 50
	loginsPerSecond = 5
)

// UserSource says whose token it is, or wraps github.ErrNoUser.
type UserSource interface {
	UserOf(ctx context.Context, token string) (github.Account, error)
}

// Users authenticates people by their own GitHub tokens.
type Users struct {
	source  UserSource
	lookups *rate.Limiter

	mu sync.Mutex
	// known is keyed by a token's hash.
	known map[string]knownUser
}

type knownUser struct {
	github.Account
	seen time.Time
}

// NewUsers asks source about each token once a minute.
func NewUsers(source UserSource) *Users {
	return &Users{source: source, lookups: rate.NewLimiter(loginsPerSecond, loginBurst), known: map[string]knownUser{}}
}

// Recognizes goes by the prefixes of GitHub's tokens for people.
func (*Users) Recognizes(token string) bool {
	return slices.ContainsFunc([]string{"gho_", "ghp_", "ghu_", "github_pat_"}, func(prefix string) bool {
		return strings.HasPrefix(token, prefix)
	})
}

// Authenticate returns the token's user.
func (u *Users) Authenticate(ctx context.Context, token string) (resource.Subject, error) {
	key := hash(token)
	u.mu.Lock()
	user := u.known[key]
	u.mu.Unlock()
	if time.Since(user.seen) > loginLife {
		if !u.lookups.Allow() {
			return resource.Subject{}, errors.New("too many new GitHub tokens at once")
		}
		ctx, cancel := context.WithTimeout(ctx, githubTimeout)
		defer cancel()
		account, err := u.source.UserOf(ctx, token)
		if errors.Is(err, github.ErrNoUser) {
			return unauthenticatedf("GitHub does not accept the token; sign in again, as with `gh auth login`")
		}
		if err != nil {
			return resource.Subject{}, fmt.Errorf("ask GitHub whose token it is: %w", err)
		}
		user = knownUser{Account: account, seen: time.Now()}
		u.remember(key, user)
	}
	return resource.Subject{Kind: resource.SubjectUser, Name: user.Login, UID: user.ID.String()}, nil
}

func (u *Users) remember(key string, user knownUser) {
	u.mu.Lock()
	defer u.mu.Unlock()
	maps.DeleteFunc(u.known, func(_ string, old knownUser) bool { return time.Since(old.seen) > loginLife })
	u.known[key] = user
}
