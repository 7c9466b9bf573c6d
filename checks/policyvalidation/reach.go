package policyvalidation

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/signalbox-dev/signalbox/checks/broker"
	"github.com/signalbox-dev/signalbox/config"
	"github.com/signalbox-dev/signalbox/internal/files/tree"
	"github.com/signalbox-dev/signalbox/internal/platform/github"
	"github.com/signalbox-dev/signalbox/internal/predict"
	"github.com/signalbox-dev/signalbox/internal/predict/images"
	"github.com/signalbox-dev/signalbox/internal/predict/layout"
	"github.com/signalbox-dev/signalbox/internal/predict/memo"
	"github.com/signalbox-dev/signalbox/internal/predict/render"
	"github.com/signalbox-dev/signalbox/internal/predict/render/sources"
)

// reach is what one request may read besides its own commits. It opens each repository and
// resolves each revision once, so that the head and the base see the same.
type reach struct {
	checked    github.Repo
	app        *github.App
	trouble    *github.Trouble
	remote     render.Sources
	registries *images.Session
	session    func(github.Repo) (*github.Session, error)
	fetch      func(revision) (render.Fetched, error)
	// holdsPolicies is the broker's.
	holdsPolicies func(github.Repo) (bool, error)
	close         func()
	settings      config.PolicyValidation
	// byCluster has the render.Sources of each.
	byCluster sync.Map
	// appUnseen says that the App is not installed on the application's own repository.
	appUnseen atomic.Bool
}

type revision struct {
	repo github.Repo
	name string
}

// reach reads under ctx, which outlives each of the renders that share what was read.
// The checked repository's session may be nil.
func (c Check) reach(ctx context.Context, checked github.Repo, own *github.Session, trouble *github.Trouble) *reach {
	var opened sync.Map
	r := &reach{checked: checked, app: c.GitHub, trouble: trouble, remote: c.Remote(), settings: c.Settings}
	r.holdsPolicies = memo.Func(func(repo github.Repo) (bool, error) {
		holds, err := c.Broker.HoldsPolicies(ctx, repo)
		return holds, trouble.Note(err)
	})
	r.session = memo.Func(func(repo github.Repo) (*github.Session, error) {
		if own != nil && repo == checked {
			return own, nil
		}
		session, err := c.GitHub.Open(ctx, repo, github.Permissions{"contents": github.Read})
		if err != nil {
			return nil, trouble.Note(err)
		}
		opened.Store(session, nil)
		return session.Noting(trouble), nil
	})
	r.fetch = memo.Func(func(wanted revision) (render.Fetched, error) {
		fetched, err := r.read(ctx, wanted)
		return fetched, trouble.Note(err)
	})
	r.registries = c.registries(ctx, checked)
	r.close = func() {
		r.registries.Close()
		for session := range opened.Range {
			session.(*github.Session).Close(ctx)
		}
	}
	return r
}

func (r *reach) cluster(name string) layout.Cluster {
	cluster := r.settings.For(broker.ClusterOf(r.settings, r.checked, name))
	cluster.DefaultChart = r.defaultChart(cluster)
	return cluster
}

// For implements predict.Sources.
func (r *reach) For(cluster string) render.Sources {
	known, _ := r.byCluster.LoadOrStore(cluster, r.sources(r.cluster(cluster)))
	return known.(render.Sources)
}

// Revision implements predict.Sources.
func (r *reach) Revision(_ context.Context, name string) (*tree.Tree, error) {
	fetched, err := r.commit(r.checked, name)
	return fetched.Files, absent(err)
}

// AppConfig implements predict.Sources. It reads the default branch.
func (r *reach) AppConfig(ctx context.Context) ([]byte, error) {
	repo := r.application()
	if repo.Name == "" || repo.Key() == r.checked.Key() {
		return nil, fs.ErrNotExist
	}
	session, err := r.session(repo)
	if r.appUnseen.Store(errors.Is(err, github.ErrNotInstalled)); err != nil {
		return nil, absent(err)
	}
	content, err := session.TopFile(ctx, "cicd.yaml", "cicd.yml")
	return content, absent(r.trouble.Note(err))
}

func (r *reach) application() github.Repo {
	return github.Repo{Owner: r.checked.Owner, Name: predict.AppOf(r.checked.Name)}
}

// absent marks what GitHub does not have, or does not show us, as a file that does not exist.
func absent(err error) error {
	if github.IsNotFound(err) || errors.Is(err, github.ErrNotInstalled) {
		return fmt.Errorf("%w: %w", fs.ErrNotExist, err)
	}
	return err
}

func (r *reach) commit(repo github.Repo, name string) (render.Fetched, error) {
	return r.fetch(revision{repo, cmp.Or(name, "HEAD")})
}

func (r *reach) read(ctx context.Context, wanted revision) (render.Fetched, error) {
	session, err := r.session(wanted.repo)
	if err != nil {
		return render.Fetched{}, err
	}
	fetched := render.Fetched{Version: wanted.name}
	if fetched.Digest, err = session.Resolve(ctx, wanted.name); github.IsNotFound(err) {
		fetched.Version, fetched.Digest, err = newestTag(ctx, session, wanted.name, err)
	}
	if err == nil {
		fetched.Files, err = session.Tree(ctx, fetched.Digest)
	}
	return fetched, err
}

// newestTag takes a revision that names nothing for a range of versions, as Argo CD and Flux do.
func newestTag(
	ctx context.Context, session *github.Session, versions string, notFound error,
) (tag, commit string, err error) {
	tags, err := session.Refs(ctx, "tags/")
	if github.Temporary(err) {
		return "", "", err
	}
	if tag, err = sources.Pick(slices.Sorted(maps.Keys(tags)), versions); err != nil {
		return "", "", notFound
	}
	commit, err = session.Resolve(ctx, "refs/tags/"+tag)
	return tag, commit, err
}

// Sources fetches what a repository's files may refer to on a cluster, until done.
func (c Check) Sources(
	ctx context.Context, repo github.Repo, cluster layout.Cluster, trouble *github.Trouble,
) (_ render.Sources, done func()) {
	reach := c.reach(ctx, repo, nil, trouble)
	return reach.sources(cluster), reach.close
}

func (r *reach) sources(cluster layout.Cluster) render.Sources {
	allowed := sources.Allowance{Chart: r.defaultChart(cluster)}
	for _, pattern := range cluster.AllowedSources {
		allowed.Patterns = append(allowed.Patterns, r.expand(pattern))
	}
	for _, catalogue := range cluster.Schemas {
		if catalogue.RepoURL != "" {
			allowed.Patterns = append(allowed.Patterns, catalogue.RepoURL+"//"+catalogue.Path)
		}
	}
	elsewhere := allowed.Over(render.SourcesFunc(r.fetchAllowed))
	return render.SourcesFunc(func(ctx context.Context, source render.Source) (render.Fetched, error) {
		if repo, ours := r.onGitHub(source); ours && repo.Key() == r.checked.Key() {
			return r.directory(r.checked, source)
		}
		return elsewhere.Fetch(ctx, source)
	})
}

func (r *reach) fetchAllowed(ctx context.Context, source render.Source) (render.Fetched, error) {
	repo, ours := r.onGitHub(source)
	if !ours {
		return r.remote.Fetch(ctx, source)
	}
	if holds, err := r.holdsPolicies(repo); err != nil {
		return render.Fetched{}, fmt.Errorf("see whether %s holds policies: %w", repo, err)
	} else if holds {
		return render.Fetched{}, fmt.Errorf("%s holds a cluster's policies, and perhaps its passwords, "+
			"so it is no source for another repository; move the chart out of it", repo)
	}
	fetched, err := r.directory(repo, source)
	if !errors.Is(err, github.ErrNotInstalled) {
		return fetched, err
	}
	// A public repository needs no installation.
	fetched, publicErr := r.remote.Fetch(ctx, source)
	if publicErr != nil {
		return fetched, fmt.Errorf("%w (without the App, it %w)", err, publicErr)
	}
	return fetched, nil
}

func (r *reach) directory(repo github.Repo, source render.Source) (render.Fetched, error) {
	fetched, err := r.commit(repo, source.TargetRevision)
	fetched.Dir = source.Dir()
	return fetched, err
}

func (r *reach) onGitHub(source render.Source) (github.Repo, bool) {
	repo, err := github.ParseRepo(source.RepoURL)
	return repo, err == nil && source.Kind() == render.GitRepository && r.app.Hosts(source.RepoURL)
}

func (r *reach) defaultChart(cluster layout.Cluster) render.Source {
	chart := cluster.DefaultChart
	chart.RepoURL = r.expand(chart.RepoURL)
	return chart
}

func (r *reach) expand(address string) string {
	return strings.ReplaceAll(address, "{owner}", r.checked.Owner)
}
