package flux

import (
	"path"

	"github.com/signalbox-dev/signalbox/internal/predict/layout/gitops"
)

// packedFrom returns the directory above the declaration that holds dir, or "". An artifact is often
// pushed from one, and its paths then start there.
func (r *reconciler) packedFrom(dir string) string {
	found := ""
	for above := path.Dir(r.File); above != "." && dir != "."; above = path.Dir(above) {
		if r.Commit.Files.Unrecorded().IsDir(path.Join(above, dir)) {
			found = above
		}
	}
	return found
}

// packed returns a directory of an artifact that is pushed from top.
func (r *reconciler) packed(top, dir string) (gitops.Place, error) {
	r.Claims = append(r.Claims, path.Join(top, dir))
	files, err := r.Files.Sub(top)
	return gitops.Place{Files: files, Dir: dir, Origin: func(name string) string { return path.Join(top, name) }}, err
}
