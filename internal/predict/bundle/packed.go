package bundle

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	kjson "sigs.k8s.io/json"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
)

// Packed stands in for a bundle's objects in a process that must not parse them.
type Packed struct {
	// Zipped is their JSON.
	Zipped []byte
	Count  int
	// Meaning is the same for the same objects, wherever in their files they are.
	Meaning string
}

// Pack returns the bundle with its objects packed.
func (b Bundle) Pack() (Bundle, error) {
	if len(b.Objects) == 0 {
		return b, nil
	}
	encoded, err := b.encoded()
	if err != nil {
		return b, err
	}
	if len(encoded) > maxBytes {
		return Bundle{}, fmt.Errorf("the policies come to more than %d MiB; %s", maxBytes>>20, narrowThePath)
	}
	var zipped bytes.Buffer
	zipper, _ := gzip.NewWriterLevel(&zipped, gzip.BestSpeed) // The level is valid.
	_, err = zipper.Write(encoded)
	err = errors.Join(err, zipper.Close())
	b.Packed, b.Objects = &Packed{Zipped: zipped.Bytes(), Count: len(b.Objects), Meaning: b.meaning()}, nil
	return b, err
}

// Objects is the reverse of Bundle.Pack.
func (p *Packed) Objects() (objects []manifest.Object, err error) {
	encoded, err := Bundle{Packed: p}.encoded()
	if err == nil {
		err = kjson.UnmarshalCaseSensitivePreserveInts(encoded, &objects)
	}
	return objects, err
}

// Count is the number of objects, packed or not.
func (b Bundle) Count() int {
	if b.Packed != nil {
		return b.Packed.Count
	}
	return len(b.Objects)
}

// JudgesLike reports whether two bundles hold the same objects, wherever in their files they are.
func (b Bundle) JudgesLike(other Bundle) bool {
	return b.Digest == other.Digest || b.meaning() == other.meaning()
}

func (b Bundle) meaning() string {
	if b.Packed != nil {
		return b.Packed.Meaning
	}
	hash := sha256.New()
	for _, object := range b.Objects {
		_ = json.NewEncoder(hash).Encode([]any{object.Content, object.Ambiguity}) // New has encoded it before.
	}
	return hex.EncodeToString(hash.Sum(nil))
}

// encoded returns the objects as JSON.
func (b Bundle) encoded() ([]byte, error) {
	if b.Packed == nil {
		return json.Marshal(b.Objects)
	}
	unzipped, err := gzip.NewReader(bytes.NewReader(b.Packed.Zipped))
	if err != nil {
		return nil, err
	}
	return io.ReadAll(io.LimitReader(unzipped, maxBytes))
}
