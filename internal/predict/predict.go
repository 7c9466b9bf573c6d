// Package predict says what the cluster would say to a change:
// it takes a repository's files to environments, to objects, to a report.
package predict

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/signalbox-dev/signalbox/internal/files/tree"
	"github.com/signalbox-dev/signalbox/internal/predict/admission"
	"github.com/signalbox-dev/signalbox/internal/predict/bundle"
	"github.com/signalbox-dev/signalbox/internal/predict/layout"
	"github.com/signalbox-dev/signalbox/internal/predict/layout/discover"
	"github.com/signalbox-dev/signalbox/internal/predict/layout/settings"
	"github.com/signalbox-dev/signalbox/internal/predict/render"
	"github.com/signalbox-dev/signalbox/internal/predict/report"
)

// Name is the check's name on GitHub.
const Name = "policy-validation"

// Judges compiles a cluster's standing objects, once for each digest and Kubernetes version.
type Judges interface {
	Judge(ctx context.Context, kubeVersion string, policies bundle.Bundle) (admission.Judge, error)
}

// Validator runs the check. It is safe for concurrent use.
type Validator struct {
	Runner render.Runner
	Judges Judges
}

// Request is one change, or one commit, to check.
type Request struct {
	Head *tree.Tree
	// Base is the commit that Head's change starts from. Without it, every environment is checked.
	Base *tree.Tree
	// Trusted holds the settings that a change may not alter for itself, such as the tip of the
	// branch that it is for. It defaults to Base, and then to Head.
	Trusted *tree.Tree
	// Name, App, URL, Branch, Revision and AppConfig are those of layout.Repository.
	// Name defaults to the end of URL.
	Name, App, URL, Branch string
	Revision               func(ctx context.Context, name string) (*tree.Tree, error)
	AppConfig              func(ctx context.Context) ([]byte, error)
	Sources                render.Sources
	// Cluster gives a cluster's settings; "" names the cluster of environments that name none.
	Cluster func(name string) Cluster
	// Policies supplies a cluster's bundle, and is asked once for each cluster that matters.
	// Without it, only what is built into Kubernetes applies.
	Policies func(ctx context.Context, cluster string) (bundle.Bundle, error)
	// Preload compiles every cluster's policies while the environments render, needed or not.
	Preload bool
	// Only, if set, picks the environments to report on.
	Only func(layout.Environment) bool
	// User, if set, sends every request, whoever the deployer is.
	User admission.User
	// Strict makes what is undecided an error.
	Strict bool
	// Read, if set, is told what each environment in the report was rendered from, before and after.
	Read func(tree.Reads)
	// Progress, if set, is told how many environments have been judged. Calls may overlap.
	Progress func(done, total int)
}

// Cluster is what the operator has said about a cluster.
type Cluster struct {
	KubeVersion  string
	DefaultChart render.Source
	// NamespaceType starts the namespaces of the <cluster>/<env> layout; "app" if empty.
	NamespaceType string
	// Deployer sends the requests of environments that name no user.
	Deployer admission.User
	// Advisory marks a cluster whose verdict does not block.
	Advisory bool
	// WarnOnPods lowers the refusal of a workload's future pods to a warning.
	WarnOnPods bool
	// Sources, if set, replaces the request's for this cluster.
	Sources render.Sources
}

// AppOf returns the application that a repository of this name deploys.
func AppOf(repository string) string {
	return strings.TrimPrefix(strings.ToLower(repository), layout.GitOpsPrefix)
}

// Environments finds and renders the environments of the request's head that Only picks.
func (v Validator) Environments(ctx context.Context, request Request) (layout.Found, error) {
	found, err := newRun(ctx, v, request).discover(ctx, request.Head)
	found.Environments = slices.DeleteFunc(found.Environments, func(e layout.Environment) bool { return !request.picks(e) })
	return found, err
}

// Check reports on the environments that the change touches. All trouble is in the report;
// if ctx ends first, the report says so and blocks.
func (v Validator) Check(ctx context.Context, request Request) report.Report {
	r := newRun(ctx, v, request)
	head, err := r.discover(ctx, request.Head)
	if err != nil {
		return Unevaluated("repository", report.StageLayout, err)
	}
	notes := head.Notes
	var base layout.Found
	if request.Base != nil {
		if base, err = r.discover(ctx, request.Base); err != nil {
			notes = append(notes, fmt.Sprintf("The base commit could not be read, so every environment was judged as new: %v", err))
		}
	}
	changes := r.changes(head, base)
	r.tellReads(changes)
	if len(changes) == 0 && len(head.Environments) > 0 {
		notes = append(notes, r.notesOnIdleFiles()...)
	}
	result := report.NewReport(r.judgeAll(ctx, changes, newOwners(head), newOwners(base)))
	if head.OnceMerged != nil && !result.Verdict.Blocks() {
		// Such settings have no say in this check, but would fail every later one.
		result = report.NewReport(append(result.Environments, Unevaluated(settings.File, report.StageLayout, head.OnceMerged).Environments...))
	}
	result.App, result.Notes = request.App, slices.Concat(notes, notesOn(changes), r.notesOnBranch(changes))
	r.citePolicies(&result, clustersOf(changes))
	return result
}

func (r Request) name() string {
	key := render.RepositoryKey(r.URL)
	return cmp.Or(r.Name, key[strings.LastIndexByte(key, '/')+1:])
}

func (r Request) picks(environment layout.Environment) bool {
	return r.Only == nil || r.Only(environment)
}

func (r *run) discover(ctx context.Context, files *tree.Tree) (layout.Found, error) {
	runner := &budget{runner: r.runner}
	found, err := discover.All(ctx, layout.Repository{
		Files: files, Trusted: r.trusted(), Name: r.name(), App: r.App, URL: r.URL, Branch: r.Branch, Revision: r.Revision, AppConfig: r.AppConfig,
		Cluster: r.layoutCluster, Runner: runner, Sources: r.Sources,
	})
	if err == nil {
		// Renders that were cut short must not pass for a commit with nothing in it.
		err = cmp.Or(context.Cause(ctx), runner.exceeded())
	}
	return found, err
}

func (r *run) judgeAll(ctx context.Context, changes []change, head, base owners) []report.Environment {
	environments := make([]report.Environment, len(changes))
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, change := range changes {
		group.Go(func() error {
			environments[i] = r.judge(ctx, change, head, base)
			if done := r.judged.Add(1); r.Progress != nil {
				r.Progress(int(done), len(changes))
			}
			return nil
		})
	}
	_ = group.Wait() // No task returns an error.
	return environments
}
