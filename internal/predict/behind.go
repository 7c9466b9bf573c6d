package predict

import (
	"cmp"
	"fmt"

	"github.com/signalbox-dev/signalbox/internal/text/phrase"
)

// notesOnBranch says where merging would give other inputs than those that were judged.
func (r *run) notesOnBranch(changes []change) []string {
	if r.Base == nil || r.Trusted == nil || r.Trusted == r.Base {
		return nil
	}
	var behind []string
	for _, c := range changes {
		if c.head == nil {
			continue
		}
		if tip := r.Trusted.Digest(c.head.Reads); tip != r.Base.Digest(c.head.Reads) && tip != r.Head.Digest(c.head.Reads) {
			behind = append(behind, c.head.Name)
		}
	}
	if len(behind) == 0 {
		return nil
	}
	if len(behind) > 1 {
		behind[0] += " and " + phrase.Count(len(behind)-1, "other")
	}
	return []string{fmt.Sprintf("Since this change branched off, %s has changed files of %s. The two were not judged together; update the branch to have that done.",
		cmp.Or(r.Branch, "its base"), behind[0])}
}
