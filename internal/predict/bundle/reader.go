package bundle

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/files/tree"
	"github.com/signalbox-dev/signalbox/internal/predict/admission"
	"github.com/signalbox-dev/signalbox/internal/predict/render"
)

// The limits on one path of policies.
const (
	maxFiles = 20_000
	maxBytes = 64 << 20
)

const narrowThePath = "name the directory that holds only policies"

// readers is how many files are read at once. It is above the number of cores for GitHub's sake.
const readers = 8

// reader gathers the objects below a path of a tree.
type reader struct {
	Place
	scope  render.Scope
	runner render.Runner
	// show returns the name by which the user knows a path of the tree.
	show func(name string) string
}

// outcome is what came of one input.
type outcome struct {
	content
	// used are the other files that a build read.
	used []string
	err  error
}

func (r reader) read(ctx context.Context) (content, error) {
	entry, err := r.scope.Files.Stat(r.Path)
	if err != nil {
		return content{}, err
	}
	found := survey{files: r.scope.Files, seen: map[string]bool{}}
	if err := found.visit(r.Path, entry); err != nil {
		return content{}, fmt.Errorf("%s: %w", r.show(r.Path), err)
	}
	outcomes := r.readAll(ctx, found.inputs)
	used := map[string]bool{}
	for _, outcome := range outcomes {
		for _, name := range outcome.used {
			used[name] = true
		}
	}
	var parts []content
	for i, outcome := range outcomes {
		// A base or a component reaches the cluster only as its overlay leaves it.
		if used[found.inputs[i].file] {
			continue
		}
		if outcome.err != nil {
			return content{}, outcome.err
		}
		parts = append(parts, outcome.content)
	}
	all, err := merge(parts)
	for i, name := range found.hidden {
		found.hidden[i] = r.show(name)
	}
	all.note("Hidden directories among the policies were not read", found.hidden)
	return all, err
}

func (r reader) readAll(ctx context.Context, inputs []input) []outcome {
	outcomes := make([]outcome, len(inputs))
	var total atomic.Int64
	var group errgroup.Group
	group.SetLimit(readers)
	for i, input := range inputs {
		group.Go(func() error {
			switch {
			case ctx.Err() != nil:
				outcomes[i].err = context.Cause(ctx)
			case input.builder == plain:
				outcomes[i].content, outcomes[i].err = r.parse(input.file, &total)
			default:
				outcomes[i] = r.build(ctx, input)
			}
			return nil
		})
	}
	_ = group.Wait() // No task returns an error.
	return outcomes
}

func (r reader) parse(name string, total *atomic.Int64) (content, error) {
	var data []byte
	var err error
	if total.Load() <= maxBytes {
		if data, err = r.scope.Files.ReadFile(name); err != nil {
			return content{}, err
		}
	}
	if total.Add(int64(len(data))) > maxBytes {
		return content{}, fmt.Errorf("more than %d MiB of manifests; %s", maxBytes>>20, narrowThePath)
	}
	name = r.show(name)
	documents, err := manifest.Documents(name, data)
	if err != nil {
		return content{}, err
	}
	var found content
	for _, document := range documents {
		objects, err := document.Objects(name)
		if errors.Is(err, manifest.ErrNotObject) && !meantAsObject(document.Value) {
			found.foreign = []string{name}
		} else if err != nil {
			return content{}, err
		}
		found.objects = append(found.objects, objects...)
	}
	found.objects = admission.WithListing(data, found.objects)
	return found, nil
}

// meantAsObject tells a damaged manifest from another tool's settings, which may lie beside policies.
func meantAsObject(value any) bool {
	switch typed := value.(type) {
	case map[string]any:
		return typed["apiVersion"] != nil || typed["kind"] != nil || typed["metadata"] != nil || typed["spec"] != nil
	case []any:
		return slices.ContainsFunc(typed, func(item any) bool {
			fields, isMap := item.(map[string]any)
			return isMap && meantAsObject(fields)
		})
	}
	return true
}

func (r reader) build(ctx context.Context, in input) outcome {
	dir := path.Dir(in.file)
	if r.runner == nil {
		const unavailable = "%s needs %s, which is not available here; name its output instead"
		return outcome{err: fmt.Errorf(unavailable, r.show(dir), in.builder)}
	}
	var recorder *tree.Recorder
	r.scope.Files, recorder = r.scope.Files.Record()
	output, err := r.run(ctx, r.scope, in.builder, dir)
	if err != nil {
		return outcome{err: &buildError{dir: r.show(dir), builder: in.builder, cause: err, discreet: r.Discreet}}
	}
	built := outcome{used: slices.DeleteFunc(recorder.Reads().Files(), func(name string) bool { return name == in.file })}
	for _, object := range output.Objects {
		object.File = r.show(cmp.Or(object.File, in.file))
		built.objects = append(built.objects, object)
	}
	for _, warning := range output.Warnings {
		if r.Discreet {
			warning.Message = warning.Rule
		}
		const doubt = "The cluster's policies may differ from the output of %s: %s"
		built.notes = append(built.notes, fmt.Sprintf(doubt, r.show(dir), warning.Message))
	}
	return built
}

func (r reader) run(ctx context.Context, scope render.Scope, builder builder, dir string) (render.Output, error) {
	if builder == kustomize {
		// Flux lets a kustomization read any file of its repository.
		built, err := render.Kustomize.Run(ctx, r.runner, scope, render.KustomizeRequest{Dir: dir, Unrestricted: true})
		return render.Output{Objects: built.Objects}, err
	}
	request := render.HelmRequest{
		Chart: render.Source{Path: dir}, ReleaseName: render.ReleaseName(path.Base(dir)), Namespace: "default",
		KubeVersion: r.KubeVersion, SkipTests: true, APIVersions: policyAPIs(),
	}
	for _, name := range r.ValuesFiles {
		data, err := scope.Files.ReadFile(name)
		if err != nil {
			return render.Output{}, err
		}
		request.Values = append(request.Values, render.Values{File: name, Data: data})
	}
	return render.Helm.Run(ctx, r.runner, scope, request)
}

// policyAPIs are what a chart may ask for before it renders a policy. A cluster that is given the
// chart has them, and a policy that is left out would let everything through.
func policyAPIs() []string {
	var apis []string
	for version, kinds := range map[string][]string{
		"kyverno.io/v1":                   {"ClusterPolicy", "Policy"},
		"kyverno.io/v2":                   {"PolicyException"},
		"policies.kyverno.io/v1":          {"ValidatingPolicy", "MutatingPolicy", "PolicyException"},
		"admissionregistration.k8s.io/v1": {"ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding"},
	} {
		apis = append(apis, version)
		for _, kind := range kinds {
			apis = append(apis, version+"/"+kind)
		}
	}
	slices.Sort(apis)
	return apis
}

// buildError is a failure of Kustomize or Helm.
type buildError struct {
	dir      string
	builder  builder
	cause    error
	discreet bool
}

func (e *buildError) Error() string {
	failed := fmt.Sprintf("%s does not build with %s", e.dir, e.builder)
	if e.discreet {
		return failed + "; to see why, run signalbox eval --policies " + e.dir + " in a checkout of that repository"
	}
	return failed + ": " + e.cause.Error()
}

func (e *buildError) Unwrap() error { return e.cause }
