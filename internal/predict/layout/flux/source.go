package flux

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/fluxcd/pkg/sourceignore"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/files/tree"
	"github.com/signalbox-dev/signalbox/internal/predict/layout"
	"github.com/signalbox-dev/signalbox/internal/predict/layout/gitops"
	"github.com/signalbox-dev/signalbox/internal/predict/render"
)

// The kinds of source.
const (
	gitRepository    = "GitRepository"
	ociRepository    = "OCIRepository"
	helmRepository   = "HelmRepository"
	helmChart        = "HelmChart"
	externalArtifact = "ExternalArtifact"
)

type sourceSpec struct {
	URL  string `json:"url"`
	Type string `json:"type"`
	Ref  struct {
		Branch string `json:"branch"`
		Tag    string `json:"tag"`
		SemVer string `json:"semver"`
		Name   string `json:"name"`
		Commit string `json:"commit"`
		Digest string `json:"digest"`
	} `json:"ref"`
	Ignore            *string  `json:"ignore"`
	SparseCheckout    []string `json:"sparseCheckout"`
	RecurseSubmodules bool     `json:"recurseSubmodules"`
	Include           []struct {
		Repository reference `json:"repository"`
		FromPath   string    `json:"fromPath"`
		ToPath     string    `json:"toPath"`
	} `json:"include"`
}

func (s sourceSpec) revision() string {
	name := strings.TrimPrefix(s.Ref.Name, "refs/tags/")
	return cmp.Or(s.Ref.Digest, s.Ref.Commit, name, s.Ref.SemVer, s.Ref.Tag, s.Ref.Branch)
}

// derived is a tree that a controller makes from others.
type derived struct {
	files *tree.Tree
	// origin returns the path in the commit being checked that a path was taken from, or "".
	origin func(name string) string
}

// view returns a place in the tree whose reads count as reads of the commit. What is read of a
// file that is not there shows in the render's result.
func (r *reconciler) view(d *derived, dir string) gitops.Place {
	return gitops.Place{Dir: dir, Origin: d.origin, Files: d.files.Watch(func(reads tree.Reads) {
		for _, read := range reads {
			if read.Path = d.origin(read.Path); read.Path != "" {
				r.Files.Replay(tree.Reads{read})
			}
		}
	})}
}

// qualify gives a reference its namespace, if the controllers allow that one.
func (r *reconciler) qualify(ref reference, namespace string) (reference, error) {
	ref.Namespace = cmp.Or(ref.Namespace, namespace)
	switch {
	case ref.Kind == "" || ref.Name == "":
		return ref, errors.New("its source needs a kind and a name; add them")
	case ref.Namespace != namespace && r.controllers.NoCrossNamespaceRefs:
		const format = "%s is in another namespace, which --no-cross-namespace-refs forbids; declare the source in %s"
		return ref, fmt.Errorf(format, ref, namespace)
	}
	return ref, nil
}

// findSource decodes the spec of the source that a qualified reference names.
func (r *reconciler) findSource(ref reference, spec any) (bool, error) {
	need := gitops.Source
	if ref.Name == System {
		// Bootstrapping makes it, so no environment will.
		need = gitops.Now
	}
	object, found, err := r.Find(need, sourceGroup, ref.Kind, ref.Namespace, ref.Name)
	if err != nil {
		return false, err
	}
	provision := layout.Provision{Found: found}
	if !found {
		isNamesake := func(o manifest.Object) bool { return o.Name() == ref.Name && o.Is(sourceGroup, ref.Kind) }
		if namesakes, _ := r.Inventory(gitops.Now, isNamesake, ref.Name); len(namesakes) > 0 {
			provision.Elsewhere = namesakes[0].Namespace()
		}
	}
	if r.require(ref, provision); !found {
		return false, nil
	}
	r.Review(object)
	if err := manifest.Decode(object.Content["spec"], spec); err != nil {
		return false, fmt.Errorf("%s: spec.%w", ref, err)
	}
	return true, nil
}

func notDeclared(ref reference) error {
	const format = "its source, the %s, is not declared in this repository; add it or correct the reference"
	return layout.Because(layout.Undeclared, fmt.Errorf(format, ref))
}

// locate returns the root of a source's repository, with dir as its directory.
func (r *reconciler) locate(ctx context.Context, ref reference, dir string) (gitops.Place, sourceSpec, error) {
	var spec sourceSpec
	isRoot := ref.Name == System || ref.Name == r.controllers.syncName
	if ref.Kind != gitRepository && ref.Kind != ociRepository && !isRoot {
		const format = "its source is the %s, which cannot be read here; " +
			"exclude the environment in .signalbox.yaml to accept that"
		return gitops.Place{}, spec, fmt.Errorf(format, ref)
	}
	found, err := r.findSource(ref, &spec)
	if err != nil {
		return gitops.Place{}, spec, err
	}
	source := render.Source{RepoURL: spec.URL, Path: dir, TargetRevision: spec.revision()}
	switch inHere := source.Dir() != "." && r.Commit.Files.Unrecorded().IsDir(source.Dir()); {
	case isRoot && ref.Kind != gitRepository && !inHere && r.packedFrom(source.Dir()) != "":
		place, err := r.packed(r.packedFrom(source.Dir()), source.Dir())
		return place, spec, err
	case isRoot && (!found || ref.Kind != gitRepository), !found && inHere && ref.Kind == gitRepository:
		// The source that a cluster was bootstrapped from is this repository, or an artifact of it.
		source = render.Source{Path: dir}
	case !found:
		return gitops.Place{}, spec, notDeclared(ref)
	case spec.URL == "":
		return gitops.Place{}, spec, fmt.Errorf("the %s has no url; add it", ref)
	case ref.Kind == ociRepository:
		source.TargetRevision = cmp.Or(source.TargetRevision, "latest")
	default:
		source.TargetRevision = cmp.Or(source.TargetRevision, "master")
	}
	r.Claim(source)
	place, err := r.Locate(ctx, source)
	place.Dir = source.Dir()
	return place, spec, err
}

// artifact returns a directory of what a source hands to the other controllers.
func (r *reconciler) artifact(ctx context.Context, ref reference, dir string) (gitops.Place, error) {
	if dir = Confined(dir); ref.Kind == externalArtifact {
		return r.generated(ctx, ref, dir)
	}
	place, spec, err := r.locate(ctx, ref, dir)
	if err != nil {
		return place, err
	}
	if len(spec.Include) > 0 {
		return r.withIncludes(ctx, ref, spec, place)
	}
	filtered, err := r.filter(place, spec)
	if err != nil {
		return place, err
	}
	return r.view(filtered, place.Dir), nil
}

// mustBeIn says how to mend a place that is not a directory of its source's artifact.
func (r *reconciler) mustBeIn(ref reference, place gitops.Place) error {
	if origin := place.Position(place.Dir); origin != "" && !place.Files.IsDir(place.Dir) && r.Files.IsDir(origin) {
		if resolved, _ := r.Files.Resolve(origin); resolved == origin {
			const format = "the path %s is left out of the %s by %s, spec.ignore or spec.sparseCheckout; include it there"
			return fmt.Errorf(format, place.Dir, ref, sourceignore.IgnoreFile)
		}
	}
	return place.MustBeDir()
}

// filter returns a source's repository less what it ignores.
func (r *reconciler) filter(place gitops.Place, spec sourceSpec) (*derived, error) {
	type key struct {
		files          tree.Location
		ignore, sparse string
		submodules     bool
	}
	location, _ := place.Files.Export()
	rules := cmp.Or(spec.Ignore, new(string))
	identity := key{location, *rules, strings.Join(spec.SparseCheckout, "\n"), spec.RecurseSubmodules}
	return r.controllers.artifact(identity, func() (*derived, error) {
		files, err := withoutIgnored(place.Files.Unrecorded(), *rules, spec)
		return &derived{files: files, origin: place.Position}, err
	})
}
