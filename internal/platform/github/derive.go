package github

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha1"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"strings"
)

const regularMode = "100644"

// changedFile is one of a comparison's. The list may be cut short, and says nothing of modes.
type changedFile struct {
	Path    string `json:"filename"`
	OldPath string `json:"previous_filename"`
	Status  string
	SHA     string
}

// difference is how a commit differs from an earlier one, as far as GitHub has said.
type difference struct {
	from  string
	files []changedFile
}

func (s *Session) rememberDifference(commit string, d difference) {
	if IsCommitID(commit) && len(d.files) < textsPerQuery {
		s.remember("difference", commit, d, len(d.files)*2*entryBytes)
	}
}

// derive lists a commit from a listing that is cached and a comparison with it, and fetches the changed
// files on the way. The result counts only if it hashes to the commit's own tree.
func (s *Session) derive(ctx context.Context, commit string) (_ []treeEntry, ok bool) {
	d, compared := cached[difference](s, "difference", commit)
	before, listed := cached[[]treeEntry](s, "tree", d.from)
	if !compared || !listed {
		return nil, false
	}
	byPath := make(map[string]treeEntry, len(before))
	for _, entry := range before {
		byPath[entry.Path] = entry
	}
	var written []treeEntry
	var ids []string
	for _, file := range d.files {
		old := byPath[cmp.Or(file.OldPath, file.Path)]
		if file.Status == "removed" || file.Status == "renamed" {
			delete(byPath, old.Path)
		}
		if file.Status != "removed" {
			written = append(written, treeEntry{Path: file.Path, Mode: cmp.Or(old.Mode, regularMode), SHA: file.SHA})
			ids = append(ids, file.SHA)
		}
	}
	if slices.ContainsFunc(ids, func(id string) bool { return !IsCommitID(id) }) {
		return nil, false
	}
	found := s.objects(ctx, append(ids, commit))
	for i, entry := range written {
		if found[i].ByteSize == nil {
			return nil, false
		}
		entry.Size = *found[i].ByteSize
		byPath[entry.Path] = entry
	}
	entries := slices.SortedFunc(maps.Values(byPath), func(a, b treeEntry) int { return strings.Compare(a.Path, b.Path) })
	return entries, hex.EncodeToString(treeID(entries, "")) == found[len(written)].Tree.OID
}

// treeID hashes a directory as git does, given the files below it in order of path.
func treeID(files []treeEntry, prefix string) []byte {
	var listing bytes.Buffer
	for len(files) > 0 {
		name, _, nested := strings.Cut(files[0].Path[len(prefix):], "/")
		mode, count := files[0].Mode, 1
		id, _ := hex.DecodeString(files[0].SHA) // What does not decode spoils the hash.
		if inside := prefix + name + "/"; nested {
			for count < len(files) && strings.HasPrefix(files[count].Path, inside) {
				count++
			}
			mode, id = "40000", treeID(files[:count], inside)
		}
		listing.WriteString(mode + " " + name + "\x00")
		listing.Write(id)
		files = files[count:]
	}
	sum := sha1.Sum(append(fmt.Appendf(nil, "tree %d\x00", listing.Len()), listing.Bytes()...))
	return sum[:]
}
