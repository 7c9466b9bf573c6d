// Package broker reads clusters' policies from their repositories on GitHub.
package broker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"sync"

	"github.com/signalbox-dev/signalbox/config"
	"github.com/signalbox-dev/signalbox/internal/platform/github"
	"github.com/signalbox-dev/signalbox/internal/predict"
	"github.com/signalbox-dev/signalbox/internal/predict/bundle"
	"github.com/signalbox-dev/signalbox/internal/predict/layout"
	"github.com/signalbox-dev/signalbox/internal/predict/render"
)

// Broker reads bundles from clusters' repositories, which also hold passwords. It reads each with
// a token for that repository alone, which it then revokes, and lets out only the objects that
// admission needs. It is safe for concurrent use.
type Broker struct {
	github   *github.App
	settings config.PolicyValidation
	checkers Checkers
	cache    *cache
	// Sources, if set before first use, fetches what a policy repository's charts and kustomizations need.
	Sources OpenSources
}

// Checkers returns what works on a repository's content. What it keeps for one never serves another.
type Checkers func(repo github.Repo) predict.Checker

// OpenSources returns what fetches for a repository's files on a cluster, until done.
type OpenSources func(
	ctx context.Context, repo github.Repo, cluster layout.Cluster, trouble *github.Trouble,
) (sources render.Sources, done func())

// New returns a broker whose checkers parse and build the policies.
func New(app *github.App, settings config.PolicyValidation, checkers Checkers) *Broker {
	return &Broker{github: app, settings: settings, checkers: checkers, cache: newCache()}
}

// Load returns the policies that now judge a repository's environments on a cluster.
// With an error, the bundle's Source still says as much as was known.
func (b *Broker) Load(ctx context.Context, checked github.Repo, cluster string) (bundle.Bundle, error) {
	return b.Pinned()(ctx, checked, cluster)
}

// Loader is Broker.Load.
type Loader func(ctx context.Context, checked github.Repo, cluster string) (bundle.Bundle, error)

// Pinned returns a Loader for one piece of work, which resolves each revision once. Clusters that
// share a repository are then judged at one commit, and a bundle that is cached costs no token.
func (b *Broker) Pinned() Loader {
	var pins sync.Map
	return func(ctx context.Context, checked github.Repo, cluster string) (bundle.Bundle, error) {
		return b.load(ctx, checked, cluster, &pins)
	}
}

// pin is the commit of a revision, once that is known.
type pin struct {
	sync.Mutex
	commit string
}

// pinned reads a location at the pin's commit, and sets that first if it is empty.
func (b *Broker) pinned(ctx context.Context, location Location, at *pin) (policies bundle.Bundle, err error) {
	at.Lock()
	defer at.Unlock()
	defer func() { policies.Source.Commit = at.commit }()
	if at.commit != "" {
		if known, ok := b.cache.peek(cacheKey(location, at.commit)); ok {
			return known, nil
		}
		location.Revision = at.commit
	}
	err = b.at(ctx, location, func(session *github.Session, commit string) (err error) {
		at.commit = commit
		policies, err = b.cached(ctx, session, location, commit)
		return err
	})
	return policies, err
}

func (b *Broker) load(ctx context.Context, checked github.Repo, cluster string, pins *sync.Map) (bundle.Bundle, error) {
	if settings := b.settings.For(ClusterOf(b.settings, checked, cluster)); settings.NoPolicies {
		const note = "The operator has said that a cluster has no policies, so only Kubernetes' own rules apply there."
		return WithSettings(bundle.Bundle{Notes: []string{note}}, settings), nil
	}
	location, err := b.Locate(checked, cluster)
	if err != nil {
		return bundle.Bundle{}, err
	}
	at, _ := pins.LoadOrStore(location.Repo.Key()+" "+location.Revision, &pin{})
	policies, err := b.pinned(ctx, location, at.(*pin))
	source := &policies.Source
	source.Cluster, source.RepoURL, source.Path = cluster, location.RepoURL, location.Path
	source.Revision = location.Revision
	if errors.Is(err, fs.ErrNotExist) && cluster == "" && b.settings.DefaultCluster == "" && location.Name != "" {
		err = fmt.Errorf("%w. That repository was tried because %s", err, unnamedCluster)
	}
	if err != nil {
		err = fmt.Errorf("read policies from %s at %s: %w", location.Repo, describeRevision(*source), err)
	}
	return policies, err
}

// Outdated returns the commit that a location's revision names now, and those of some earlier
// commits whose policies may judge differently.
func (b *Broker) Outdated(
	ctx context.Context, location Location, commits []string,
) (current string, outdated []string, err error) {
	err = b.at(ctx, location, func(session *github.Session, commit string) error {
		current = commit
		for _, earlier := range commits {
			if earlier == current {
				continue
			}
			now, nowErr := b.cached(ctx, session, location, current)
			then, thenErr := b.cached(ctx, session, location, earlier)
			if err := errors.Join(nowErr, thenErr); github.Temporary(nowErr) || github.Temporary(thenErr) {
				return err
			} else if err != nil || !now.JudgesLike(then) {
				outdated = append(outdated, earlier)
			}
		}
		return context.Cause(ctx)
	})
	return current, outdated, err
}

func (b *Broker) cached(ctx context.Context, s *github.Session, at Location, commit string) (bundle.Bundle, error) {
	return b.cache.get(ctx, cacheKey(at, commit), func() (bundle.Bundle, error) {
		var trouble github.Trouble
		files, err := s.Noting(&trouble).Tree(ctx, commit)
		if err != nil {
			return bundle.Bundle{}, err
		}
		place := at.Place()
		place.Discreet = true
		sources, done := b.SourcesOf(ctx, at, &trouble)
		defer done()
		policies, err := b.checkers(at.Repo).ReadPolicies(ctx, place, render.Scope{Files: files, Sources: sources})
		// A build turns errors into text, and may take a file that it could not read for one that is not there.
		return WithSettings(policies, at.Cluster), cmp.Or(trouble.Err(), err)
	})
}

// SourcesOf fetches what the charts and kustomizations at a location need, until done.
func (b *Broker) SourcesOf(ctx context.Context, at Location, trouble *github.Trouble) (_ render.Sources, done func()) {
	if b.Sources == nil {
		return nil, func() {}
	}
	return b.Sources(ctx, at.Repo, at.Cluster, trouble)
}

// HoldsPolicies reports whether some cluster reads policies from a repository, which must then
// be no source for another.
func (b *Broker) HoldsPolicies(ctx context.Context, repo github.Repo) (bool, error) {
	locations := b.possible(repo)
	if len(locations) == 0 {
		return false, nil
	}
	for _, location := range locations {
		if _, named := b.settings.Clusters[location.Name]; named && !location.Private {
			return true, nil
		}
	}
	// By default the names of application repositories fit too, so only the content can tell.
	var holds bool
	err := b.at(ctx, locations[0], func(session *github.Session, commit string) error {
		var trouble github.Trouble
		files, err := session.Noting(&trouble).Tree(ctx, commit)
		if err != nil {
			return err
		}
		if locations, err = b.LocationsIn(repo, files); err != nil {
			return err
		}
		holds = slices.ContainsFunc(locations, func(location Location) bool {
			found, err := location.In(files)
			return found || err != nil
		})
		return trouble.Err()
	})
	if github.IsNotFound(err) || errors.Is(err, github.ErrNotInstalled) {
		return false, nil
	}
	return holds, err
}

// at lends a session on the location's repository, and names the commit that its revision is now.
func (b *Broker) at(ctx context.Context, location Location, use func(_ *github.Session, commit string) error) error {
	session, err := b.github.Open(ctx, location.Repo, github.Permissions{"contents": github.Read})
	if err != nil {
		return err
	}
	defer session.Close(ctx)
	commit, err := session.Resolve(ctx, location.Revision)
	if err != nil {
		return err
	}
	return use(session, commit)
}

// WithSettings returns policies with what the operator has said about their cluster.
func WithSettings(policies bundle.Bundle, cluster layout.Cluster) bundle.Bundle {
	policies.FeatureGates, policies.HelmVersion = cluster.FeatureGates, cluster.HelmVersion
	policies.Schemas, policies.FailOnRebuild = cluster.Schemas, cluster.FailOnRebuild
	policies.KubeVersion, policies.DefaultChart = cluster.KubeVersion, cluster.DefaultChart
	policies.Observability = cluster.Observability
	return policies
}

func describeRevision(source bundle.Source) string {
	if source.Commit == "" || source.Commit == source.Revision {
		return source.Revision
	}
	return fmt.Sprintf("%s (%.12s)", source.Revision, source.Commit)
}
