package tree

import (
	"cmp"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"
)

// Aspect is what a read learned about a path.
type Aspect string

// The aspects of a path. Each includes whether the path exists.
const (
	ReadContent Aspect = "content"
	ReadKind    Aspect = "kind"
	ReadListing Aspect = "listing"
	ReadGlob    Aspect = "glob"
)

// Read is one question that was put to a tree.
type Read struct {
	Aspect Aspect
	Path   string
}

// Reads is everything that a result depends on in a tree.
type Reads []Read

// Files returns the paths whose content was asked for, present or not.
func (r Reads) Files() []string {
	var names []string
	for _, read := range r {
		if read.Aspect == ReadContent {
			names = append(names, read.Path)
		}
	}
	return names
}

// Recorder collects reads.
type Recorder struct {
	outer *Recorder
	// root is the directory of the store that the paths are relative to.
	root   string
	notify func(Reads)
	mu     sync.Mutex
	reads  map[Read]struct{}
}

// Record returns a view of t and the recorder of its reads. If t is itself recorded, its recorder
// gets them too.
func (t *Tree) Record() (*Tree, *Recorder) {
	recorder := &Recorder{outer: t.recorder, root: t.root, reads: map[Read]struct{}{}}
	return &Tree{store: t.store, root: t.root, recorder: recorder}, recorder
}

// Watch returns a view of t that tells notify of reads as they happen, each at most once.
func (t *Tree) Watch(notify func(Reads)) *Tree {
	view, recorder := t.Record()
	recorder.notify = notify
	return view
}

// Unrecorded returns a view of t whose reads are not recorded.
func (t *Tree) Unrecorded() *Tree { return &Tree{store: t.store, root: t.root} }

// Replay records reads as if they had been made of t just now.
func (t *Tree) Replay(reads Reads) {
	for recorder := t.recorder; recorder != nil; recorder = recorder.outer {
		recorder.add(t.root, reads)
	}
}

func (t *Tree) record(aspect Aspect, name string) {
	if t.recorder != nil && !path.IsAbs(name) {
		t.Replay(Reads{{aspect, name}})
	}
}

func (r *Recorder) add(root string, reads Reads) {
	if r.root != "." {
		root = "." + strings.TrimPrefix(root, r.root)
	}
	var fresh Reads
	r.mu.Lock()
	for _, read := range reads {
		if root == "." {
			read.Path = path.Clean(read.Path)
		} else {
			read.Path = path.Join(root, read.Path)
		}
		if _, known := r.reads[read]; !known {
			r.reads[read] = struct{}{}
			if r.notify != nil {
				fresh = append(fresh, read)
			}
		}
	}
	r.mu.Unlock()
	if len(fresh) > 0 {
		r.notify(fresh)
	}
}

// Reads returns the reads so far, sorted.
func (r *Recorder) Reads() Reads {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.SortedFunc(maps.Keys(r.reads), func(a, b Read) int {
		return cmp.Or(cmp.Compare(a.Path, b.Path), cmp.Compare(a.Aspect, b.Aspect))
	})
}

// Digest sums up the tree's answers to reads. Where two trees give the same digest, whatever made
// just those reads of one would come to the same result on the other.
func (t *Tree) Digest(reads Reads) string {
	hash := sha256.New()
	for _, read := range reads {
		line, _ := t.store.observed.get(observation{t.root, read}, func() ([]byte, error) {
			answer, err := t.Unrecorded().observe(read)
			if err != nil {
				answer = "failed: " + err.Error()
			}
			return fmt.Appendf(nil, "%s %q %q\n", read.Aspect, read.Path, answer), err
		})
		hash.Write(line)
	}
	return hex.EncodeToString(hash.Sum(nil))
}

type observation struct {
	root string
	read Read
}

func (t *Tree) observe(read Read) (string, error) {
	if read.Aspect == ReadGlob {
		matches, err := t.Glob(read.Path)
		return strings.Join(slices.DeleteFunc(matches, t.isHollow), "\x00"), err
	}
	found, err := t.resolve(read.Path)
	switch {
	case errors.Is(err, fs.ErrNotExist), err == nil && found.Kind == Directory && t.isHollow(found.path):
		return "absent", nil
	case err != nil:
		return "", err
	case read.Aspect == ReadContent && found.Kind == Regular:
		return t.blobOf(found)
	case read.Aspect == ReadListing && found.Kind == Directory:
		entries, err := t.ReadDir(found.path)
		var listing strings.Builder
		for _, entry := range entries {
			if entry.Kind != Directory || !t.isHollow(path.Join(found.path, entry.Name)) {
				listing.WriteString(entry.Name + "\x00" + string(entry.Kind) + "\x00" + entry.Target + "\x00")
			}
		}
		return listing.String(), err
	}
	return string(found.Kind) + " " + found.path, nil
}

// isHollow reports whether a path is a directory with nothing but directories below it.
// git keeps none, so one in a working tree is no change.
func (t *Tree) isHollow(name string) bool {
	entries, err := t.ReadDir(name)
	return err == nil && !slices.ContainsFunc(entries, func(entry Entry) bool {
		return entry.Kind != Directory || !t.isHollow(path.Join(name, entry.Name))
	})
}

func (t *Tree) blobOf(file located) (string, error) {
	if len(file.Blob) == hex.EncodedLen(sha1.Size) {
		return file.Blob, nil
	}
	data, err := t.ReadFile(file.path)
	return BlobID(data), err
}

// BlobID returns the id that git gives a file with this content.
func BlobID(data []byte) string {
	hash := sha1.New()
	_, _ = fmt.Fprintf(hash, "blob %d\x00", len(data))
	hash.Write(data)
	return hex.EncodeToString(hash.Sum(nil))
}
