// Package results keeps what renders and verdicts came to, keyed by all that they depend on.
// Whatever is kept may be lost at any time.
package results

import (
	"crypto/sha256"
	"encoding/binary"
	"io"
)

// Key is a digest of everything that a result depends on. Whoever can work it out has seen those inputs.
type Key [sha256.Size]byte

// With returns the key of something that depends on more.
func (k Key) With(parts ...string) Key {
	hash := sha256.New()
	hash.Write(k[:])
	for _, part := range parts {
		hash.Write(binary.AppendUvarint(nil, uint64(len(part))))
		_, _ = io.WriteString(hash, part) // A hash takes all that it is given.
	}
	return Key(hash.Sum(nil))
}

// Store keeps results. It is safe for concurrent use, and no one may change the bytes that pass through it.
type Store interface {
	Get(key Key) (data []byte, found bool)
	Put(key Key, data []byte)
}

// Within returns a part of a store that shares no entry with any other part.
func Within(store Store, name string) Store { return part{store, name} }

type part struct {
	store Store
	name  string
}

func (p part) Get(key Key) ([]byte, bool) { return p.store.Get(key.With(p.name)) }
func (p part) Put(key Key, data []byte)   { p.store.Put(key.With(p.name), data) }

// Layered is a quick store in front of a lasting one.
type Layered struct{ Quick, Lasting Store }

// Get implements Store.
func (l Layered) Get(key Key) ([]byte, bool) {
	data, found := l.Quick.Get(key)
	if !found {
		if data, found = l.Lasting.Get(key); found {
			l.Quick.Put(key, data)
		}
	}
	return data, found
}

// Put implements Store.
func (l Layered) Put(key Key, data []byte) {
	l.Quick.Put(key, data)
	l.Lasting.Put(key, data)
}
