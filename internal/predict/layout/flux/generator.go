package flux

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/files/tree"
	"github.com/signalbox-dev/signalbox/internal/predict/layout/gitops"
	"github.com/signalbox-dev/signalbox/internal/predict/render"
)

type generatorSpec struct {
	Sources []struct {
		reference
		Alias string `json:"alias"`
	} `json:"sources"`
	Artifacts []struct {
		Name string     `json:"name"`
		Copy []copyRule `json:"copy"`
	} `json:"artifacts"`
}

type copyRule struct {
	From     string   `json:"from"`
	To       string   `json:"to"`
	Exclude  []string `json:"exclude"`
	Strategy string   `json:"strategy"`
}

// assembly is an artifact that is put together from files of others.
type assembly struct {
	files   map[string]tree.File
	origins map[string]string
}

func newAssembly() assembly { return assembly{map[string]tree.File{}, map[string]string{}} }

// generated returns a directory of an artifact that an ArtifactGenerator makes.
func (r *reconciler) generated(ctx context.Context, ref reference, dir string) (gitops.Place, error) {
	isWanted := func(a map[string]any) bool { return a["name"] == ref.Name }
	object, found, err := r.FindFunc(gitops.Source, ref.Name, func(o manifest.Object) bool {
		return o.Is(generatorGroup, "ArtifactGenerator") && cmp.Or(o.Namespace(), ref.Namespace) == ref.Namespace &&
			slices.ContainsFunc(manifest.Maps(o.Content, "spec", "artifacts"), isWanted)
	})
	if err != nil {
		return gitops.Place{}, err
	}
	if !found {
		const format = "no ArtifactGenerator in this repository makes its source, the %s; add one or correct the reference"
		return gitops.Place{}, fmt.Errorf(format, ref)
	}
	var spec generatorSpec
	if err := manifest.Decode(object.Content["spec"], &spec); err != nil {
		return gitops.Place{}, fmt.Errorf("%s: spec.%w", object.Ref(), err)
	}
	made := newAssembly()
	for _, artifact := range spec.Artifacts {
		for _, rule := range artifact.Copy {
			if artifact.Name != ref.Name {
				break
			}
			if err := r.copyInto(ctx, made, spec, rule, ref.Namespace); err != nil {
				return gitops.Place{}, fmt.Errorf("%s: copy %s: %w", object.Ref(), rule.From, err)
			}
		}
	}
	return r.assembled(made, render.Source{Path: dir}.Dir())
}

func (r *reconciler) assembled(made assembly, dir string) (gitops.Place, error) {
	files, err := tree.Snapshot(made.files)
	if err != nil {
		return gitops.Place{}, err
	}
	return r.view(&derived{files: files, origin: func(name string) string { return made.origins[name] }}, dir), nil
}

func (r *reconciler) copyInto(
	ctx context.Context, made assembly, spec generatorSpec, rule copyRule, namespace string,
) error {
	alias, pattern, _ := strings.Cut(strings.TrimPrefix(rule.From, "@"), "/")
	for _, source := range spec.Sources {
		if source.Alias != alias {
			continue
		}
		ref, err := r.qualify(source.reference, namespace)
		if err != nil {
			return err
		}
		base, _ := doublestar.SplitPattern(pattern)
		from, err := r.whole(ctx, ref, base)
		if err != nil {
			return err
		}
		return made.copy(from, pattern, strings.TrimPrefix(strings.TrimPrefix(rule.To, "@artifact"), "/"), rule)
	}
	return fmt.Errorf("no source has the alias %s; add one", alias)
}

// whole returns all of a source's artifact, of which the directory hint is about to be used.
func (r *reconciler) whole(ctx context.Context, ref reference, hint string) (*derived, error) {
	place, spec, err := r.locate(ctx, ref, hint)
	if err != nil {
		return nil, err
	}
	return r.filter(place, spec)
}

// withIncludes adds to a GitRepository the directories that it includes from others.
func (r *reconciler) withIncludes(
	ctx context.Context, ref reference, spec sourceSpec, place gitops.Place,
) (gitops.Place, error) {
	made := newAssembly()
	from, err := r.filter(place, spec)
	if err == nil {
		err = made.copy(from, "**", "", copyRule{})
	}
	for _, include := range spec.Include {
		if err == nil {
			included := reference{Kind: gitRepository, Name: include.Repository.Name, Namespace: ref.Namespace}
			from, err = r.whole(ctx, included, include.FromPath)
		}
		if err == nil {
			to := cmp.Or(include.ToPath, include.Repository.Name) + "/"
			err = made.copy(from, path.Join(include.FromPath, "**"), to, copyRule{})
		}
	}
	if err != nil {
		return place, err
	}
	return r.assembled(made, place.Dir)
}

// copy works as cp does: a directory goes below the destination, and the matches of a pattern keep
// their paths from where the pattern starts.
func (a assembly) copy(from *derived, pattern, to string, rule copyRule) error {
	if rule.Strategy == "Extract" {
		return errors.New("the Extract strategy is not evaluated; exclude the environment in .signalbox.yaml to accept that")
	}
	pattern = render.Source{Path: pattern}.Dir()
	base, _ := doublestar.SplitPattern(pattern)
	renames := from.files.IsFile(pattern) && to != "" && !strings.HasSuffix(to, "/")
	if from.files.IsDir(pattern) {
		pattern = path.Join(pattern, "**")
	}
	matches, err := from.files.Glob(pattern)
	if err == nil && len(matches) == 0 {
		err = errors.New("no file matches; correct the pattern")
	}
	excluded := map[string]bool{}
	for _, exclude := range rule.Exclude {
		// A pattern may start at the source's root, where the copy does, or at a file's name.
		for _, anchored := range []string{exclude, path.Join(base, exclude), path.Join(base, "**", exclude)} {
			names, globErr := from.files.Glob(anchored)
			err = cmp.Or(err, globErr)
			for _, name := range names {
				excluded[name] = true
			}
		}
	}
	for _, name := range matches {
		relative := strings.TrimPrefix(name, base+"/")
		if excluded[name] || !from.files.IsFile(name) {
			continue
		}
		target := path.Join(to, relative)
		if renames {
			target = path.Clean(to)
		}
		load := func() ([]byte, error) { return from.files.ReadFile(name) }
		if earlier, exists := a.files[target]; exists && rule.Strategy == "Merge" {
			load = merged(target, earlier.Load, load)
		}
		a.files[target], a.origins[target] = tree.File{Load: load}, from.origin(name)
	}
	return err
}

// merged lays YAML files over each other as Helm does values.
func merged(name string, layers ...func() ([]byte, error)) func() ([]byte, error) {
	return func() ([]byte, error) {
		values := map[string]any{}
		for _, load := range layers {
			data, err := load()
			if err != nil {
				return nil, err
			}
			layer, err := manifest.Mapping(name, data)
			if err != nil {
				return nil, err
			}
			manifest.MergePatch(values, layer)
		}
		return json.Marshal(values)
	}
}
