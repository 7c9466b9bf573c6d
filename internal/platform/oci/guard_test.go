package oci

import (
	"net/netip"
	"testing"
)

func TestWhichAddressesArePrivate(t *testing.T) {
	for want, addresses := range map[bool][]string{
		true: {
			"127.0.0.1", "127.9.9.9", "::1", "0.0.0.0", "0.1.2.3", "::", "10.0.0.1", "172.31.0.1", "192.168.0.1", "169.254.1.1",
			"100.64.0.1", "198.18.0.1", "224.0.0.1", "255.255.255.255", "fd00::1", "fe80::1%eth0", "::ffff:10.0.0.1",
			"::10.0.0.1", "64:ff9b::10.0.0.1", "2002:a00:1::",
		},
		false: {"203.0.113.7", "172.32.0.1", "100.128.0.1", "2001:db8::1", "::ffff:203.0.113.7", "64:ff9b::203.0.113.7"},
	} {
		for _, address := range addresses {
			if got := isPrivate(netip.MustParseAddr(address)); got != want {
				t.Errorf("%s: private is %t", address, got)
			}
		}
	}
}
