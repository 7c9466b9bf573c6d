// Package ocitest runs an in-memory container registry on loopback, for tests and the demo.
package ocitest

import (
	"context"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"time"

	"github.com/google/go-containerregistry/pkg/registry"
)

// Registry is a running in-memory registry that needs no login.
type Registry struct {
	Pusher
	server *http.Server
}

// Start starts an empty registry on a free loopback port.
func Start(ctx context.Context) (*Registry, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return nil, fmt.Errorf("start the in-memory registry: %w", err)
	}
	server := &http.Server{Handler: Handler(), ReadHeaderTimeout: time.Minute}
	go func() { _ = server.Serve(listener) }()
	return &Registry{Pusher: Pusher{Host: listener.Addr().String()}, server: server}, nil
}

// Handler returns an empty registry to serve or wrap as one likes.
func Handler() http.Handler { return registry.New(registry.Logger(log.New(io.Discard, "", 0))) }

// Close stops the registry.
func (r *Registry) Close() { _ = r.server.Close() }
