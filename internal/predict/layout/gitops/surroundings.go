package gitops

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/files/tree"
	"github.com/signalbox-dev/signalbox/internal/predict/deployer"
	"github.com/signalbox-dev/signalbox/internal/predict/layout"
	"github.com/signalbox-dev/signalbox/internal/predict/render"
)

// maxLookupRounds bounds a chart that looks up what the answer to an earlier lookup names.
const maxLookupRounds = 4

// Surroundings is what the cluster's other environments deploy. That is not known until all have been
// rendered, so it is empty at first, and those that asked are then rendered again.
type Surroundings struct {
	// APIs are those that their CRDs serve, in the form of Scope.ServedAPIs.
	APIs []string
	// Find, if set, returns those of their objects that a lookup matches.
	Find func(render.Lookup) []Held
	// Partial says that some of them could not be rendered.
	Partial bool

	// AskedAPIs and Lookups are what was asked.
	AskedAPIs atomic.Bool
	Lookups   []render.Lookup
}

// Scope is that of a job that reads files for the environment's cluster.
func (s *Site) Scope(files *tree.Tree) render.Scope {
	scope, around := s.Commit.Scope(files, s.Cluster), s.Around
	if own, unfetched := scope, s.Unfetched; unfetched != nil {
		scope.Sources = render.SourcesFunc(func(ctx context.Context, source render.Source) (render.Fetched, error) {
			fetched, err := own.Fetch(ctx, source)
			unfetched.CompareAndSwap(false, err != nil)
			return fetched, err
		})
	}
	if own := scope; around != nil {
		scope.ServedAPIs = func(ctx context.Context) ([]string, error) {
			around.AskedAPIs.Store(true)
			apis, err := own.APIs(ctx)
			return slices.Concat(apis, around.APIs), err
		}
	}
	return scope
}

// runHelm answers a chart's lookups where the deployer would, and says why a chart that fails may not be at fault.
func (s *Site) runHelm(ctx context.Context, scope render.Scope, request render.HelmRequest) (render.Output, error) {
	request.Explains = true
	output, err := render.Helm.Run(ctx, s.Commit.Runner, scope, request)
	reachesCluster := s.Deployer.Tool == deployer.HelmRelease
	for round := 0; reachesCluster && round < maxLookupRounds; round++ {
		live := s.answer(output.Lookups)
		if len(live) <= len(request.Live) {
			break
		}
		request.Live = live
		output, err = render.Helm.Run(ctx, s.Commit.Runner, scope, request)
	}
	if output.Failure == "" {
		return output, err
	}
	err = errors.New(output.Failure)
	isUnanswered := func(lookup render.Lookup) bool { return !slices.ContainsFunc(request.Live, lookup.Matches) }
	switch at := slices.IndexFunc(output.Lookups, isUnanswered); {
	case reachesCluster && at >= 0:
		const format = "the chart looks up %s %s, which nothing here deploys, and without it: %w"
		err = fmt.Errorf(format, output.Lookups[at].Kind, output.Lookups[at].Name, err)
		return output, layout.Because(layout.Unknowable, err)
	case s.Around.Partial && s.Around.AskedAPIs.Load():
		err = fmt.Errorf("the chart asks which APIs are served, and some that may install them were not rendered: %w", err)
		return output, layout.Because(layout.Unknowable, err)
	}
	return output, layout.Because(layout.NeedsInput, err)
}

func (s *Site) answer(lookups []render.Lookup) []manifest.Object {
	s.Around.Lookups = append(s.Around.Lookups, lookups...)
	if s.Around.Find == nil {
		return nil
	}
	var live []manifest.Object
	seen := map[string]bool{}
	for _, lookup := range lookups {
		for _, held := range s.Around.Find(lookup) {
			if key := held.Namespace() + " " + held.Ref(); !seen[key] {
				seen[key], live = true, append(live, stored(held.In(s.Variant)))
				s.Guessed, s.Inputs = s.Guessed || held.Twin != nil, append(s.Inputs, held.Object)
			}
		}
	}
	return live
}

// stored returns an object as it is read back, which for a Secret is with all its values in data.
func stored(object manifest.Object) manifest.Object {
	if !object.Is("", "Secret") {
		return object
	}
	secret := object.Clone()
	delete(secret.Content, "stringData")
	for key, value := range Data(object) {
		manifest.Set(secret.Content, base64.StdEncoding.EncodeToString([]byte(value)), "data", key)
	}
	return secret
}
