package ledger

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/signalbox-dev/signalbox/internal/access/authz"
	"github.com/signalbox-dev/signalbox/internal/platform/github"
	"github.com/signalbox-dev/signalbox/internal/resource"
)

// deployedBy gives, for each target, the newest release that a deployment is of.
func deployedBy(
	ctx context.Context, reader authz.Reader, repo github.Repo, deployment github.Deployment,
) (map[resource.Ref]*resource.Release, error) {
	atCommit := resource.Query{Terms: []string{resource.AtCommit(repo.String(), deployment.SHA)}}
	releases, err := resource.List[resource.Release](ctx, reader, atCommit)
	byTarget := map[resource.Ref]*resource.Release{}
	for _, release := range releases {
		switch err := MayUse(ctx, reader, release.Metadata.Author, release, repo.String()); {
		case errors.Is(err, resource.ErrForbidden):
			continue
		case err != nil:
			return nil, err
		}
		environment, err := EnvironmentOf(ctx, reader, release)
		if err != nil {
			return nil, err
		}
		target := resource.Ref{Namespace: release.Metadata.Namespace, Name: release.Config.TargetName}
		rival := byTarget[target]
		newest := rival == nil || release.Metadata.CreationTimestamp.After(rival.Metadata.CreationTimestamp)
		if newest && deploys(deployment, release, environment) {
			byTarget[target] = release
		}
	}
	return byTarget, err
}

// deploys reports whether a deployment of a release's commit is of that release. The commit
// alone does not say, since staging and production get the same one.
func deploys(deployment github.Deployment, release *resource.Release, environment string) bool {
	target := release.Config.TargetName
	namespace := deployment.Field("namespace")
	if namespace != "" && deployment.Field("release") != "" && namespace != release.Metadata.Namespace {
		return false
	}
	switch {
	case deployment.Field("release") == release.Metadata.Name:
		return true
	case strings.HasPrefix(deployment.Field("release"), target+"-"):
		return false
	}
	namesTarget := deployment.Field("target") == target && environment == ""
	return namesTarget || strings.EqualFold(deployment.Environment, cmp.Or(environment, target))
}
