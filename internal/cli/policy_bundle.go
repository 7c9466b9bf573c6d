package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"time"

	kjson "sigs.k8s.io/json"

	"github.com/signalbox-dev/signalbox/internal/platform/apiclient"
	"github.com/signalbox-dev/signalbox/internal/predict/bundle"
)

const (
	bundleTimeout  = 2 * time.Minute
	bundleAttempts = 3
	bundlePause    = 300 * time.Millisecond
)

// fetchBundle gets the policies of an owner's cluster from a signalbox server, so that CI needs no token
// for the cluster's repository.
func fetchBundle(ctx context.Context, server *apiclient.Client, owner, cluster string) (_ bundle.Bundle, err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("get the policies of %s/%s from the server: %w", owner, cluster, err)
		}
	}()
	request := bundle.Request{Cluster: cluster, Owner: owner}
	if err := request.Validate(); err != nil {
		return bundle.Bundle{}, err
	}
	body, err := askForBundle(ctx, server, request)
	if err != nil {
		return bundle.Bundle{}, err
	}
	var response bundle.Response
	if kjson.UnmarshalCaseSensitivePreserveInts(body, &response) != nil {
		return bundle.Bundle{}, errors.New("the answer is not a policy bundle; check --server")
	}
	return response.Bundle(cluster)
}

// askForBundle tries again unless the server itself has answered, so that a roll-out fails no one's CI.
func askForBundle(ctx context.Context, server *apiclient.Client, request bundle.Request) (json.RawMessage, error) {
	var body json.RawMessage
	ctx, cancel := context.WithTimeout(ctx, bundleTimeout)
	defer cancel()
	for attempt := 1; ; attempt++ {
		err := server.Do(ctx, http.MethodPost, bundle.Route, nil, request, &body)
		if refusal := (*apiclient.Error)(nil); errors.As(err, &refusal) {
			return nil, fmt.Errorf("%d %s: %w", refusal.Status, http.StatusText(refusal.Status), err)
		}
		if err == nil || attempt == bundleAttempts {
			return body, err
		}
		select {
		case <-time.After(time.Duration(attempt) * bundlePause):
		case <-ctx.Done():
			return nil, err
		}
	}
}
