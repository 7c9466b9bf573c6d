package argocd

import (
	"cmp"
	"context"
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/predict/layout"
	"github.com/signalbox-dev/signalbox/internal/predict/layout/gitops"
	"github.com/signalbox-dev/signalbox/internal/predict/render"
)

// Generate puts an ApplicationSet's Applications in site.Generated, those of its other generators
// even if one fails.
func (s *Server) Generate(ctx context.Context, site *gitops.Site, set manifest.Object) error {
	site.Review(set)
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
	if site.GuessedClusters = output.GuessedClusters; output.GuessedClusters {
		site.Warn(render.Undecided("clusters", set.Ref()+
			" deploys to every cluster that Argo CD knows, and only its own was checked; "+
			"list the others under clusters in .signalbox.yaml").At("", set.Line))
	}
	if err == nil && len(output.Problems) > 0 {
		err = errors.New(strings.Join(output.Problems, "; "))
	}
	if err != nil {
		touchTemplate(ctx, site, set)
		return err
	}
	return undecided(ctx, site, output)
}

// generatorSources serves a job, whose requests may outlive it, so it leaves the site as it is.
func generatorSources(site *gitops.Site) render.Sources {
	commit, cluster, unfetched := site.Commit, site.Cluster, site.Unfetched
	return render.SourcesFunc(func(ctx context.Context, source render.Source) (render.Fetched, error) {
		scratch := gitops.Site{Commit: commit, Files: commit.Files.Unrecorded(), Unfetched: unfetched}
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

// undecided names the generators that yield nothing offline, and counts as read what they may deploy.
func undecided(ctx context.Context, site *gitops.Site, output render.ApplicationSetOutput) error {
	reasons := output.Unknown
	var possible []source
	for _, fields := range output.Possible {
		var s spec
		_ = manifest.Decode(fields, &s) // What does not fit is left empty.
		possible = append(possible, s.withValueFiles()...)
	}
	if len(reasons) == 0 && slices.ContainsFunc(possible, func(s source) bool { return strings.Contains(s.Path, "*") }) {
		reasons = []string{"what it deploys depends on the cluster, and Argo CD's clusters are not in the repository; " +
			"list them under clusters in .signalbox.yaml"}
	}
	if len(reasons) == 0 {
		return nil
	}
	touched := map[string]bool{}
	for _, s := range possible {
		if !touched[s.String()] {
			touched[s.String()] = true
			touchPossible(ctx, site, s)
		}
	}
	return layout.Because(layout.Unknowable, errors.New(strings.Join(reasons, "; ")))
}

// withValueFiles returns the sources, and one more for each values file.
func (s spec) withValueFiles() []source {
	all := slices.Clone(s.sources())
	for _, each := range s.sources() {
		for _, name := range cmp.Or(each.Helm, &helmSource{}).ValueFiles {
			from, file := each, path.Join(each.Path, name)
			first, rest, _ := strings.Cut(name, "/")
			if at := slices.IndexFunc(s.Sources, func(other source) bool { return "$"+other.Ref == first }); at >= 0 {
				from, file = s.Sources[at], rest
			} else if first == "" {
				file = rest
			}
			from.Path = file
			all = append(all, from)
		}
	}
	return all
}

// touchPossible counts as read what matches a source in which a * is any text.
func touchPossible(ctx context.Context, site *gitops.Site, s source) {
	pattern := s.Dir()
	if strings.Trim(pattern, "*/") == "" || s.Path == "" || s.Chart != "" {
		return
	}
	if strings.HasPrefix(pattern, "*") {
		pattern = "**/" + pattern
	}
	if strings.Contains(s.RepoURL, "*") {
		s.RepoURL = ""
	}
	if strings.Contains(s.TargetRevision, "*") {
		s.TargetRevision = ""
	}
	if s.Path, _ = doublestar.SplitPattern(pattern); !site.Commit.IsOwn(s.Source) {
		return
	}
	place, err := site.Locate(ctx, s.Source)
	if err != nil || place.Origin == nil {
		return
	}
	matches, _ := place.Files.Glob(pattern) // A pattern that is not valid matches nothing.
	s = s.normalized()
	for _, place.Dir = range matches {
		site.Touch(place)
		if site.Claims = append(site.Claims, place.Dir); s.Helm == nil && s.Kustomize == nil && s.Plugin == nil {
			site.Possible = append(site.Possible, place.Dir)
		}
	}
}
