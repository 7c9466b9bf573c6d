package githubtest

import (
	"cmp"
	"io"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	git "github.com/go-git/go-git/v5/plumbing/object"
)

// Files maps paths to contents, or to Deleted, Symlink or Submodule.
type Files map[string]string

// Deleted is the content that removes a file.
const Deleted = "\x00deleted"

const (
	symlinkMark   = "\x00symlink:"
	submoduleMark = "\x00submodule:"
	noCommit      = "0000000000000000000000000000000000000000"
)

// Symlink returns the content that makes a symbolic link.
func Symlink(target string) string { return symlinkMark + target }

// Submodule returns the content that makes a submodule at a commit.
func Submodule(commit string) string { return submoduleMark + commit }

// Commit pushes changes to a branch, which starts from main if it is new, and returns the commit.
func (r *Repo) Commit(branch, message string, files Files) string {
	defer r.server.lock()()
	ref := "refs/heads/" + branch
	commit := r.commitFiles(cmp.Or(r.refs[ref], r.resolve(DefaultBranch)), message, files)
	r.moveRef(ref, commit, Maintainer)
	return commit
}

// SetBranch force-pushes a branch to a commit.
func (r *Repo) SetBranch(branch, commit string) {
	defer r.server.lock()()
	r.moveRef("refs/heads/"+branch, commit, Maintainer)
}

// Resolve gives the commit of a branch, a tag or a full ref, or "" if there is none.
func (r *Repo) Resolve(revision string) string {
	defer r.server.lock()()
	return r.resolve(revision)
}

// File reads a file at a revision.
func (r *Repo) File(revision, name string) (content string, found bool) {
	defer r.server.lock()()
	entry, found := r.filesAt(r.resolve(revision))[name]
	if !found {
		return "", false
	}
	return string(r.readBlob(entry.Hash)), true
}

func (r *Repo) resolve(revision string) string {
	if revision == "HEAD" {
		revision = DefaultBranch
	}
	for _, prefix := range []string{"", "refs/", "refs/tags/", "refs/heads/"} {
		if commit, found := r.refs[prefix+revision]; found {
			return commit
		}
	}
	if _, found := r.git.Commits[plumbing.NewHash(revision)]; found && plumbing.IsHash(revision) {
		return revision
	}
	return ""
}

// moveRef sets a ref, or deletes it if commit is empty, and sets off all that follows on GitHub.
func (r *Repo) moveRef(ref, commit, pusher string) {
	before := r.refs[ref]
	if r.refs[ref] = commit; commit == "" {
		delete(r.refs, ref)
	}
	if before == commit {
		return
	}
	r.notePush(ref, before, commit, pusher)
	if strings.HasPrefix(ref, "refs/heads/") || strings.HasPrefix(ref, "refs/tags/") {
		r.emit("push", pusher, object{
			"ref": ref, "before": cmp.Or(before, noCommit), "after": cmp.Or(commit, noCommit),
			"created": before == "", "deleted": commit == "", "commits": []object{}, "pusher": object{"name": pusher},
		})
	}
	for _, watch := range r.server.refWatchers {
		watch(r, ref, before, commit)
	}
}

// onRefMoved calls watch after any ref has been made, moved or deleted.
func (s *Server) onRefMoved(watch func(r *Repo, ref, before, after string)) {
	s.refWatchers = append(s.refWatchers, watch)
}

// fileSet maps the paths of a commit's files to their modes and blobs.
type fileSet map[string]git.TreeEntry

func (r *Repo) commitFiles(parent, message string, changes Files) string {
	files := r.filesAt(parent)
	for name, content := range changes {
		if target, isLink := strings.CutPrefix(content, symlinkMark); isLink {
			files[name] = git.TreeEntry{Mode: filemode.Symlink, Hash: r.writeBlob([]byte(target))}
		} else if commit, isSubmodule := strings.CutPrefix(content, submoduleMark); isSubmodule {
			files[name] = git.TreeEntry{Mode: filemode.Submodule, Hash: plumbing.NewHash(commit)}
		} else if content == Deleted {
			delete(files, name)
		} else {
			files[name] = git.TreeEntry{Mode: filemode.Regular, Hash: r.writeBlob([]byte(content))}
		}
	}
	return r.writeCommit(r.writeTree(files), message, Maintainer, strings.Fields(parent)...)
}

func (r *Repo) writeBlob(content []byte) plumbing.Hash {
	blob := &plumbing.MemoryObject{}
	blob.SetType(plumbing.BlobObject)
	must(blob.Write(content))
	return must(r.git.SetEncodedObject(blob))
}

func (r *Repo) readBlob(id plumbing.Hash) []byte {
	return must(io.ReadAll(must(must(r.git.EncodedObject(plumbing.BlobObject, id)).Reader())))
}

func (r *Repo) writeTree(files fileSet) plumbing.Hash {
	var tree git.Tree
	directories := map[string]fileSet{}
	for name, entry := range files {
		dir, rest, nested := strings.Cut(name, "/")
		if !nested {
			tree.Entries = append(tree.Entries, git.TreeEntry{Name: name, Mode: entry.Mode, Hash: entry.Hash})
			continue
		}
		if directories[dir] == nil {
			directories[dir] = fileSet{}
		}
		directories[dir][rest] = entry
	}
	for dir, inside := range directories {
		tree.Entries = append(tree.Entries, git.TreeEntry{Name: dir, Mode: filemode.Dir, Hash: r.writeTree(inside)})
	}
	slices.SortFunc(tree.Entries, func(a, b git.TreeEntry) int { return cmp.Compare(sortName(a), sortName(b)) })
	return r.store(&tree)
}

// sortName is what git orders a tree's entries by.
func sortName(entry git.TreeEntry) string {
	if entry.Mode == filemode.Dir {
		return entry.Name + "/"
	}
	return entry.Name
}

func (r *Repo) writeCommit(tree plumbing.Hash, message, author string, parents ...string) string {
	signature := git.Signature{Name: author, Email: author + "@example.com", When: time.Now()}
	commit := &git.Commit{Author: signature, Committer: signature, Message: message, TreeHash: tree}
	for _, parent := range parents {
		commit.ParentHashes = append(commit.ParentHashes, plumbing.NewHash(parent))
	}
	return r.store(commit).String()
}

func (r *Repo) store(value git.Object) plumbing.Hash {
	encoded := &plumbing.MemoryObject{}
	must(encoded, value.Encode(encoded))
	return must(r.git.SetEncodedObject(encoded))
}

func (r *Repo) commit(id string) *git.Commit {
	return must(git.GetCommit(r.git, plumbing.NewHash(id)))
}

// filesAt lists a commit's files; there are none at "".
func (r *Repo) filesAt(commit string) fileSet {
	if commit == "" {
		return fileSet{}
	}
	return r.filesIn(r.commit(commit).TreeHash)
}

func (r *Repo) filesIn(tree plumbing.Hash) fileSet {
	files := fileSet{}
	r.walk(tree, "", true, func(name string, entry git.TreeEntry) {
		if entry.Mode != filemode.Dir {
			files[name] = entry
		}
	})
	return files
}

func (r *Repo) walk(tree plumbing.Hash, dir string, deep bool, visit func(name string, entry git.TreeEntry)) {
	for _, entry := range must(git.GetTree(r.git, tree)).Entries {
		name := path.Join(dir, entry.Name)
		visit(name, entry)
		if deep && entry.Mode == filemode.Dir {
			r.walk(entry.Hash, name, deep, visit)
		}
	}
}

// changedPaths lists, in order, the files that differ between two commits.
func (r *Repo) changedPaths(from, to string) []string {
	before, changed := r.filesAt(from), r.filesAt(to)
	for name, entry := range before {
		if changed[name] == entry {
			delete(changed, name)
		} else {
			changed[name] = entry
		}
	}
	return slices.Sorted(maps.Keys(changed))
}

// mergeBase is "" for unrelated commits.
func (r *Repo) mergeBase(a, b string) string {
	bases := must(r.commit(a).MergeBase(r.commit(b)))
	if len(bases) == 0 {
		return ""
	}
	return bases[0].Hash.String()
}

// commitsBetween lists what head has and base lacks, newest first.
func (r *Repo) commitsBetween(base, head string) []*git.Commit {
	seen := map[plumbing.Hash]bool{}
	var commits []*git.Commit
	for _, start := range []string{base, head} {
		commits = nil
		must(start, git.NewCommitPreorderIter(r.commit(start), seen, nil).ForEach(func(commit *git.Commit) error {
			seen[commit.Hash], commits = true, append(commits, commit)
			return nil
		}))
	}
	return commits
}
