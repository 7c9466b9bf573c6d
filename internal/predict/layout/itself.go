package layout

import "github.com/signalbox-dev/signalbox/internal/predict/render"

// IsItself reports whether a source is the branch that the change is for, and so means Files.
func (r Repository) IsItself(source render.Source) bool {
	sameRepository := render.RepositoryKey(source.RepoURL) == render.RepositoryKey(r.URL)
	return r.URL != "" && source.Kind() == render.GitRepository && sameRepository &&
		(source.TargetRevision == r.Branch || source.TargetRevision == "HEAD")
}
