package github

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"sync/atomic"

	"github.com/bradleyfalzon/ghinstallation/v2"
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
		signer, err := ghinstallation.NewAppsTransport(network, appID, key)
		if err != nil {
			return nil, fmt.Errorf("GitHub App key %d: %w; use the .pem file as GitHub made it", i+1, err)
		}
		ring.signers = append(ring.signers, signer)
	}
	return ring, nil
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
