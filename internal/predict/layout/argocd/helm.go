package argocd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/files/tree"
	"github.com/signalbox-dev/signalbox/internal/predict/layout"
	"github.com/signalbox-dev/signalbox/internal/predict/layout/gitops"
	"github.com/signalbox-dev/signalbox/internal/predict/render"
)

// maxValueFiles is how many one source may have.
const maxValueFiles = 1000

// file is a path and the place whose tree it is in.
type file struct {
	place gitops.Place
	path  string
	// sealed says that the helm-secrets plugin decrypts it.
	sealed bool
}

func (f file) is(other file) bool { return f.path == other.path && f.place.Files == other.place.Files }

func (f file) isGlob() bool { return strings.ContainsAny(f.path, "*?[") }

func (a *application) helm(ctx context.Context, s source, chart gitops.Place) ([]manifest.Object, error) {
	options := cmp.Or(s.Helm, &helmSource{})
	request := render.HelmRequest{
		ReleaseName: cmp.Or(options.ReleaseName, a.name),
		Namespace:   cmp.Or(options.Namespace, a.spec.Destination.Namespace, "default"),
		KubeVersion: cmp.Or(options.KubeVersion, a.KubeVersion()), APIVersions: options.APIVersions,
		SkipCRDs: options.SkipCRDs, SkipTests: options.SkipTests, SkipSchema: options.SkipSchema,
	}
	s.Helm = options
	var err error
	if request.Values, err = a.values(ctx, s, chart); err == nil {
		request.Parameters, err = a.parameters(ctx, s, chart)
	}
	if err != nil {
		a.Touch(chart)
		return nil, err
	}
	return a.Template(ctx, chart, request)
}

// touchValues reads the values of a source whose chart cannot be had, so that a change to one of
// them is reported as not checked.
func (a *application) touchValues(ctx context.Context, s source) {
	if s.Helm != nil {
		nowhere := gitops.Place{Files: tree.Of(nil), Dir: "."}
		_, _ = a.values(ctx, s, nowhere)
		_, _ = a.parameters(ctx, s, nowhere)
	}
}

// values goes on after a failure, so that every file counts as read.
func (a *application) values(ctx context.Context, s source, chart gitops.Place) ([]render.Values, error) {
	files, firstErr := a.valueFiles(ctx, s, chart)
	var layers []render.Values
	for _, each := range files {
		layer, err := a.ReadValues(each.place, each.path)
		switch {
		case err == nil && each.sealed:
			layers = append(layers, a.Decrypted(layer))
		case err == nil:
			layers = append(layers, layer)
		case !errors.Is(err, fs.ErrNotExist):
			firstErr = cmp.Or(firstErr, err)
		case !s.Helm.IgnoreMissingFiles:
			const format = "the values file %s does not exist; add it or set ignoreMissingValueFiles"
			firstErr = cmp.Or(firstErr, layout.Because(layout.Missing, fmt.Errorf(format, each.path)))
		}
	}
	switch {
	case a.ClientSide && manifest.HasNull(s.Helm.ValuesObject):
		kept := map[string]any{}
		manifest.MergePatch(kept, s.Helm.ValuesObject)
		layers = append(layers, render.InlineValues("helm.valuesObject", kept))
		a.Warn(render.Warning("null", "the client-side apply of this Application drops the nulls in its valuesObject, "+
			"so the chart's defaults stay; use helm.values, or ServerSideApply=true in its parent"))
	case s.Helm.ValuesObject != nil:
		layers = append(layers, render.InlineValues("helm.valuesObject", s.Helm.ValuesObject))
		if manifest.HasNull(s.Helm.ValuesObject) {
			a.Note("The valuesObject of %s holds a null, which can be lost when it is applied; helm.values keeps it.", a.name)
		}
	case s.Helm.Values != "":
		layers = append(layers, render.Values{File: "helm.values", Data: []byte(s.Helm.Values)})
	}
	return layers, firstErr
}

// valueFiles expands globs in place. A file that is also listed by name keeps that position.
func (a *application) valueFiles(ctx context.Context, s source, chart gitops.Place) (files []file, firstErr error) {
	tooMany := fmt.Errorf("has more than %d values files; narrow its valueFiles", maxValueFiles)
	if len(s.Helm.ValueFiles) > maxValueFiles {
		return nil, tooMany
	}
	var listed []file
	for _, name := range s.Helm.ValueFiles {
		found, err := a.resolve(ctx, s, chart, name)
		if firstErr = cmp.Or(firstErr, err); err == nil && !slices.ContainsFunc(listed, found.is) {
			listed = append(listed, found)
		}
	}
	for _, entry := range listed {
		if !entry.isGlob() {
			files = append(files, entry)
			continue
		}
		matches, err := entry.place.Files.Glob(entry.path)
		if err == nil && len(matches) == 0 && !s.Helm.IgnoreMissingFiles {
			err = fmt.Errorf("no values file matches %s; add one or set ignoreMissingValueFiles", entry.path)
		}
		if firstErr = cmp.Or(firstErr, err); len(files)+len(matches) > maxValueFiles {
			return nil, tooMany
		}
		slices.SortStableFunc(matches, filesBeforeDirectories)
		for _, name := range matches {
			match := file{entry.place, name, entry.sealed}
			taken := slices.ContainsFunc(listed, match.is) || slices.ContainsFunc(files, match.is)
			if entry.place.Files.IsFile(name) && !taken {
				files = append(files, match)
			}
		}
	}
	return files, firstErr
}

// filesBeforeDirectories is the order in which Argo CD's ** finds files.
func filesBeforeDirectories(a, b string) int {
	return slices.Compare(strings.Split(path.Dir(a), "/"), strings.Split(path.Dir(b), "/"))
}

// resolve finds a path that is relative to the chart, to its repository or to the source that $ref names.
func (a *application) resolve(ctx context.Context, s source, chart gitops.Place, name string) (file, error) {
	scheme, rest, sealed := strings.Cut(name, "://")
	if sealed && strings.HasPrefix(scheme, "secrets") {
		name = rest[strings.LastIndexByte(rest, '?')+1:]
	} else if sealed {
		return file{}, fmt.Errorf("a values file is a %s URL, which is not fetched; commit the file", scheme)
	}
	first, rest, _ := strings.Cut(name, "/")
	if ref, isRef := strings.CutPrefix(first, "$"); isRef && !strings.Contains(ref, "ARGOCD_") {
		index := slices.IndexFunc(a.spec.Sources, func(other source) bool { return other.Ref == ref })
		if index < 0 {
			return file{}, fmt.Errorf("%s needs a source with ref: %s; add one", name, ref)
		}
		target, from := path.Clean(a.expand(rest, s)), a.spec.Sources[index].Source
		from.Path, _ = doublestar.SplitPattern(target)
		place, err := a.Locate(ctx, from)
		from.Path = target
		a.Claim(from)
		return file{place, target, sealed}, err
	}
	if name = a.expand(name, s); path.IsAbs(name) {
		return file{chart, path.Clean(strings.TrimLeft(name, "/")), sealed}, nil
	}
	return file{chart, path.Join(chart.Dir, name), sealed}, nil
}

// firstUseOf returns the directory of the first values file that is taken from a ref.
func (s spec) firstUseOf(ref string) string {
	for _, each := range s.Sources {
		for _, name := range cmp.Or(each.Helm, &helmSource{}).ValueFiles {
			if rest, uses := strings.CutPrefix(name, "$"+ref+"/"); uses {
				dir, _ := doublestar.SplitPattern(rest)
				return cmp.Or(strings.TrimSuffix(dir, "."), rest)
			}
		}
	}
	return ""
}

// parameters are in the order that Helm applies its flags: --set, --set-string, --set-file.
func (a *application) parameters(ctx context.Context, s source, chart gitops.Place) ([]render.Parameter, error) {
	var plain, forced []render.Parameter
	for _, p := range s.Helm.Parameters {
		assignment := p.Name + "=" + escapeCommas(a.expand(p.Value, s))
		if p.ForceString {
			forced = append(forced, render.Parameter{Flag: render.SetString, Assignment: assignment})
		} else {
			plain = append(plain, render.Parameter{Assignment: assignment})
		}
	}
	for _, p := range s.Helm.FileParameters {
		found, err := a.resolve(ctx, s, chart, p.Path)
		if err != nil {
			return nil, err
		}
		data, err := found.place.Files.ReadFile(found.path)
		if err != nil {
			return nil, fmt.Errorf("the file parameter %s: %w; add the file or correct its path", p.Name, err)
		}
		forced = append(forced, render.Parameter{Flag: render.SetLiteral, Assignment: p.Name + "=" + string(data)})
	}
	return append(plain, forced...), nil
}

// escapeCommas keeps a value whole, unless it is one of Helm's {lists}.
func escapeCommas(value string) string {
	if strings.HasPrefix(value, "{") && strings.HasSuffix(value, "}") {
		return value
	}
	return strings.NewReplacer(`\,`, `\,`, ",", `\,`).Replace(value)
}
