package bundle

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"time"

	kjson "sigs.k8s.io/json"

	"github.com/signalbox-dev/signalbox/internal/platform/apiclient"
)

const (
	clientTimeout  = 2 * time.Minute
	clientAttempts = 3
	retryPause     = 300 * time.Millisecond
)

// Fetch gets the policies of an owner's cluster from a signalbox server, so that CI needs no token
// for the cluster's repository.
func Fetch(ctx context.Context, server *apiclient.Client, owner, cluster string) (Bundle, error) {
	bundle, err := fetch(ctx, server, Request{Cluster: cluster, Owner: owner})
	if err != nil {
		return Bundle{}, fmt.Errorf("get the policies of %s/%s from the server: %w", owner, cluster, err)
	}
	return bundle, nil
}

func fetch(ctx context.Context, server *apiclient.Client, request Request) (Bundle, error) {
	if err := request.Validate(); err != nil {
		return Bundle{}, err
	}
	body, err := ask(ctx, server, request)
	if err != nil {
		return Bundle{}, err
	}
	var response Response
	if kjson.UnmarshalCaseSensitivePreserveInts(body, &response) != nil {
		return Bundle{}, errors.New("the answer is not a policy bundle; check --server")
	}
	return response.bundle(request.Cluster)
}

// ask tries again unless the server itself has answered, so that a roll-out fails no one's CI.
func ask(ctx context.Context, server *apiclient.Client, request Request) (body json.RawMessage, err error) {
	ctx, cancel := context.WithTimeout(ctx, clientTimeout)
	defer cancel()
	for attempt := 1; ; attempt++ {
		err = server.Do(ctx, http.MethodPost, Route, nil, request, &body)
		if refusal := (*apiclient.Error)(nil); errors.As(err, &refusal) {
			return nil, fmt.Errorf("%d %s: %w", refusal.Status, http.StatusText(refusal.Status), err)
		}
		if err == nil || attempt == clientAttempts {
			return body, err
		}
		select {
		case <-time.After(time.Duration(attempt) * retryPause):
		case <-ctx.Done():
			return nil, err
		}
	}
}
