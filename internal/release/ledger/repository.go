package ledger

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/signalbox-dev/signalbox/internal/access/authz"
	"github.com/signalbox-dev/signalbox/internal/resource"
)

// MayUse keeps a made-up release from being a way into any repository that the App is on. It takes
// a grant to use the repository, unless a project of the release's target vouches for it.
func MayUse(
	ctx context.Context, reader authz.Reader, subject resource.Subject, release *resource.Release, repository string,
) error {
	if project, err := ProjectIn(ctx, reader, release, repository); project != nil || err != nil {
		return err
	}
	named := resource.Ref{Kind: resource.KindRepository, Namespace: release.Metadata.Namespace, Name: repository}
	return authz.Review(ctx, reader, subject, named.Do(resource.VerbUse))
}

// ProjectIn returns the project of a release's target in a repository, or nil.
func ProjectIn(
	ctx context.Context, reader resource.Reader, release *resource.Release, repository string,
) (*resource.Project, error) {
	projects, err := OfTarget[resource.Project](ctx, reader, release.Metadata.Namespace, release.Config.TargetName)
	i := slices.IndexFunc(projects, func(project *resource.Project) bool {
		return strings.EqualFold(project.Spec.Repository, repository)
	})
	if i < 0 {
		return nil, err
	}
	return projects[i], nil
}

// followed maps each repository whose deployments count for a release, in lower case, to its commits there.
func followed(ctx context.Context, reader authz.Reader, release *resource.Release) (map[string][]string, error) {
	commits := map[string][]string{}
	for _, revision := range release.Config.Revisions {
		repository := strings.ToLower(revision.Repository())
		if repository == "" {
			continue
		}
		if err := MayUse(ctx, reader, release.Metadata.Author, release, repository); err == nil {
			commits[repository] = append(commits[repository], revision.ID)
		} else if !errors.Is(err, resource.ErrForbidden) {
			return nil, err
		}
	}
	return commits, nil
}
