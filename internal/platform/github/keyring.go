package github

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/bradleyfalzon/ghinstallation/v2"
	"github.com/golang-jwt/jwt/v4"
)

// keyring signs requests with one of the App's private keys, and moves on when GitHub refuses it.
type keyring struct {
	signers []*ghinstallation.AppsTransport
	current atomic.Int64
}

// keyHeader notes on a request which key signed it. It is never sent.
const keyHeader = "Signalbox-Key"

func newKeyring(network http.RoundTripper, appID int64, keys [][]byte) (*keyring, error) {
	if len(keys) == 0 {
		return nil, errors.New("the GitHub App has no private key; generate one on its settings page")
	}
	ring := &keyring{}
	for i, key := range keys {
		signer, err := newSigner(network, appID, key)
		if err != nil {
			return nil, fmt.Errorf("GitHub App key %d: %w; use the .pem file as GitHub made it", i+1, err)
		}
		ring.signers = append(ring.signers, signer)
	}
	return ring, nil
}

func newSigner(network http.RoundTripper, appID int64, pem []byte) (*ghinstallation.AppsTransport, error) {
	key, err := jwt.ParseRSAPrivateKeyFromPEM(pem)
	if err != nil {
		return nil, err
	}
	signer := &thriftySigner{signer: ghinstallation.NewRSASigner(jwt.SigningMethodRS256, key)}
	return ghinstallation.NewAppsTransportWithOptions(network, appID, ghinstallation.WithSigner(signer))
}

// signatureReuse is a small part of the minute and a half for which a signature is good.
const signatureReuse = 10 * time.Second

// thriftySigner reuses a signature, which takes milliseconds to make.
type thriftySigner struct {
	signer ghinstallation.Signer

	mu     sync.Mutex
	signed string
	at     time.Time
}

func (s *thriftySigner) Sign(claims jwt.Claims) (_ string, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.signed == "" || time.Since(s.at) > signatureReuse {
		s.at = time.Now()
		s.signed, err = s.signer.Sign(claims)
	}
	return s.signed, err
}

func (k *keyring) RoundTrip(request *http.Request) (*http.Response, error) {
	current := k.current.Load()
	signed := request.Clone(request.Context())
	request.Header.Set(keyHeader, strconv.FormatInt(current, 10))
	return k.signers[current].RoundTrip(signed)
}

func (k *keyring) replace(_ context.Context, refused *http.Request) bool {
	used, _ := strconv.ParseInt(refused.Header.Get(keyHeader), 10, 64)
	k.current.CompareAndSwap(used, (used+1)%int64(len(k.signers)))
	return len(k.signers) > 1
}
