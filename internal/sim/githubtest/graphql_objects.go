package githubtest

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
)

// longestText is where the fake cuts a blob's text short. GitHub does not say where it does.
const longestText = 512 << 10

// gitObject is null for an id that the repository does not have.
func (r *Repo) gitObject(arguments object) any {
	id := plumbing.NewHash(fmt.Sprint(arguments["oid"]))
	if r.git.Commits[id] != nil {
		return object{"__typename": "Commit", "tree": object{"oid": r.commit(id.String()).TreeHash.String()}}
	}
	if r.git.Blobs[id] == nil {
		return nil
	}
	content := r.readBlob(id)
	blob := object{"__typename": "Blob", "byteSize": len(content)}
	if !bytes.Contains(content, []byte{0}) {
		blob["text"] = string(content[:min(len(content), longestText)])
	}
	return blob
}

func (c *Comment) node() object {
	author := object{"__typename": "User", "login": c.Author}
	if slug, isBot := strings.CutSuffix(c.Author, "[bot]"); isBot {
		author = object{"__typename": "Bot", "login": slug}
	}
	return object{"fullDatabaseId": fmt.Sprint(c.ID), "body": c.Body, "author": author}
}
