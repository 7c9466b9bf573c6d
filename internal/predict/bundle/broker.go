package bundle

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"sync"

	"github.com/signalbox-dev/signalbox/config"
	"github.com/signalbox-dev/signalbox/internal/files/tree"
	"github.com/signalbox-dev/signalbox/internal/platform/github"
	"github.com/signalbox-dev/signalbox/internal/predict/admission"
	"github.com/signalbox-dev/signalbox/internal/predict/layout"
	"github.com/signalbox-dev/signalbox/internal/predict/render"
)

// Broker reads bundles from clusters' repositories, which also hold passwords. It reads each with
// a token for that repository alone, which it then revokes, and lets out only the objects that
// admission needs. It is safe for concurrent use.
type Broker struct {
	github   *github.App
	settings config.PolicyValidation
	runner   render.Runner
	cache    *cache
	// Sources, if set before first use, fetches what a policy repository's charts and kustomizations need.
	Sources func(ctx context.Context, repo github.Repo, cluster layout.Cluster) (sources render.Sources, done func())
}

// NewBroker returns a broker whose runner builds the policies that are Kustomize or Helm output.
func NewBroker(app *github.App, settings config.PolicyValidation, runner render.Runner) *Broker {
	return &Broker{github: app, settings: settings, runner: runner, cache: newCache()}
}

// Load returns the policies that now judge a repository's environments on a cluster.
// With an error, the bundle's Source still says as much as was known.
func (b *Broker) Load(ctx context.Context, checked github.Repo, cluster string) (Bundle, error) {
	return b.Pinned()(ctx, checked, cluster)
}

// Loader is Broker.Load.
type Loader func(ctx context.Context, checked github.Repo, cluster string) (Bundle, error)

// Pinned returns a Loader for one piece of work, which resolves each revision once. Clusters that
// share a repository are then judged at one commit, and a bundle that is cached costs no token.
func (b *Broker) Pinned() Loader {
	var pins sync.Map
	return func(ctx context.Context, checked github.Repo, cluster string) (Bundle, error) {
		return b.load(ctx, checked, cluster, &pins)
	}
}

// pin is the commit of a revision, once that is known.
type pin struct {
	sync.Mutex
	commit string
}

// pinned reads a location at the pin's commit, and sets that first if it is empty.
func (b *Broker) pinned(ctx context.Context, location Location, at *pin) (bundle Bundle, commit string, err error) {
	at.Lock()
	defer at.Unlock()
	if at.commit != "" {
		if bundle, known := b.cache.peek(cacheKey(location, at.commit)); known {
			return bundle, at.commit, nil
		}
		location.Revision = at.commit
	}
	err = b.at(ctx, location, func(session *github.Session, commit string) (err error) {
		at.commit = commit
		bundle, err = b.cached(ctx, session, location, commit)
		return err
	})
	return bundle, at.commit, err
}

func (b *Broker) load(ctx context.Context, checked github.Repo, cluster string, pins *sync.Map) (Bundle, error) {
	if settings := b.settings.For(ClusterOf(b.settings, checked, cluster)); settings.NoPolicies {
		return Bundle{Notes: []string{"The operator has said that a cluster has no policies, so only Kubernetes' own rules apply there."}}.on(settings), nil
	}
	location, err := b.Locate(checked, cluster)
	if err != nil {
		return Bundle{}, err
	}
	at, _ := pins.LoadOrStore(location.Repo.Key()+" "+location.Revision, &pin{})
	bundle, commit, err := b.pinned(ctx, location, at.(*pin))
	source := Source{Cluster: cluster, RepoURL: location.RepoURL, Path: location.Path, Revision: location.Revision, Commit: commit}
	bundle.Source = source
	if errors.Is(err, fs.ErrNotExist) && cluster == "" && b.settings.DefaultCluster == "" && location.Name != "" {
		err = fmt.Errorf("%w. That repository was tried because %s", err, unnamedCluster)
	}
	if err != nil {
		return bundle, fmt.Errorf("read policies from %s at %s: %w", location.Repo, describeRevision(source.Revision, source.Commit), err)
	}
	return bundle, nil
}

// Outdated returns the commit that a location's revision names now, and those of some earlier
// commits whose policies may judge differently.
func (b *Broker) Outdated(ctx context.Context, location Location, commits []string) (current string, outdated []string, err error) {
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

func (b *Broker) cached(ctx context.Context, session *github.Session, location Location, commit string) (Bundle, error) {
	return b.cache.get(ctx, cacheKey(location, commit), func() (Bundle, error) {
		watched, trouble := github.WatchTrouble(ctx)
		var bundle Bundle
		files, err := session.Tree(watched, commit)
		if err == nil {
			bundle, err = b.read(watched, location, files, true)
		}
		// A build turns errors into text, and may take a file that it could not read for one that is not there.
		return bundle, cmp.Or(github.NoteTrouble(ctx, trouble()), err)
	})
}

// Read returns the policies that a location would hold if its repository were as files has it.
// Its errors may quote those files, so they are only for people who can read them.
func (b *Broker) Read(ctx context.Context, location Location, files *tree.Tree, commit string) (Bundle, error) {
	bundle, err := b.read(ctx, location, files, false)
	bundle.Source = Source{Cluster: location.Name, RepoURL: location.RepoURL, Path: location.Path, Commit: commit}
	return bundle, err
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
		files, err := session.Tree(ctx, commit)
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
		return nil
	})
	if github.IsNotFound(err) || errors.Is(err, github.ErrNotInstalled) {
		return false, nil
	}
	return holds, err
}

// at lends a session on the location's repository, and names the commit that its revision is now.
func (b *Broker) at(ctx context.Context, location Location, use func(session *github.Session, commit string) error) error {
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

func (b *Broker) read(ctx context.Context, location Location, files *tree.Tree, discreet bool) (Bundle, error) {
	if found, err := location.In(files); err != nil {
		return Bundle{}, err
	} else if !found {
		return Bundle{}, fmt.Errorf("%s: %w; put the policies there, or correct policyValidation.path", location.Path, fs.ErrNotExist)
	}
	r := reader{
		files: files, runner: b.runner, kubeVersion: location.KubeVersion, valuesFiles: location.ValuesFiles,
		show: func(name string) string { return name }, discreet: discreet,
	}
	if b.Sources != nil {
		var done func()
		r.sources, done = b.Sources(ctx, location.Repo, location.Cluster)
		defer done()
	}
	found, err := r.read(ctx, location.Path)
	if err != nil {
		return Bundle{}, err
	}
	found.objects = admission.SelectForBundle(found.objects)
	if err := found.check(location.Path); err != nil {
		return Bundle{}, err
	}
	found.noteUnbound()
	bundle, err := New(Source{}, found.objects)
	bundle.Notes = found.notes
	return bundle.on(location.Cluster), err
}

// on returns the bundle with what the operator has said about its cluster.
func (b Bundle) on(cluster layout.Cluster) Bundle {
	b.KubeVersion, b.DefaultChart, b.Observability = cluster.KubeVersion, cluster.DefaultChart, cluster.Observability
	return b
}

func describeRevision(revision, commit string) string {
	if commit == "" || commit == revision {
		return revision
	}
	return fmt.Sprintf("%s (%.12s)", revision, commit)
}
