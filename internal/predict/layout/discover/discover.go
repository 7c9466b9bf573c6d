// Package discover finds a repository's environments, however it is laid out. It starts from what
// the settings declare, then from deployers' objects, and only then from what nothing refers to.
package discover

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/signalbox-dev/signalbox/internal/files/tree"
	"github.com/signalbox-dev/signalbox/internal/predict/layout"
	"github.com/signalbox-dev/signalbox/internal/predict/layout/argocd"
	"github.com/signalbox-dev/signalbox/internal/predict/layout/clusterenv"
	"github.com/signalbox-dev/signalbox/internal/predict/layout/flux"
	"github.com/signalbox-dev/signalbox/internal/predict/layout/gitops"
	"github.com/signalbox-dev/signalbox/internal/predict/layout/settings"
	"github.com/signalbox-dev/signalbox/internal/text/phrase"
	"github.com/signalbox-dev/signalbox/internal/text/sorted"
)

// maxNamed is how many things a note names.
const maxNamed = 5

const nothingFound = "No environment was found, so nothing was checked. " +
	"Looked for: Argo CD Applications and ApplicationSets, " +
	"Flux Kustomizations and HelmReleases, Kustomize overlays, Helm charts, manifests outside hidden directories, and " +
	"<cluster>/<env>/values.yaml at the root, given a cicd.yaml, a default chart or a repository named gitops-<app>."

// discovery is the state of one commit's search.
type discovery struct {
	*gitops.Commit
	scan        *scan
	argoCD      *argocd.Server
	controllers map[string]*flux.Controllers
	roots       []*root
	inventory   inventory
	claims      claims
	units       int
	notes       []string
	onceMerged  error
	// selection is nil where everything is rendered. The three after it serve to tell what need not be.
	selection       *Selection
	hasArgoSettings bool
	commonSettings  func() string
	foreignSources  func() map[string]bool
	// These name what was left out for such a reason.
	excluded, policies, spare, chartless []string
}

// All implements layout.Discover.
func All(ctx context.Context, repo layout.Repository) (layout.Found, error) {
	return Selected(ctx, repo, nil)
}

// Selected is All that renders only what a selection, which may be nil, needs. A change's head goes first.
func Selected(ctx context.Context, repo layout.Repository, selection *Selection) (layout.Found, error) {
	d, err := newDiscovery(repo, selection)
	if err != nil {
		return layout.Found{}, err
	}
	// In the <cluster>/<env> layout a chart is the one that its environments use, or might.
	declaresLayout := d.Trusted.Unrecorded().IsFile("cicd.yaml") || d.Trusted.Unrecorded().IsFile("cicd.yml")
	declarations, nested := d.declarationRoots()
	emitting, charts := d.chartRoots(!declaresLayout)
	clusters, overlays := d.overlayRoots()
	// What yields declarations goes first, so that what those deploy is not built twice.
	declaring := slices.DeleteFunc(slices.Clone(overlays), func(r *root) bool { return !r.declares })
	overlays = slices.DeleteFunc(overlays, func(r *root) bool { return r.declares })
	err = d.expandEach(ctx, d.listedRoots(), declarations, clusters, append(declaring, emitting...), nested, overlays)
	if err != nil {
		return layout.Found{}, err
	}
	found, err := d.clusterEnvironments(ctx, declaresLayout)
	if err != nil {
		return layout.Found{}, err
	}
	isLaidOut := len(found.Environments)+len(found.Notes) > 0
	if isLaidOut {
		charts, d.spare = nil, d.unusedCharts()
	} else if declaresLayout {
		// A cicd.yaml may be some other tool's.
		charts = slices.Concat(d.chartRoots(true))
	}
	if err := d.expandEach(ctx, charts); err != nil {
		return layout.Found{}, err
	}
	if err := d.expandEach(ctx, d.plainRoots()); err != nil {
		return layout.Found{}, err
	}
	if err := d.revisit(ctx); err != nil {
		return layout.Found{}, err
	}
	d.noteQuestions()
	found.Secrets = d.writtenSecrets()
	found.Environments = d.environments(d.settle(found.Environments))
	if !isLaidOut {
		found.Environments = append(found.Environments, d.unreadChanges()...)
	}
	if len(found.Environments) == 0 && !isLaidOut {
		found.Notes = append(found.Notes, nothingFound)
	}
	found.Notes, found.OnceMerged = append(found.Notes, d.allNotes()...), d.onceMerged
	return found, d.Budget.Exceeded()
}

func newDiscovery(repo layout.Repository, selection *Selection) (*discovery, error) {
	if repo.Trusted == nil {
		repo.Trusted = repo.Files
	}
	d := &discovery{controllers: map[string]*flux.Controllers{}, inventory: newInventory(), claims: claims{}}
	s, err := d.loadSettings(repo)
	if err != nil {
		return nil, err
	}
	var trusted *tree.Tree
	if repo.Trusted != repo.Files {
		trusted = repo.Trusted.Unrecorded()
	}
	d.selection, repo.Defers = selection, d.defersRelease
	d.scan, err = selection.scan(repo.Files, func(shared sharedScan) (*scan, error) {
		return scanTree(repo.Files.Unrecorded(), trusted, s, shared)
	})
	if err != nil {
		return nil, err
	}
	d.Commit = gitops.NewCommit(repo, s, &d.scan.budget, d.scan.sources())
	argoSettings := d.scan.argoSettings()
	d.argoCD = argocd.NewServer(s, append(d.scan.objects(argocd.Configures), argoSettings...))
	d.hasArgoSettings = len(argoSettings) > 0
	d.commonSettings, d.foreignSources = sync.OnceValue(d.sumCommonSettings), sync.OnceValue(d.findForeignSources)
	d.argoCD.Locate(d.scan.objects(argocd.IsApplication))
	d.Deployers = sync.OnceValue(d.scan.deployers)
	d.excluded = d.scan.excluded
	return d, nil
}

// loadSettings takes them from the trusted commit. If those are broken, the change that mends them
// is checked with none, since it could never pass otherwise.
func (d *discovery) loadSettings(repo layout.Repository) (settings.Settings, error) {
	trusted, err := settings.Load(repo.Trusted.Unrecorded())
	file := tree.Reads{{Aspect: tree.ReadContent, Path: settings.File}}
	if repo.Files == repo.Trusted || err == nil && repo.Files.Digest(file) == repo.Trusted.Digest(file) {
		return trusted, err
	}
	note := settings.File + " is read from the base branch, so this version of it applies only once it is there."
	switch _, changedErr := settings.Load(repo.Files.Unrecorded()); {
	case err != nil && changedErr != nil:
		return trusted, err
	case err != nil:
		note = fmt.Sprintf("The base branch's settings were not used, since they are broken: %v.", err)
	case changedErr != nil:
		d.onceMerged = changedErr
		note = fmt.Sprintf("Once this is merged, every check will fail until the settings are mended: %v.", changedErr)
	}
	d.notes = append(d.notes, note)
	return trusted, nil
}

// clusterEnvironments are those of the <cluster>/<env> layout. Where the repository does not say that
// it is one, values files that a deployer uses are the deployer's.
func (d *discovery) clusterEnvironments(ctx context.Context, declared bool) (layout.Found, error) {
	isTaken := func(file string) bool { return !declared && d.claims.covers(file) }
	found, err := clusterenv.Discover(ctx, d.Repository, isTaken)
	if !declared && slices.ContainsFunc(d.roots, func(r *root) bool { return r.hasEnvironments() }) {
		found.Environments = slices.DeleteFunc(found.Environments, func(e layout.Environment) bool {
			// One values.yaml may be anybody's; a base.yaml or a release.yaml beside it is this layout's.
			stray := errors.Is(e.Err, clusterenv.ErrNoChart) && len(e.ValuesFiles) < 2
			if stray {
				d.chartless = append(d.chartless, e.ValuesFiles...)
			}
			return stray
		})
	}
	for _, environment := range found.Environments {
		for _, file := range environment.Reads.Files() {
			d.claims.add(file, claim{sound: true})
		}
	}
	return found, err
}

// settle applies the settings to environments that were found without them.
func (d *discovery) settle(environments []layout.Environment) []layout.Environment {
	var kept []layout.Environment
	for _, environment := range environments {
		cluster, user, listed := d.Settings.For(environment.Name)
		if d.Settings.Excludes(environment.Name) || d.Settings.OnlyListed && !listed {
			d.excluded = append(d.excluded, environment.Name)
			continue
		}
		if cluster != "" {
			environment.Cluster = cluster
		}
		if user != "" {
			environment.User.Name = user
		}
		kept = append(kept, environment)
	}
	return kept
}

func (d *discovery) allNotes() []string {
	notes := d.notes
	for _, group := range []struct {
		format string
		names  []string
	}{
		{"Left out by " + settings.File + ": %s.", d.excluded},
		{"Taken for policies, and not for environments: %s.", d.policies},
		{"Charts that no environment uses, and so not checked: %s.", d.spare},
		{"Values for which nothing names a chart, and so not checked: %s.", d.chartless},
		{"Taken for templates, and not checked: %s.", d.scan.templates()},
	} {
		if len(group.names) > 0 {
			notes = append(notes, fmt.Sprintf(group.format, few(group.names)))
		}
	}
	return notes
}

func few(names []string) string {
	return phrase.Some(sorted.Distinct(names), maxNamed)
}
