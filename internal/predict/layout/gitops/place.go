package gitops

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/files/tree"
	"github.com/signalbox-dev/signalbox/internal/predict/layout"
	"github.com/signalbox-dev/signalbox/internal/predict/render"
)

// Place is the directory that a source leads to.
type Place struct {
	Files *tree.Tree
	Dir   string
	// Origin, if set, returns the path in the commit being checked that a path of Files stands for, or "".
	Origin func(name string) string
	// Remote is the source of a place in another repository, and Digest what it came to.
	Remote render.Source
	Digest string
}

// Here returns a directory of the commit being checked.
func (s *Site) Here(dir string) Place { return Place{Files: s.Files, Dir: dir, Origin: path.Clean} }

// Position returns the path by which a file of the place can be reported, or "".
func (p Place) Position(name string) string {
	if p.Origin == nil || name == "" {
		return ""
	}
	return p.Origin(name)
}

// feed notes the files of a place that shape the environment's objects.
func (s *Site) feed(place Place, files ...string) {
	for _, file := range files {
		if position := place.Position(file); position != "" && !slices.Contains(s.ValuesFiles, position) {
			s.ValuesFiles = append(s.ValuesFiles, position)
		}
	}
}

// Locate finds a source. Only one that follows the branch that a change is for sees the change.
func (s *Site) Locate(ctx context.Context, source render.Source) (Place, error) {
	if s.Commit.IsOwn(source) {
		place, err := s.locateOwn(ctx, source)
		if !errors.Is(err, fs.ErrNotExist) {
			return place, err
		}
	}
	if s.Guessed && s.Variant.Made(source.String()) {
		return Place{}, fmt.Errorf("its source would be %s, which is not fetched", source)
	}
	fetched, err := s.Scope(s.Files).Fetch(ctx, source)
	if err != nil {
		// A source that is not found is not a file that is missing, which callers may forgive.
		return Place{}, fmt.Errorf("%s: %s", source, err.Error())
	}
	return Place{Files: fetched.Files, Dir: fetched.Dir, Remote: source, Digest: fetched.Digest}, nil
}

// Claim notes that the environment speaks for a source's path, if that is in this repository.
func (s *Site) Claim(source render.Source) {
	if s.Commit.IsOwn(source) {
		s.Claims = append(s.Claims, source.Dir())
	}
}

func (s *Site) locateOwn(ctx context.Context, source render.Source) (Place, error) {
	revision, branch := strings.TrimPrefix(source.TargetRevision, "refs/heads/"), s.Commit.Branch
	usualDefault := revision == "main" || revision == "master"
	if revision == "" || revision == "HEAD" || revision == branch || branch == "" && usualDefault {
		return s.Here(source.Dir()), nil
	}
	err := fs.ErrNotExist
	var files *tree.Tree
	if s.Commit.Revision != nil {
		files, err = s.Commit.revision(ctx, revision)
		// The default branch of a checkout with no remote may go by the other usual name.
		isRenamed := errors.Is(err, fs.ErrNotExist) && usualDefault && !isHosted(s.Commit.URL)
		if errors.Is(err, layout.ErrCheckedOut) || isRenamed {
			return s.Here(source.Dir()), nil
		}
	}
	s.Note("%s takes %s from %s, not from the files being checked.", s.Name, source.Dir(), revision)
	return Place{Files: files, Dir: source.Dir()}, err
}

// MustBeDir says how to mend a place that is not a directory.
func (p Place) MustBeDir() error {
	_, err := p.Files.Sub(p.Dir)
	if errors.Is(err, fs.ErrNotExist) {
		return layout.Because(layout.Missing, fmt.Errorf("the path %s does not exist; add it or correct the path", p.Dir))
	}
	return err
}

// Keep returns objects from the place with only the positions that can be reported.
func (p Place) Keep(objects []manifest.Object) []manifest.Object {
	for i := range objects {
		if objects[i].File = p.Position(objects[i].File); objects[i].File == "" {
			objects[i].Line = 0
		}
	}
	return objects
}

// Build runs Kustomize on a place.
func (s *Site) Build(
	ctx context.Context, place Place, request render.KustomizeRequest,
) (render.KustomizeOutput, error) {
	request.Dir, request.HelmVersion = place.Dir, s.HelmVersion()
	if request.KubeVersion = cmp.Or(request.KubeVersion, s.KubeVersion()); place.Files == s.Files {
		request.Itself = s.Commit.itself()
	}
	request.NamesPlugin = !request.NoGenerators
	output, err := render.Kustomize.Run(ctx, s.Commit.Runner, s.Scope(place.Files), request)
	if output.Plugin != "" {
		s.Touch(place)
		const format = "%s is built with the Kustomize plugin %s, and plugins are not run"
		return output, layout.Because(layout.Unknowable, fmt.Errorf(format, place.Dir, output.Plugin))
	}
	if s.settleHelm(&request.HelmVersion, output.Warnings, nil) {
		output, err = render.Kustomize.Run(ctx, s.Commit.Runner, s.Scope(place.Files), request)
	}
	s.feed(place, output.Inputs...)
	s.remark(place, output.Warnings, output.Notes)
	if output.Objects = place.Keep(output.Objects); output.Decrypts {
		output.Objects = s.unsealed(output.Objects)
	}
	return output, err
}
