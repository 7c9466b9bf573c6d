// Package oci reads and moves tags in container registries. It owns their
// authentication, paging, timeouts and retries.
package oci

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote"

	"github.com/signalbox-dev/signalbox/internal/resource"
)

const (
	defaultMaxWait = time.Minute
	defaultBackoff = 250 * time.Millisecond
	defaultHubAPI  = "https://hub.docker.com"
)

// Credential is a user name with its password or access token.
type Credential struct{ Username, Password string }

func (c Credential) complete() bool { return c.Username != "" && c.Password != "" }

// Options configure a Client. The zero value reads anonymously.
type Options struct {
	// Credentials are keyed by host[:port], and each goes to that registry alone.
	Credentials map[string]Credential
	// Keychain uses Docker's configuration and credential helpers for the other hosts.
	Keychain bool
	// AWS renews logins to Amazon ECR with the process's own AWS credentials.
	AWS bool
	// Hub deletes tags on Docker Hub, and reads and writes there when nothing else does.
	Hub Credential
	// HubAPI is the address of Docker Hub's own API.
	HubAPI string
	// PlainHTTP lists the hosts, besides loopback, that may be reached without TLS.
	PlainHTTP []string
	// MaxWait is the longest that one request waits out a rate limit; a minute by default.
	MaxWait time.Duration
	// Backoff is the pause before a failed request's first retry; it doubles each time.
	Backoff time.Duration
	// Transport replaces the network.
	Transport http.RoundTripper
	// Resolver replaces DNS for the hosts that must be public.
	Resolver Resolver
}

// Client opens repositories. It is safe for concurrent use.
type Client struct {
	options   Options
	logins    map[string]Credential
	transport *retryingTransport
	// registries is transport, with what a registry's login needs on top.
	registries http.RoundTripper
	ages       ageCache
	public     func() http.RoundTripper
	// resolved, if set, keeps the keychain's answer for each host.
	resolved *sync.Map
}

// New returns a Client.
func New(options Options) *Client {
	options.HubAPI = cmp.Or(options.HubAPI, defaultHubAPI)
	client := &Client{options: options, logins: map[string]Credential{}, transport: &retryingTransport{
		next:      cmp.Or(options.Transport, remote.DefaultTransport),
		plainHTTP: options.PlainHTTP,
		maxWait:   cmp.Or(options.MaxWait, defaultMaxWait),
		backoff:   cmp.Or(options.Backoff, defaultBackoff),
	}}
	if client.registries = client.transport; options.AWS {
		client.registries = &ecrTransport{next: client.transport, logins: &sync.Map{}}
	}
	client.public = sync.OnceValue(func() http.RoundTripper {
		return newPublicTransport(cmp.Or[Resolver](options.Resolver, net.DefaultResolver))
	})
	for host, credential := range options.Credentials {
		client.logins[resource.RegistryHost(host)] = credential
	}
	if !options.Hub.complete() {
		client.options.Hub = client.logins[resource.DockerHub]
	}
	return client
}

// Repository names a repository for one piece of work. It makes no request.
func (c *Client) Repository(repository string) (*Repository, error) {
	parsed, err := parseRepository(repository)
	if err != nil {
		return nil, err
	}
	if c.transport.allowsPlain(parsed.RegistryStr()) {
		if parsed.Registry, err = name.NewRegistry(parsed.RegistryStr(), name.Insecure); err != nil {
			return nil, err
		}
	}
	return &Repository{client: c, given: repository, name: parsed, sessions: map[string]http.RoundTripper{}}, nil
}

// Exists reports whether an image, named by tag or digest, is in its registry.
// A registry that cannot be asked is an error.
func (c *Client) Exists(ctx context.Context, image string) (bool, error) {
	path, identifier, err := splitImage(image)
	if err != nil {
		return false, err
	}
	repository, err := c.Repository(path)
	if err != nil {
		return false, err
	}
	_, err = repository.Digest(ctx, identifier)
	if errors.Is(err, ErrNotFound) {
		return false, nil
	}
	return err == nil, err
}

// Probe checks that a repository can be listed and, if write is set, written. It changes nothing.
func (c *Client) Probe(ctx context.Context, repository string, write bool) error {
	opened, err := c.Repository(repository)
	if err != nil {
		return err
	}
	if _, err := opened.Tags(ctx); err != nil || !write {
		return err
	}
	return opened.probeWrite(ctx)
}

func (c *Client) authenticator(ctx context.Context, repository name.Repository) (authn.Authenticator, error) {
	host := resource.RegistryHost(repository.RegistryStr())
	if login, ok := c.logins[host]; ok {
		return &authn.Basic{Username: login.Username, Password: login.Password}, nil
	}
	if c.options.Keychain {
		found, err := c.fromKeychain(ctx, repository)
		if err != nil {
			return nil, fmt.Errorf("%w for %s: %w", errKeychain, host, err)
		}
		if found != authn.Anonymous {
			return found, nil
		}
	}
	if hub := c.options.Hub; host == resource.DockerHub && hub.complete() {
		return &authn.Basic{Username: hub.Username, Password: hub.Password}, nil
	}
	return authn.Anonymous, nil
}

var errKeychain = errors.New("read Docker's credentials")

// fromKeychain may run a credential helper, which can take a second.
func (c *Client) fromKeychain(ctx context.Context, repository name.Repository) (authn.Authenticator, error) {
	resolve := func() (authn.Authenticator, error) { return authn.Resolve(ctx, authn.DefaultKeychain, repository) }
	if c.resolved == nil {
		return resolve()
	}
	once, _ := c.resolved.LoadOrStore(repository.RegistryStr(), sync.OnceValues(resolve))
	return once.(func() (authn.Authenticator, error))()
}
