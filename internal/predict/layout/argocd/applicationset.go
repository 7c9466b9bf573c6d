package argocd

import (
	"context"
	"errors"
	"path"
	"strings"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/predict/layout/gitops"
	"github.com/signalbox-dev/signalbox/internal/predict/render"
)

// Generate puts an ApplicationSet's Applications in site.Generated, those of its other generators
// even if one fails.
func (s *Server) Generate(ctx context.Context, site *gitops.Site, set manifest.Object) error {
	site.Review(set, setSchema())
	scope := render.Scope{Sources: generatorSources(site)}
	output, err := render.ApplicationSet.Run(ctx, site.Commit.Runner, scope, render.ApplicationSetRequest{
		Spec: manifest.Map(set.Content, "spec"), Clusters: s.clusters, StrictGlobs: s.StrictFileGlobs,
	})
	for _, matched := range output.Matched {
		if site.Claim(matched); site.Commit.Files.Unrecorded().IsFile(matched.Path) {
			matched.Path = path.Dir(matched.Path)
			site.Claim(matched)
		}
	}
	for _, content := range output.Applications {
		content["apiVersion"], content["kind"] = set.APIVersion(), "Application"
		manifest.Set(content, set.Namespace(), "metadata", "namespace")
		site.Generated = append(site.Generated, manifest.Object{Content: content, File: set.File, Line: set.Line})
	}
	if output.GuessedClusters {
		site.Warn(render.Undecided("clusters", set.Ref()+
			" deploys to every cluster that Argo CD knows, and only its own was checked; "+
			"list the others under clusters in .signalbox.yaml").At("", set.Line))
	}
	if err == nil && len(output.Problems) > 0 {
		err = errors.New(strings.Join(output.Problems, "; "))
	}
	if err != nil {
		touchTemplate(ctx, site, set)
	}
	return err
}

// generatorSources serves a job, whose requests may outlive it, so it leaves the site as it is.
func generatorSources(site *gitops.Site) render.Sources {
	commit, cluster := site.Commit, site.Cluster
	return render.SourcesFunc(func(ctx context.Context, source render.Source) (render.Fetched, error) {
		scratch := gitops.Site{Commit: commit, Files: commit.Files.Unrecorded()}
		scratch.Cluster = cluster
		place, err := scratch.Locate(ctx, source)
		return render.Fetched{Files: place.Files, Dir: place.Dir, Digest: place.Digest}, err
	})
}

// touchTemplate counts as read the directories that Applications that were not generated would render.
func touchTemplate(ctx context.Context, site *gitops.Site, set manifest.Object) {
	for _, source := range Sources(set) {
		if source.Dir() == "." || !site.Commit.IsOwn(source) {
			continue
		}
		if strings.Contains(source.TargetRevision, "{{") {
			source.TargetRevision = ""
		}
		if place, err := site.Locate(ctx, source); err == nil {
			site.Touch(place)
		}
	}
}
