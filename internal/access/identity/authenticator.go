// Package identity says whom a bearer token stands for, and keeps what that takes: service
// accounts' tokens and a copy of GitHub's teams.
package identity

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/hex"
	"errors"

	"github.com/signalbox-dev/signalbox/internal/access/apply"
	"github.com/signalbox-dev/signalbox/internal/resource"
)

const maxTokenBytes = 16 << 10

// Method is one sort of token.
type Method interface {
	// Recognizes tells by a token's form alone, so that none is shown to a service that it was not meant for.
	Recognizes(token string) bool
	// Authenticate wraps resource.ErrUnauthenticated for a token that is no good.
	Authenticate(ctx context.Context, token string) (resource.Subject, error)
}

// Authenticator knows the administrator's token and some methods.
type Authenticator struct {
	service   *apply.Service
	adminHash string
	methods   []Method
}

// NewAuthenticator makes an authenticator. With an empty adminToken there is no administrator.
func NewAuthenticator(service *apply.Service, adminToken string, methods ...Method) *Authenticator {
	return &Authenticator{service: service, adminHash: hash(adminToken), methods: methods}
}

// Authenticate returns whom a token stands for, or audits that it stands for nobody.
func (a *Authenticator) Authenticate(ctx context.Context, token string) (resource.Subject, error) {
	subject, err := a.identify(ctx, token)
	if errors.Is(err, resource.ErrUnauthenticated) {
		err = a.service.Refuse(ctx, resource.Subject{}, apply.SourceAPI, resource.Permission{Verb: "authenticate"}, err)
	}
	if err != nil {
		return resource.Subject{}, err
	}
	return subject, a.service.Pin(ctx, subject)
}

func (a *Authenticator) identify(ctx context.Context, token string) (resource.Subject, error) {
	if token == "" {
		return unauthenticatedf("there is no token; send Authorization: Bearer TOKEN, as --token and SIGNALBOX_TOKEN do")
	}
	if subtle.ConstantTimeCompare([]byte(hash(token)), []byte(a.adminHash)) == 1 {
		return resource.Admin(), nil
	}
	for _, method := range a.methods {
		if len(token) <= maxTokenBytes && method.Recognizes(token) {
			return method.Authenticate(ctx, token)
		}
	}
	return unauthenticatedf("the token is not one that this server accepts; " +
		"check it, or make one with `signalbox token create`")
}

func unauthenticatedf(format string, args ...any) (resource.Subject, error) {
	return resource.Subject{}, resource.Refusef(resource.ErrUnauthenticated, "unauthenticated: "+format, args...)
}

// hash needs no salt or stretching: what it stores has 256 random bits.
func hash(token string) string {
	sum := sha256.Sum256([]byte(token))
	return hex.EncodeToString(sum[:])
}
