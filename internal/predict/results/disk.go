package results

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/klauspost/compress/s2"
)

const (
	// MaxDiskBytes bounds a directory of results, unless its user says otherwise.
	MaxDiskBytes = 512 << 20
	// Each shard is bounded alone, so that a run which adds little lists little.
	shards = 64
	// blockBytes is the least that a file takes of a disk.
	blockBytes = 4 << 10
	// An entry's time of use is kept to within touchAfter, which spares most hits a write.
	touchAfter = time.Hour
)

// Disk keeps results in files, which other processes may share. Each is encrypted with its key and named
// by a digest of that, so the directory tells nothing to someone who lacks the inputs, and damage shows.
type Disk struct {
	dir        string
	build      string
	shardBytes int64
	shards     [shards]shard
}

type shard struct {
	mu sync.Mutex
	// listed says that used has been counted since this process began.
	listed bool
	used   int64
}

// OpenDisk returns the store in a directory, which it creates when it is needed. It holds the
// results of this build of signalbox apart from those of any other.
func OpenDisk(dir string, maxBytes int64) (*Disk, error) {
	build, err := buildID()
	return &Disk{dir: dir, build: build, shardBytes: maxBytes / shards}, err
}

// buildID digests the start of the program, where the linker puts a hash of all of it.
func buildID() (string, error) {
	const headBytes = 64 << 10
	program, err := os.Executable()
	if err != nil {
		return "", err
	}
	file, err := os.Open(program)
	if err != nil {
		return "", err
	}
	defer func() { _ = file.Close() }()
	hash := sha256.New()
	_, err = io.CopyN(hash, file, headBytes)
	return string(hash.Sum(nil)), err
}

func (d *Disk) locate(key Key) (index int, path string, seal cipher.AEAD) {
	name, secret := key.With(d.build, "name"), key.With(d.build, "secret")
	// Neither can fail with a key of this size.
	block, _ := aes.NewCipher(secret[:])
	seal, _ = cipher.NewGCMWithRandomNonce(block)
	index = int(name[0]) % shards
	return index, filepath.Join(d.dir, strconv.Itoa(index), hex.EncodeToString(name[:])), seal
}

// Get implements Store. An entry that is damaged is not found.
func (d *Disk) Get(key Key) ([]byte, bool) {
	_, path, seal := d.locate(key)
	info, err := os.Stat(path)
	if err != nil || info.Size() > d.shardBytes {
		return nil, false
	}
	data, err := os.ReadFile(path)
	if err == nil {
		data, err = seal.Open(data[:0], nil, data, nil)
	}
	if err == nil {
		data, err = s2.Decode(nil, data)
	}
	if now := time.Now(); err == nil && now.Sub(info.ModTime()) > touchAfter {
		_ = os.Chtimes(path, now, now) // At worst it is dropped sooner.
	}
	return data, err == nil
}

// Put implements Store. What cannot be written is worked out again next time.
func (d *Disk) Put(key Key, data []byte) {
	index, path, seal := d.locate(key)
	sealed := seal.Seal(nil, nil, s2.Encode(nil, data), nil)
	if !d.shards[index].makeRoom(filepath.Dir(path), int64(len(sealed)), d.shardBytes) {
		return
	}
	// A reader may find half a file, or a mixture of two writers'. Neither opens.
	if err := os.WriteFile(path, sealed, 0o600); errors.Is(err, fs.ErrNotExist) {
		_ = os.MkdirAll(filepath.Dir(path), 0o700)
		_ = os.WriteFile(path, sealed, 0o600)
	}
}

// makeRoom drops the entries that were used longest ago, and reports whether one of this size may be added.
func (s *shard) makeRoom(dir string, size, limit int64) bool {
	if size = max(size, blockBytes); size > limit/2 {
		return false
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.listed || s.used+size > limit {
		files := s.list(dir)
		slices.SortFunc(files, func(a, b fs.FileInfo) int { return a.ModTime().Compare(b.ModTime()) })
		// Going well below the limit spares the next entries a listing each.
		for isFull := s.used+size > limit; isFull && len(files) > 0 && s.used+size > limit*3/4; files = files[1:] {
			_ = os.Remove(filepath.Join(dir, files[0].Name()))
			s.used -= max(files[0].Size(), blockBytes)
		}
	}
	s.used += size
	return true
}

func (s *shard) list(dir string) []fs.FileInfo {
	entries, _ := os.ReadDir(dir) // It may not exist yet.
	var files []fs.FileInfo
	s.listed, s.used = true, 0
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil {
			files, s.used = append(files, info), s.used+max(info.Size(), blockBytes)
		}
	}
	return files
}
