package oci

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"time"

	"github.com/google/go-containerregistry/pkg/v1/remote"
)

// ErrPrivateAddress means that a request was not made, since it would go to a private address that is not listed.
var ErrPrivateAddress = errors.New("a private address that is not listed")

// Resolver finds the addresses of a name. A *net.Resolver is one.
type Resolver interface {
	LookupNetIP(ctx context.Context, network, host string) ([]netip.Addr, error)
}

// reserved are the ranges that look global to package netip, and hold or lead to private addresses.
var reserved = []netip.Prefix{
	netip.MustParsePrefix("0.0.0.0/8"), netip.MustParsePrefix("100.64.0.0/10"), netip.MustParsePrefix("192.0.0.0/24"),
	netip.MustParsePrefix("198.18.0.0/15"), netip.MustParsePrefix("240.0.0.0/4"), netip.MustParsePrefix("::/96"),
	netip.MustParsePrefix("64:ff9b:1::/48"), netip.MustParsePrefix("2001::/32"), netip.MustParsePrefix("2002::/16"),
	netip.MustParsePrefix("fec0::/10"),
	// Azure serves each machine's configuration here.
	netip.MustParsePrefix("168.63.129.16/32"),
}

// nat64 has an IPv4 address in its last four bytes.
var nat64 = netip.MustParsePrefix("64:ff9b::/96")

func isPrivate(address netip.Addr) bool {
	if address = address.WithZone("").Unmap(); nat64.Contains(address) {
		address = netip.AddrFrom4([4]byte(address.AsSlice()[12:]))
	}
	holds := func(prefix netip.Prefix) bool { return prefix.Contains(address) }
	return !address.IsGlobalUnicast() || address.IsPrivate() || slices.ContainsFunc(reserved, holds)
}

// publicTransport reaches public addresses only. It shares no connection with a transport that reaches others.
type publicTransport struct {
	resolver Resolver
	// direct dials the very addresses that were checked, so a name cannot change its answer in between.
	direct, proxied *http.Transport
}

func newPublicTransport(resolver Resolver) *publicTransport {
	proxied := remote.DefaultTransport.(*http.Transport)
	t := &publicTransport{resolver: resolver, direct: proxied.Clone(), proxied: proxied}
	t.direct.Proxy, t.direct.DialContext = nil, t.dial
	return t
}

func (t *publicTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	if proxy, err := t.proxied.Proxy(request); err != nil || proxy == nil {
		return t.direct.RoundTrip(request)
	}
	// Behind a proxy, often only the proxy can resolve a public name.
	if _, err := t.resolve(request.Context(), request.URL.Hostname()); errors.Is(err, ErrPrivateAddress) {
		return nil, err
	}
	return t.proxied.RoundTrip(request)
}

func (t *publicTransport) resolve(ctx context.Context, host string) (addresses []netip.Addr, err error) {
	if literal, notLiteral := netip.ParseAddr(host); notLiteral == nil {
		addresses = []netip.Addr{literal}
	} else if addresses, err = t.resolver.LookupNetIP(ctx, "ip", host); err != nil {
		return nil, err
	}
	if slices.ContainsFunc(addresses, isPrivate) {
		return nil, ErrPrivateAddress
	}
	return addresses, nil
}

func (t *publicTransport) dial(ctx context.Context, network, address string) (net.Conn, error) {
	const patience = 2 * time.Second
	target := url.URL{Host: address}
	addresses, err := t.resolve(ctx, target.Hostname())
	for _, each := range addresses {
		var connection net.Conn
		dialer := net.Dialer{Timeout: patience}
		if connection, err = dialer.DialContext(ctx, network, net.JoinHostPort(each.String(), target.Port())); err == nil {
			return connection, nil
		}
	}
	if err == nil {
		err = &net.DNSError{Name: target.Hostname(), Err: "no such host", IsNotFound: true}
	}
	return nil, err
}

// guard lets a request go to a private address only if its host is listed. Redirects and requests for
// tokens pass through it like any other.
type guard struct {
	isListed     func(host string) bool
	open, public http.RoundTripper
}

func (g guard) RoundTrip(request *http.Request) (*http.Response, error) {
	if g.isListed(request.URL.Host) {
		return g.open.RoundTrip(request)
	}
	return g.public.RoundTrip(request)
}
