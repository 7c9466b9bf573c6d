package testenv

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net"
	"sync"
	"testing"
)

// These ports lie below those that Linux and macOS hand out by themselves, so no connection or
// listener is given one by chance, even while the server that it is meant for is down.
const lowestPort, ports = 20000, 12000

// claims keeps each claim from being collected, and so closed, before the process ends.
var claims sync.Map

// FreeAddress returns a loopback host and port that nothing is listening on. No other test gets it
// while this process lives, since the UDP port of the same number is held as a claim.
func FreeAddress(t testing.TB) string {
	t.Helper()
	var err error
	for range 100 {
		address := fmt.Sprint("127.0.0.1:", lowestPort+rand.N(ports))
		if err = claim(address); err == nil {
			return address
		}
	}
	t.Fatalf("found no free port: %v", err)
	return ""
}

func claim(address string) error {
	var config net.ListenConfig
	held, err := config.ListenPacket(context.Background(), "udp", address)
	if err != nil {
		return err
	}
	claims.Store(address, held)
	listener, err := config.Listen(context.Background(), "tcp", address)
	if err != nil {
		return err
	}
	return listener.Close()
}
