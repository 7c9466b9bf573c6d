package local

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"sync/atomic"
	"time"

	"github.com/signalbox-dev/signalbox/internal/files/tree"
	"github.com/signalbox-dev/signalbox/internal/predict"
	"github.com/signalbox-dev/signalbox/internal/predict/finding"
	"github.com/signalbox-dev/signalbox/internal/predict/images"
	"github.com/signalbox-dev/signalbox/internal/predict/layout"
	"github.com/signalbox-dev/signalbox/internal/predict/render"
	"github.com/signalbox-dev/signalbox/internal/predict/report"
)

// Repository is a checkout, ready to be checked. Its files can be read until the context that opened it ends.
type Repository struct {
	predict.Request
	*checkout
	tools    *Tools
	clusters *clusters
	// unread says why the application's own repository had no say in the chart.
	unread atomic.Pointer[string]
}

// Open describes the repository in dir, and its change from base if there is one.
func (t *Tools) Open(ctx context.Context, dir, base string) (*Repository, error) {
	local, err := openCheckout(ctx, dir)
	if err != nil {
		return nil, err
	}
	r := &Repository{checkout: local, tools: t, clusters: t.clusters(ctx, local)}
	r.Change, err = local.change(ctx, base)
	r.App, r.Sources, r.Clusters = cmp.Or(t.options.App, predict.AppOf(r.Name)), r, r.clusters
	return r, err
}

// For implements predict.Sources.
func (r *Repository) For(string) render.Sources { return r.tools.sources }

// AppConfig implements predict.Sources. git does not tell a repository that is absent from one that is
// out of reach, so neither is an error.
func (r *Repository) AppConfig(ctx context.Context) ([]byte, error) {
	const patience = 20 * time.Second
	source := render.Source{RepoURL: r.applicationURL(r.App)}
	if source.RepoURL == "" {
		return nil, fs.ErrNotExist
	}
	ctx, cancel := context.WithTimeoutCause(ctx, patience, fmt.Errorf("no answer within %s", patience))
	defer cancel()
	fetched, err := r.tools.sources.Fetch(ctx, source)
	if err != nil {
		const format = "A cicd.yaml in %s could name another chart or target, but that repository %v."
		r.unread.Store(new(fmt.Sprintf(format, source, err)))
		return nil, fs.ErrNotExist
	}
	if !fetched.Files.IsFile("cicd.yaml") {
		return fetched.Files.ReadFile("cicd.yml")
	}
	return fetched.Files.ReadFile("cicd.yaml")
}

// Environments renders the repository.
func (r *Repository) Environments(ctx context.Context) (layout.Found, error) {
	if err := r.unreadPolicies(ctx); err != nil {
		return layout.Found{}, err
	}
	found, err := r.tools.Environments(ctx, r.Request)
	found.Notes = append(found.Notes, r.notes()...)
	return found, err
}

// Check judges the change or, given the paths of older policies, says what has changed since those.
func (r *Repository) Check(ctx context.Context, oldPolicies []string) predict.Result {
	validator := r.tools.Validator
	validator.Eager = !r.clusters.served
	if !r.tools.options.Offline {
		registries := images.NewSession(ctx, r.tools.images)
		defer registries.Close()
		r.Registries = registries
	}
	var result predict.Result
	if old := r.tools.ReadPolicies(ctx, oldPolicies); old != nil {
		result = validator.ComparePolicies(ctx, r.Request, old)
	} else {
		result = validator.Check(ctx, r.Request)
	}
	result.Notes = slices.Concat(result.Notes, r.notes(), r.notesOnPolicies())
	if slices.ContainsFunc(result.Environments, func(e report.Environment) bool { return !e.Removed }) {
		return result
	}
	// A check with nothing to judge would pass over a mistyped path, or a silent server whose
	// default chart might have made environments of some directories.
	err := r.unreadPolicies(ctx)
	if unserved := r.clusters.unserved.Load(); unserved != nil && len(result.Clusters) == 0 {
		err = *unserved
	}
	if err != nil {
		result.Report = report.Unevaluated("policies", finding.StageBundle, err)
	}
	return result
}

func (r *Repository) unreadPolicies(ctx context.Context) (err error) {
	if !r.clusters.served {
		_, err = r.clusters.Policies(ctx, "")
	}
	return err
}

func (r *Repository) notes() []string {
	if note := r.unread.Load(); note != nil {
		return []string{*note}
	}
	return nil
}

// notesOnPolicies says where the change itself edits the policies, which bind untouched environments too.
func (r *Repository) notesOnPolicies() []string {
	var notes []string
	for _, given := range r.tools.options.Policies {
		resolved, _ := realPath(given) // A path that is absent is reported as such.
		inside, err := filepath.Rel(r.dir, resolved)
		if r.Base == nil || err != nil || !filepath.IsLocal(inside) {
			continue
		}
		reads := tree.Reads{{Aspect: tree.ReadContent, Path: filepath.ToSlash(inside)}}
		files, recorder := r.Head.Record()
		_ = files.Walk(reads[0].Path, func(name string, _ tree.Entry) error { // A file has nothing below it.
			reads = append(reads, tree.Read{Aspect: tree.ReadContent, Path: name})
			return nil
		})
		if reads = append(reads, recorder.Reads()...); r.Head.Digest(reads) != r.Base.Digest(reads) {
			notes = append(notes, "This change edits the policies in "+given+", but only the environments that it touches "+
				"were judged. For the rest, run check --all, with --base-policies to compare.")
		}
	}
	return notes
}
